"""Destroying apps, databases and secrets on hosting platforms."""

from interlinked_harness.core.answers import Action
from interlinked_harness.guard.programs.stages import may_be_production, name_parts
from interlinked_harness.guard.programs.tools import DELETE, Tool, having, lacking
from interlinked_harness.guard.rule import Call, Rule

_STAGE_OPTIONS = "-a --app --remote -c --context --config -e --env --environment --stage -P --project"

_HEROKU = Tool("heroku", f"{_STAGE_OPTIONS} -r --confirm", uses_colons=True)
_DOKKU = Tool("dokku", uses_colons=True)
_FLY = Tool("fly flyctl", f"{_STAGE_OPTIONS} -t --access-token")
_NETLIFY = Tool("netlify ntl netlify-cli", _STAGE_OPTIONS, uses_colons=True)
_FIREBASE = Tool("firebase firebase-tools", f"{_STAGE_OPTIONS} --token --account", uses_colons=True)
_SUPABASE = Tool("supabase", "--workdir --project-ref")
_NEON = Tool("neonctl neon", "--project-id --api-key -o --output")
_PLANETSCALE = Tool("pscale", "--org")
_TURSO = Tool("turso")


def _may_be_production(call: Call) -> bool:
    return may_be_production(call, "-r", *_STAGE_OPTIONS.split())


def _is_lasting_branch(call: Call) -> bool:
    """Tell whether the branch that the call names is meant to last.

    Branches made for one pull request or test run are meant to be thrown away.
    """
    parts = name_parts(call, *call.options.operands[-1:])
    return {"preview", "pr", "test", "tmp", "temp", "ci"}.isdisjoint(parts) or not parts.isdisjoint(("prod", "main"))


