"""Overwriting production's variables, policies, data files and config files."""

import fnmatch
import os

from interlinked_harness.core.answers import Action
from interlinked_harness.core.effects import UNKNOWN, Word, Write
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.files import regular_size
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard import file_kinds as kinds
from interlinked_harness.guard.production import at_production, host_target, names_production, service_target
from interlinked_harness.guard.programs.clouds import AWS, AZ, GCLOUD, GSUTIL
from interlinked_harness.guard.programs.kubernetes import HELM, kinds_named, kubectl
from interlinked_harness.guard.programs.system_files import described
from interlinked_harness.guard.programs.tools import Test, having, using
from interlinked_harness.guard.rule import Call, Rule, command, writing_afar
from interlinked_harness.guard.stage_names import Stage
from interlinked_harness.shell.known_options import RSYNC_VALUED
from interlinked_harness.shell.options import Options

_REPLACES_VARIABLES = having(
    *("--set-env-vars", "--env-vars-file", "--clear-env-vars", "--set-secrets", "--clear-secrets"),
    *("--database-flags", "--clear-database-flags", "--authorized-networks", "--clear-authorized-networks"),
)
_AWS_REPLACES_ALL = (
    "s3api put-bucket-policy|put-bucket-acl|put-bucket-cors|put-bucket-lifecycle-configuration|put-bucket-lifecycle",
    "s3api put-bucket-notification-configuration|put-bucket-replication",
    "iam update-assume-role-policy",
    "kms put-key-policy",
    "ecr set-repository-policy",
    "cognito-idp update-user-pool|update-user-pool-client",  # whatever is left out goes back to its default
)
_DATA_FOLDER = lazy_regex(
    r"/(?:data|db|database|uploads|storage|media|pgdata|postgres(?:ql)?|mysql|redis)(?:/[^/]*+)?$"
)
_DATA_FILE = lazy_regex(r"\.(?:rdb|aof|duckdb|mdb|env)$|/(?:wp-config\.php|database\.yml|secrets\.\w+|master\.key)$")
_PUT_ASIDE = lazy_regex(r"^(?:/var)?/tmp/|backup|\.(?:bak|new|old|orig|log|dump)$")
# Files that a server is installed with. Replacing one asks even where nothing says that the server is production.
_SERVER_CONFIG = lazy_regex(r"/etc/(?:fstab|hosts|resolv\.conf|environment|caddy/Caddyfile|(\w+)/\1\.(?:conf|cfg))")
_RSYNC_FILTERS = ("-f", "-F", "-C", "--filter", "--exclude-from", "--files-from", "--include", "--cvs-exclude")


def _replaces_variables(*verbs: str) -> Test:
    return lambda call: _REPLACES_VARIABLES(call) and any(verb in call.options.operands for verb in verbs)


def _makes_settings_to_apply(call: Call) -> bool:
    """Tell whether a secret or config map is drafted for `kubectl apply`, which then drops the keys that it lacks."""
    commands = call.situation.effects.commands
    call.situation.pace.spend(len(commands))
    takers = (each for each in commands if each.program == call.command.program and "apply" in each.args)
    is_settings = not {"secret", "configmap", "cm"}.isdisjoint(call.options.operands[:3])
    return is_settings and any(call.command in each.upstream() for each in takers)


def _sets_a_value(call: Call) -> bool:
    return any("=" in word or word.endswith("-") for word in call.options.operands)


def _uploads_over_state(call: Call) -> bool:
    """Tell whether a copy into a bucket has production's state file, env file or database as its destination."""
    *sources, destination = call.options.operands or [Word("")]
    name = os.path.basename(sources[0] if sources and destination.endswith("/") else destination)
    if "://" not in destination or not kinds.STATE_FILES.match(name) or _PUT_ASIDE.search(destination):
        return False
    path = destination.partition("://")[2]
    return any(names_production(each, call.situation) for each in (path, *call.options.values("--profile")))


def _overwrites_production_file(write: Write, situation: Situation) -> str | None:
    if not write.by or write.mode == "append" or _PUT_ASIDE.search(write.path):
        return None
    path = os.path.normpath(write.path)
    is_settings = path.startswith("/etc/") or kinds.STATE_FILES.match(os.path.basename(path))
    is_data = _DATA_FILE.search(path) or (_DATA_FOLDER.search(path) and not kinds.SOURCE_FILES.match(path))
    if not (is_settings or is_data or _brings_local_settings(write)):
        return None
    target = host_target(write.by, situation)
    if target.stage is Stage.PRODUCTION:
        return f"{described(write).replace(UNKNOWN, '*')} ({target.sign})"
    is_on_a_server = target.stage is Stage.UNKNOWN and "ssh" in (write.by.program, *write.by.wrappers)
    return described(write) if is_on_a_server and write.mode == "replace" and _SERVER_CONFIG.fullmatch(path) else None


def _brings_local_settings(write: Write) -> bool:
    """Tell whether rsync would send a folder's `.env` along with the code."""
    if not write.by or write.by.program != "rsync" or write.by.remote or not write.origin or UNKNOWN in write.origin:
        return False
    options = Options(write.by.args, RSYNC_VALUED)
    if options.has(*_RSYNC_FILTERS) or any(
        fnmatch.fnmatch(".env", each.lstrip("/")) for each in options.values("--exclude")
    ):
        return False
    return os.path.isdir(write.origin) and regular_size(f"{write.origin}/.env") is not None


