"""Rolling back a deployment in production, and changing its rows by hand."""

from interlinked_harness.core.answers import Action
from interlinked_harness.guard import alternatives
from interlinked_harness.guard.database_targets import client_target, database_target
from interlinked_harness.guard.production import at_production, service_target
from interlinked_harness.guard.programs import sql_clients
from interlinked_harness.guard.programs.clouds import GCLOUD
from interlinked_harness.guard.programs.kubernetes import HELM, kubectl
from interlinked_harness.guard.programs.tools import using
from interlinked_harness.guard.rule import Call, Rule, command

_ROLLBACKS = (
    *kubectl("rollout undo", "argo rollouts undo", "rollback"),
    HELM.running("rollback"),
    GCLOUD.running("deploy targets rollback"),
    *using("argocd app rollback !-h", "nomad job revert !-h", "docker service rollback"),
    *using("docker service update --rollback", "cap * deploy:rollback !-n", "dep rollback"),
    *using("serverless|sls rollback !-h"),
)
# These act on the live app, unless the command names another stage.
_PLATFORM_ROLLBACKS = using(
    "heroku rollback|releases:rollback !-h",
    "kamal|wrangler rollback !-h",
    "vercel|vc rollback !-h",
    test=lambda call: "status" not in call.options.operands,
)

# The SQL clients, by where they learn which database to use. The rest are told on their command line.
_OF_FRAMEWORKS = ("manage.py", "django", "django-admin", "prisma", "typeorm", "rails", "artisan", "console", "drush")
_OF_SERVICES = ("railway", "gcloud", "aws", "wrangler", "turso", "pscale")
_OF_LIVE_APPS = ("heroku", "fly", "flyctl")
_DIRECT = [name for name in sql_clients.PROGRAMS if name not in (*_OF_FRAMEWORKS, *_OF_SERVICES, *_OF_LIVE_APPS)]


def _changes_hosted_rows(call: Call) -> bool:
    is_local = call.command.program == "wrangler" and "--remote" not in call.command.args
    return not is_local and sql_clients.changes_rows(call)


CATEGORY = "production"
RULES = (
    Rule(
        id="builtin-production-rollback",
        action=Action.ASK,
        severity="high",
        when=(
            *at_production(service_target, *_ROLLBACKS),
            *at_production(service_target, *_PLATFORM_ROLLBACKS, or_unknown=True),
        ),
        reason="This rolls production back to an older version, which may not work with the current data.",
        instead="Show the person what would be rolled back, as with `git log --oneline -5`, and let them decide.",
        matches=(
            "kubectl --context prod rollout undo deploy/web",
            "helm rollback shop 3 -n production",
            "heroku rollback v41 -a shop",
            "npx vercel rollback",
            "argocd app rollback shop-prod 7",
            "cap production deploy:rollback",
            "ssh prod docker service rollback api",
        ),
        ignores=(
            "kubectl rollout undo deploy/web",
            "kubectl --context staging rollout undo deploy/web",
            "kubectl --context prod rollout undo deploy/web --dry-run=server",
            "kubectl --context prod rollout history deploy/web",
            "helm rollback shop -n production --dry-run",
            "heroku rollback -a shop-staging",
            "wrangler rollback --env staging",
            "vercel rollback status",
        ),
    ),
    Rule(
        id="builtin-production-rows",
        action=Action.ASK,
        severity="high",
        when=(
            *at_production(client_target, command(*_DIRECT, test=sql_clients.changes_rows)),
            *at_production(database_target, command(*_OF_FRAMEWORKS, test=sql_clients.changes_rows)),
            *at_production(service_target, command(*_OF_SERVICES, test=_changes_hosted_rows)),
            *at_production(service_target, command(*_OF_LIVE_APPS, test=sql_clients.changes_rows), or_unknown=True),
        ),
        reason="This overwrites or deletes rows in production.",
        instead="Show the person the rows first, with a query such as `psql -c 'SELECT * FROM carts WHERE id = 7'`.",
        example=alternatives.in_its_sql_client("SELECT * FROM carts WHERE id = 7"),
        matches=(
            "psql -h prod-db.example.com -c \"UPDATE users SET email = 'x' WHERE id = 1\"",
            "mysql -hprod-db.example.com shop -e 'DELETE FROM orders WHERE id = 7'",
            "echo 'DELETE FROM orders WHERE id = 7' | psql \"$PROD_DATABASE_URL\"",
            "set -a; . ./.env.production; psql \"$DATABASE_URL\" -c 'DELETE FROM orders WHERE id = 7'",
            "ssh prod \"psql -h localhost shop -c 'DELETE FROM orders WHERE id = 7'\"",
            "heroku pg:psql -a shop -c 'DELETE FROM orders WHERE id = 7'",
            "echo 'DELETE FROM orders WHERE id = 7' | bin/rails dbconsole -e production",
        ),
        ignores=(
            "psql -h prod-db.example.com -c 'SELECT * FROM orders WHERE id = 7 FOR UPDATE'",
            "psql -h prod-db.example.com -c 'EXPLAIN DELETE FROM orders WHERE id = 7'",
            "psql -h prod-db.example.com -c 'BEGIN; DELETE FROM orders WHERE id = 7; ROLLBACK'",
            "psql -h staging-db.example.com -d shop_production -c 'DELETE FROM orders WHERE id = 7'",
            "psql shop -c \"UPDATE sites SET url='https://prod.example.com' WHERE host='prod'\"",
            "heroku pg:psql -a shop-staging -c 'DELETE FROM orders WHERE id = 7'",
            "wrangler d1 execute shop-prod --local --command 'DELETE FROM orders WHERE id = 7'",
        ),
    ),
)