CATEGORY = "hosting"
RULES = (
    Rule(
        id="builtin-hosted-app-destroy",
        action=Action.BLOCK,
        severity="critical",
        when=(
            _HEROKU.running("destroy", "apps|spaces|pipelines destroy|delete"),
            _DOKKU.running("apps destroy"),
            _FLY.running("destroy", f"apps|app|orgs {DELETE}"),
            _NETLIFY.running("sites delete", "api deleteSite|deleteDnsZone"),
            _FIREBASE.running("hosting disable", "hosting sites delete", "apphosting backends delete"),
            _SUPABASE.running("projects delete"),
            _NEON.running("projects|project delete"),
            Tool("render koyeb").running("services|service|apps|app delete"),
            Tool("upsun platform", uses_colons=True).running("project|environment delete"),
            Tool("kamal").running("remove", "accessory remove"),
            Tool("surge").running("teardown"),
        ),
        reason="This destroys a hosted app or project, with its settings and attached data.",
        instead="Look with a read-only call such as `heroku apps:info` or `fly status`, and leave this to the person.",
        matches=(
            "heroku apps:destroy -a shop --confirm shop",
            "flyctl apps destroy shop -y",
            "netlify sites:delete 1234 --force",
            "supabase projects delete abcd",
        ),
        ignores=("heroku help apps:destroy", "heroku logs -a destroy", "fly deploy", "netlify deploy --prod"),
    ),
    Rule(
        id="builtin-hosted-data-destroy",
        action=Action.BLOCK,
        severity="critical",
        when=(
            _HEROKU.running("pg reset|copy", "pg backups restore|delete", "addons destroy|remove"),
            _DOKKU.running("postgres|mysql|mariadb|mongo|redis destroy"),
            _FLY.running(f"volumes|volume|vol|v|postgres|pg|mpg|redis|storage {DELETE}"),
            _FIREBASE.running("database remove", "firestore databases|backups delete", "firestore bulkdelete"),
            _FIREBASE.running("firestore delete", test=having("-r", "--recursive", "--all-collections", "--shallow")),
            _FIREBASE.running("database set", test=lambda call: call.options.operands[:1] == ["/"]),
            _SUPABASE.running(
                "storage rm", test=lambda call: having("-r", "--recursive")(call) and lacking("--local")(call)
            ),
            _NEON.running("databases|database|db delete"),
            _PLANETSCALE.running(f"database|databases|db|backup {DELETE}"),
            _TURSO.running("db|group destroy"),
            Tool("render koyeb").running("postgres|pg|databases|database|kv|keyvalues delete"),
            Tool("atlas").running("clusters|cluster|projects|project delete|rm", "backups snapshots delete"),
            Tool("upstash").running("redis delete"),
            Tool("avn").running("service terminate|database-delete"),
            Tool("convex").running(
                "import", test=lambda call: having("--replace", "--replace-all")(call) and having("--prod")(call)
            ),
        ),
        reason="This wipes or overwrites a hosted database or disk.",
        instead="Take a backup, as with `heroku pg:backups:capture`, and leave this to the person.",
        matches=(
            "heroku pg:reset DATABASE_URL --confirm shop",
            "fly volumes destroy vol_123",
            "firebase --project shop firestore:delete --all-collections",
            "turso db destroy shop --yes",
            "pscale database delete shop --force",
        ),
        ignores=("heroku pg:info", "heroku pg:backups:download", "fly volumes list", "turso db show shop"),
    ),
    Rule(
        id="builtin-hosted-resource-delete",
        action=Action.ASK,
        severity="high",
        when=(
            _HEROKU.running("domains clear|remove", "certs remove", "addons detach"),
            _FLY.running(f"machine|machines|m|certs {DELETE}", "ips release", "scale count 0"),
            _FIREBASE.running("functions|firestore delete"),
            Tool("stripe").running("* delete", "delete", test=having("--live")),
            _SUPABASE.running("functions delete"),
            _SUPABASE.running("stop", test=having("--no-backup")),
            _SUPABASE.running("branches delete", test=_is_lasting_branch),
            _NEON.running("branches|branch delete|reset|restore", test=_is_lasting_branch),
            _PLANETSCALE.running(f"branch {DELETE}", test=_is_lasting_branch),
        ),
        reason="This removes a part of a deployed app, or a copy of its database.",
        instead="Check what would be removed first, for example with `fly machine list` or `neonctl branches list`.",
        matches=("fly machine destroy 1234 --force", "neonctl branches delete main", "supabase stop --no-backup"),
        ignores=("neonctl branches delete preview/pr-12", "supabase stop", "firebase hosting:channel:delete pr-12"),
    ),
    Rule(
        id="builtin-hosted-secret-delete",
        action=Action.ASK,
        severity="high",
        when=(
            _HEROKU.running("config unset|remove", test=_may_be_production),
            _DOKKU.running("config unset|clear"),
            _FLY.running("secrets|secret unset", test=_may_be_production),
            _NETLIFY.running("env unset|delete|remove", test=_may_be_production),
            _NETLIFY.running("env import", test=having("-r", "--replace-existing")),
            _FIREBASE.running(
                "functions|apphosting secrets destroy", "functions config unset", test=_may_be_production
            ),
            _SUPABASE.running("secrets unset"),
            Tool("doppler infisical", _STAGE_OPTIONS).running(
                "secrets|projects|configs delete", test=_may_be_production
            ),
            Tool("sst", _STAGE_OPTIONS).running("secret|secrets remove", test=_may_be_production),
            Tool("eas", _STAGE_OPTIONS, uses_colons=True).running("env|secret delete", test=_may_be_production),
            Tool("convex").running("env remove|rm|unset", test=having("--prod")),
        ),
        reason="The live app may need this value, and it may be stored nowhere else.",
        instead="See which names are set, as with `fly secrets list`.",
        matches=(
            "heroku config:unset TEST_KEY -a shop",
            "fly secrets unset KEY",
            "netlify env:unset KEY --context production",
        ),
        ignores=("heroku config:unset KEY -a shop-staging", "netlify env:unset KEY --context deploy-preview"),
    ),
)
