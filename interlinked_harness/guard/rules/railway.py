"""Railway's projects, services, volumes and variables."""

from interlinked_harness.core.answers import Action
from interlinked_harness.core.effects import McpCall
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.programs.mcp_actions import destructive_action, server_of
from interlinked_harness.guard.programs.tools import using
from interlinked_harness.guard.rule import Rule, Use, calling_mcp

_REMOVE = "delete|rm|remove"
_RESOURCES = "project|projects|service|services|environment|env|volume|volumes|bucket|buckets|domain|functions|function"


def _destroys_on_railway(call: McpCall, situation: Situation) -> str | None:
    return destructive_action(call, situation) if "railway" in server_of(call) else None


CATEGORY = "railway"
RULES = (
    Rule(
        id="builtin-railway-cli-destructive",
        action=Action.BLOCK,
        severity="critical",
        when=using(f"railway {_REMOVE}|down !-h", f"railway {_RESOURCES} {_REMOVE} !-h", "railway volume detach !-h"),
        reason="This removes a Railway project, service, deployment or volume. Deleting a volume deletes its backups.",
        instead="Look with `railway status`, and leave removing to the person.",
        matches=("railway down -y", "railway volume --service db delete -v data", "railway environment rm staging"),
        ignores=("railway volume list", "railway up", "railway logs --filter delete"),
    ),
    Rule(
        id="builtin-railway-variable-delete",
        action=Action.ASK,
        severity="high",
        when=using(f"railway variable|variables|vars|var {_REMOVE} !-h"),
        reason="The service loses this variable, and its value may be kept nowhere else.",
        instead="To change it, use `railway variable set LOG_LEVEL=info`.",
        matches=("railway variables delete API_URL",),
        ignores=("railway variable set MODE=delete",),
    ),
    Rule(
        id="builtin-railway-mcp-destructive",
        action=Action.BLOCK,
        severity="critical",
        when=(calling_mcp(_destroys_on_railway),),
        reason="This tool removes something from Railway for good.",
        instead="Look with `railway status`, and leave removing to the person.",
        matches=(Use("mcp__railway__volume_delete", {}), Use("mcp__Railway-MCP__deleteProject", {})),
        ignores=(Use("mcp__railway__list-services", {}),),
    ),
)