CATEGORY = "production"
RULES = (
    Rule(
        id="builtin-replace-all-settings",
        action=Action.ASK,
        severity="high",
        when=(
            *at_production(
                service_target,
                GCLOUD.running(test=lambda call: "set-iam-policy" in call.options.operands[:5]),
                GCLOUD.running(test=_replaces_variables("update", "patch")),
                GSUTIL.running("iam|acl|defacl set"),
                AWS.running(*_AWS_REPLACES_ALL),
                AWS.running("lambda update-function-configuration", test=having("--environment")),
                AWS.running("amplify update-app|update-branch", test=having("--environment-variables")),
                AZ.running("containerapp update", test=having("--replace-env-vars", "--remove-all-env-vars")),
                or_unknown=True,
            ),
            # A first deploy has nothing to replace, so these ask only where production is named.
            *at_production(
                service_target,
                GCLOUD.running(test=_replaces_variables("deploy")),
                HELM.running("upgrade", test=having("--reset-values")),
                *kubectl("replace"),
                command("kubectl", "oc", test=_makes_settings_to_apply, valued="-n --namespace --context"),
                *using("doctl apps update --spec", "gsutil cors|lifecycle set"),
            ),
        ),
        reason="This replaces the whole set of variables or permissions. Whatever it leaves out is removed.",
        instead="Change only what you mean to, as in `gcloud run services update shop --update-env-vars LOG=debug`.",
        matches=(
            "gcloud run deploy shop-prod --image shop:2 --set-env-vars LOG=debug",
            "gcloud storage buckets set-iam-policy gs://shop policy.json",
            "aws lambda update-function-configuration --function-name api --environment 'Variables={LOG=debug}'",
            "kubectl -n prod create cm shop --from-literal A=1 --dry-run=client -o yaml | kubectl apply -f -",
            "aws s3api put-bucket-policy --bucket shop-prod --policy file://policy.json",
        ),
        ignores=(
            "gcloud run services update shop-staging --set-env-vars NODE_ENV=production",
            "gcloud run deploy shop --set-env-vars NODE_ENV=production",
            "gcloud projects get-iam-policy shop-prod",
            "aws lambda update-function-configuration --function-name api-prod --timeout 30",
        ),
    ),
    Rule(
        id="builtin-production-variable",
        action=Action.ASK,
        severity="high",
        when=at_production(
            service_target,
            *using(
                "railway variables|variable|vars --set",
                "railway variables|variable|vars set",
                "heroku|dokku config:set|config:add",
                "fly|flyctl secrets set|import",
                "vercel|vc env update",
                "vercel|vc env add --force",
                "netlify|ntl env:set|env:import",
                "wrangler secret put|bulk",
                "supabase|doppler|infisical secrets set|upload",
                "convex env set",
                "sst secret|secrets set|load",
                "eb setenv",
                "gh|glab secret|variable set|update",
                "vault|bao kv put",
                "firebase functions:secrets:set|functions:config:set",
                "modal secret create --force",
                "chamber write|import",
            ),
            AWS.running("ssm put-parameter", test=having("--overwrite")),
            AWS.running("secretsmanager put-secret-value|update-secret"),
            AZ.running("webapp|functionapp config appsettings|connection-string set", "keyvault secret set"),
            *kubectl("set env", test=_sets_a_value),
            *kubectl("patch", test=lambda call: kinds_named(call) & {"secret", "configmap", "cm"}),
        ),
        reason="This overwrites a setting that production runs on, and the old value may be kept nowhere else.",
        instead="Try it in another environment first, as in `heroku config:set LOG_LEVEL=debug -a shop-staging`.",
        matches=(
            "railway variables -e production --set DATABASE_URL=postgres://db2.example.com/shop",
            "heroku config:set LOG_LEVEL=debug -a shop-prod",
            "vercel env update API_URL production",
            "aws ssm put-parameter --name /shop/prod/api-url --value x --overwrite",
            "kubectl set env deploy/api -n production LOG=debug",
        ),
        ignores=(
            "heroku config:set NODE_ENV=production -a shop-staging",
            "fly secrets set RAILS_ENV=production",
            "gh secret set PROD_API_URL --body https://prod.example.com",
            "vercel env add API_URL production",
            "kubectl set env deploy/api -n production --list",
        ),
    ),
    Rule(
        id="builtin-production-file-overwrite",
        action=Action.ASK,
        severity="high",
        when=(
            writing_afar(_overwrites_production_file),
            AWS.running("s3 cp|mv", test=_uploads_over_state),
            GSUTIL.running("cp|mv", test=_uploads_over_state),
            GCLOUD.running("storage cp|mv", test=_uploads_over_state),
        ),
        reason="This overwrites data or settings on a live server, and there is no local copy to restore.",
        instead="Upload it to another path, and let the person put it in place: `scp nginx.conf prod:/tmp/`.",
        matches=(
            "rsync -a uploads/ prod:/srv/shop/uploads/",
            "rsync -az ./ deploy@prod:/srv/shop/",
            "scp nginx.conf prod:/etc/nginx/",
            "ssh web 'cat > /etc/nginx/nginx.conf' < nginx.conf",
            "ssh prod \"sed -i 's/^PORT=.*/PORT=80/' /srv/shop/.env\"",
            "aws s3 cp seed.db s3://shop-data/prod/app.db",
        ),
        ignores=(
            "rsync -az dist/ prod:/srv/shop/public/",
            "rsync -az --exclude '.env*' ./ prod:/srv/shop/",
            "rsync -a uploads/ staging:/srv/shop/uploads/",
            "scp prod:/etc/nginx/nginx.conf /tmp/",
            "ssh prod 'cp /srv/shop/data/app.db /srv/backups/app.db'",
            "aws s3 cp s3://shop-state/prod/terraform.tfstate /tmp/",
        ),
    ),
)
