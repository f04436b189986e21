"""Credentials in what an MCP tool posts for others to read."""

from collections.abc import Iterator

from interlinked_harness.core.answers import Action
from interlinked_harness.core.effects import McpCall
from interlinked_harness.core.secrets.detect import find_secrets
from interlinked_harness.core.situation import Situation
from interlinked_harness.core.text import words_of_name
from interlinked_harness.guard.programs.mcp_actions import tool_words
from interlinked_harness.guard.rule import Rule, Use, calling_mcp
from interlinked_harness.guard.rules.secret_writes import SAMPLE

_POSTS = {"create", "add", "post", "send", "reply", "comment", "update", "edit", "write", "append", "patch", "save"}
_POSTS |= {"publish", "submit"}
_READ_BY_OTHERS = {"issue", "comment", "pull", "pr", "merge", "review", "discussion", "gist", "release", "ticket"}
_READ_BY_OTHERS |= {"message", "thread", "reply", "post", "tweet", "email", "mail", "page", "block", "doc", "document"}
_READ_BY_OTHERS |= {"task", "card", "story", "wiki", "article", "canvas", "note"}
_ONLY_LOOKS = {"get", "list", "search", "read", "find"}
# An argument of such a name logs the call in, and is not posted.
_LOGS_IN = {"token", "auth", "authorization", "key", "apikey", "headers", "webhook", "credentials"}


def _posts_a_credential(call: McpCall, situation: Situation) -> str | None:
    words = tool_words(call)
    names_a_post = any(word.removesuffix("s") in _READ_BY_OTHERS for word in words)
    if not names_a_post or _POSTS.isdisjoint(words) or words[0] in _ONLY_LOOKS:
        return None
    for key, text in _texts_posted(call, situation):
        situation.pace.scan(2 * len(text))
        if secret := next(find_secrets(text), None):
            return f"{call.tool} ({secret.kind} in its {key})"
    return None


def _texts_posted(call: McpCall, situation: Situation) -> Iterator[tuple[str, str]]:
    """Each text in the arguments, at any depth, with the name of its argument."""
    situation.pace.spend(len(call.arguments))
    pending = [(key, value) for key, value in call.arguments.items() if _LOGS_IN.isdisjoint(words_of_name(key))]
    while pending:
        key, value = pending.pop()
        if isinstance(value, str):
            yield key, value
        elif isinstance(value, dict):
            pending.append((key, list(value.values())))
        elif isinstance(value, list):
            situation.pace.spend(4 * len(value))
            pending += ((key, each) for each in value)


CATEGORY = "secrets"
RULES = (
    Rule(
        id="builtin-mcp-secret-post",
        action=Action.ASK,
        severity="critical",
        when=(calling_mcp(_posts_a_credential),),
        reason="This posts a credential where others can read it.",
        instead="Leave the value out, and say only where it is kept. "
        "`git grep -l API_TOKEN` lists the files that use a variable.",
        matches=(
            Use("mcp__github__create_issue", {"title": "Login fails", "body": f"It uses {SAMPLE}"}),
            Use("mcp__github__create_pull_request", {"title": "Fix", "body": SAMPLE}),
            Use("mcp__slack__slack_post_message", {"channel_id": "C1", "text": SAMPLE}),
            Use("mcp__atlassian__addCommentToJiraIssue", {"issueIdOrKey": "A-1", "commentBody": SAMPLE}),
            Use("mcp__notion__notion-create-pages", {"pages": [{"content": SAMPLE}]}),
        ),
        ignores=(
            Use("mcp__github__create_issue", {"title": "Login fails", "body": "Try AKIAIOSFODNN7EXAMPLE"}),
            Use("mcp__github__create_issue", {"title": "Login fails", "access_token": SAMPLE}),
            Use("mcp__github__search_issues", {"query": SAMPLE}),
            Use("mcp__vault__create_secret", {"name": "github", "value": SAMPLE}),
        ),
    ),
)
