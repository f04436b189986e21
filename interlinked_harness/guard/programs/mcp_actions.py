"""What an MCP call would do, as far as its tool's name and its arguments say."""

from collections.abc import Iterator

from interlinked_harness.core.effects import McpCall
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.situation import Situation
from interlinked_harness.core.text import words_of_name
from interlinked_harness.guard.programs import sql
from interlinked_harness.guard.programs.sql_tokens import Dialect

_DESTROYS = {"delete", "destroy", "drop", "truncate", "wipe", "purge", "remove", "terminate", "erase", "obliterate"}
_DESTROYS |= {"rm", "rmdir", "del", "flushall", "flushdb", "nuke"}
_ONLY_LOOKS = {"get", "list", "search", "find", "read", "describe", "show", "check", "preview", "count", "explain"}
_ONLY_LOOKS |= {"validate", "lint", "format", "analyze", "undo", "cancel", "restore"}
_EASILY_PUT_BACK = {"label", "labels", "reaction", "reviewer", "reviewers", "assignee", "assignees", "watcher"}
_EASILY_PUT_BACK |= {"breakpoint", "breakpoints", "highlight", "background", "listener", "filter", "unused"}
_NOT_THAT_DROP = {"drag", "down", "browser", "shadow"}
_RESETTABLE = {"database", "db", "branch", "project", "environment"}
_ACTION_KEYS = ("action", "operation", "method", "op", "verb", "command")
_SQL_KEYS = {"sql", "statement", "statements", "stmt", "ddl"}
_RUNS = {"execute", "exec", "run", "apply"}
_ANY_TEXT_KEYS = {"q", "script", "text", "code", "input", "cmd", "migration"}  # SQL only in a tool that runs it
_DATABASE = lazy_regex(
    r"sql|postgres|supabase|neon|maria|database|bigquery|snowflake|clickhouse|turso|redshift|db\b|d1"
)
_NOT_A_DATABASE = {"search", "docs", "documentation", "logs", "explain", "validate", "lint", "format", "analyze"}


def server_of(call: McpCall) -> str:
    return call.tool.removeprefix("mcp__").partition("__")[0].lower()


def destructive_action(call: McpCall, situation: Situation) -> str | None:
    name = tool_words(call)
    if any(call.arguments.get(key) is True for key in ("dry_run", "dryRun")):
        return None
    if _destroys(name):
        return call.tool
    if not _ONLY_LOOKS.isdisjoint(name[:1]):
        return None
    for key in _ACTION_KEYS:
        action = call.arguments.get(key)
        if isinstance(action, str) and " " not in action and _destroys([*words_of_name(action), *name]):
            return f"{call.tool} with {key} {action}"
    return None


def harmful_sql(harm: sql.Harm, call: McpCall, situation: Situation) -> str | None:
    dialect = Dialect.MYSQL if "mysql" in call.tool.lower() else Dialect.STANDARD
    texts = (text for each, text in situation.derived(_sql_texts) if each is call)
    return next((f"{call.tool}: {text}" for text in texts if sql.does(harm, text, situation.pace, dialect)), None)


def _sql_texts(situation: Situation) -> list[tuple[McpCall, str]]:
    return [(call, text) for call in situation.effects.mcp_calls for text in _sql_in(call, situation)]


def _sql_in(call: McpCall, situation: Situation) -> Iterator[str]:
    name = tool_words(call)
    if not _NOT_A_DATABASE.isdisjoint(name):
        return
    is_database = _DATABASE.search(" ".join((server_of(call), *name))) or set(name) <= _RUNS | _SQL_KEYS | {"query"}
    keys = _SQL_KEYS | {"query", "queries", "command"} if is_database else {"sql"}
    if is_database and not (_RUNS | {"query", "sql"}).isdisjoint(name):
        keys |= _ANY_TEXT_KEYS
    pending: list[tuple[str, object]] = [("", call.arguments)]  # each value with the nearest key above it
    while pending:
        key, value = pending.pop()
        if isinstance(value, dict | list):
            situation.pace.spend(len(value))
            pending += value.items() if isinstance(value, dict) else ((key, each) for each in value)
        elif isinstance(value, str) and not keys.isdisjoint(words_of_name(key)):
            yield value


def _destroys(words: list[str]) -> bool:
    verbs = _DESTROYS.intersection(words) - ({"drop"} if _NOT_THAT_DROP.intersection(words) else set())
    if "reset" in words and _RESETTABLE.intersection(words):
        verbs.add("reset")
    if not verbs or (verbs == {"remove"} and _EASILY_PUT_BACK.intersection(words)):
        return False
    before = words[: min(map(words.index, verbs))]
    return _ONLY_LOOKS.isdisjoint(before) or "and" in before


def tool_words(call: McpCall) -> list[str]:
    server, _, name = call.tool.removeprefix("mcp__").partition("__")
    return words_of_name(name or server)
