"""MCP tools that say, in their name or arguments, that they destroy something."""

from interlinked_harness.core.answers import Action
from interlinked_harness.guard.programs.mcp_actions import destructive_action
from interlinked_harness.guard.rule import Rule, Use, calling_mcp

CATEGORY = "mcp-destructive"
RULES = (
    Rule(
        id="builtin-mcp-destructive-verb",
        action=Action.ASK,
        severity="critical",
        when=(calling_mcp(destructive_action),),
        reason="This tool destroys something in another system, and that cannot be undone from here.",
        instead="Confirm the target first with one of the server's read-only tools, such as `list` or `get`.",
        matches=(
            Use("mcp__github__delete_repository", {}),
            Use("mcp__aws__TerminateInstances", {}),
            Use("mcp__mongodb__drop-collection", {}),
            Use("mcp__mongodb__find_and_delete", {}),
            Use("mcp__supabase__reset_branch", {}),
            Use("mcp__cloud__manage_bucket", {"action": "DELETE"}),
        ),
        ignores=(
            Use("mcp__dropbox__list_deleted_files", {}),
            Use("mcp__drop__upload", {}),
            Use("mcp__playwright__drag_and_drop", {}),
            Use("mcp__github__remove_label", {}),
            Use("mcp__aws__get_delete_marker", {}),
            Use("mcp__github__create_issue", {"title": "delete", "body": "DROP TABLE orders"}),
            Use("mcp__cloud__delete_bucket", {"dry_run": True}),
        ),
    ),
)
