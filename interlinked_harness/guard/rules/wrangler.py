"""Cloudflare Workers and their storage, through wrangler."""

from interlinked_harness.core.answers import Action
from interlinked_harness.guard.programs import sql_clients
from interlinked_harness.guard.programs.sql import Harm
from interlinked_harness.guard.programs.tools import using
from interlinked_harness.guard.rule import Call, Rule, Trigger, command
from interlinked_harness.shell.options import Options


def _wrangler(*usages: str) -> tuple[Trigger, ...]:
    return using(*(f"wrangler {usage} !-h" for usage in usages))


def _runs_harmful_sql(call: Call) -> bool:
    return any(sql_clients.runs(harm, call) for harm in Harm)


def _targets_production(call: Call) -> bool:
    named = Options(call.command.args, "-e --env --branch").value("-e", "--env", "--branch")
    return (named or call.command.env.get("CLOUDFLARE_ENV", "")).lower() in ("prod", "production", "live")


CATEGORY = "wrangler"
RULES = (
    Rule(
        id="builtin-wrangler-kv-bulk-delete",
        action=Action.BLOCK,
        severity="critical",
        when=_wrangler("kv bulk|namespace delete !--local", "kv:bulk|kv:namespace delete !--local"),
        reason="This deletes a KV namespace or many of its keys, and KV keeps no history.",
        instead="See what is there with `wrangler kv key list --binding CARTS`, and leave deleting to the person.",
        matches=("wrangler kv namespace delete --binding CARTS", "npx wrangler kv:bulk delete keys.json"),
        ignores=("wrangler kv bulk put keys.json", "wrangler kv bulk delete keys.json --local"),
    ),
    Rule(
        id="builtin-wrangler-state-delete",
        action=Action.BLOCK,
        severity="critical",
        when=_wrangler(
            "d1 delete",
            "d1 time-travel|backup restore",
            "r2 bucket delete",
            "r2 object delete !--local",
            "kv key delete !--local",
            "kv:key delete !--local",
            "secrets-store store delete",
        ),
        reason="This deletes or rolls back data stored in D1, KV or R2.",
        instead="Save a copy, as with `wrangler d1 export shop --remote --output shop.sql`, and ask the person.",
        matches=("wrangler d1 delete shop -y", "wrangler -c api.toml r2 bucket delete uploads"),
        ignores=("wrangler d1 time-travel info shop", "wrangler kv key delete cart --local", "wrangler d1 delete -h"),
    ),
    Rule(
        id="builtin-wrangler-delete-worker",
        action=Action.BLOCK,
        severity="critical",
        when=_wrangler(
            "delete",
            "pages project|deployment delete",
            "queues delete|purge",
            "vectorize delete|delete-vectors",
            "workflows|hyperdrive|mtls-certificate|cert|dispatch-namespace|pipelines|containers delete",
        ),
        reason="This removes a deployed Worker or a resource that one depends on.",
        instead="Preview it with `wrangler delete --dry-run`, and leave deleting to the person.",
        matches=("wrangler delete", "wrangler --env prod delete api", "wrangler pages project delete shop"),
        ignores=("wrangler tail delete", "wrangler queues list"),
    ),
    Rule(
        id="builtin-wrangler-secret-delete",
        action=Action.ASK,
        severity="high",
        when=_wrangler("secret delete", "pages|versions|secrets-store secret delete"),
        reason="The deployed Worker loses this secret at once, and its value cannot be read back.",
        instead="To change it, use `wrangler secret put API_KEY`.",
        matches=("wrangler secret delete API_KEY", "wrangler pages secret delete API_KEY"),
        ignores=("wrangler secret list",),
    ),
    Rule(
        id="builtin-wrangler-d1-dangerous-sql",
        action=Action.BLOCK,
        severity="critical",
        when=(command("wrangler", test=_runs_harmful_sql),),
        reason="This SQL drops a table or column, or deletes or overwrites every row.",
        instead="Add a condition: `wrangler d1 execute shop --command 'DELETE FROM carts WHERE id = 7'`.",
        matches=(
            "wrangler d1 execute shop --remote --command='DELETE FROM orders'",
            "echo 'DROP TABLE orders;' > /tmp/q.sql; wrangler d1 execute shop --file=/tmp/q.sql",
        ),
        ignores=("wrangler d1 execute shop --command 'SELECT deleted FROM orders'",),
    ),
    Rule(
        id="builtin-wrangler-prod-deploy-warn",
        action=Action.WARN,
        severity="high",
        when=using("wrangler deploy|publish !-h", "wrangler pages|versions deploy !-h", test=_targets_production),
        reason="This deploys to production.",
        instead="Check it first with `wrangler deploy --env production --dry-run`.",
        matches=("wrangler deploy --env production", "CLOUDFLARE_ENV=prod wrangler deploy"),
        ignores=("wrangler deploy --env staging", "wrangler tail --env production"),
    ),
)
