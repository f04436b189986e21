"""What would be run by database shells that do not speak SQL."""

import re
import shlex
from collections.abc import Iterator

from msgspec.structs import replace

from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.guard.rule import Call
from interlinked_harness.shell.options import Options

REDIS_CLIENTS = ("redis-cli", "valkey-cli", "keydb-cli", "iredis")

_STRING = r"""'(?:[^'\\]++|\\.)*+'?|"(?:[^"\\]++|\\.)*+"?|`[^`]*+`?"""
_JS_TEXT = lazy_regex(rf"{_STRING}|//[^\n]*+|/\*.*?(?:\*/|\Z)", re.S)
_MONGO_WIPE = lazy_regex(
    r"\.(?:drop|dropDatabase|dropAllUsers)\(|\.(?:deleteMany|remove)\((?:\)|\{\}[,)])|\.updateMany\(\{\},"
    r"|\.update\(\{\},[^;]{0,300}multi:true|Command\(\{(?:drop|dropDatabase):"
)
_CYPHER_WIPE = lazy_regex(
    r"\bMATCH ?\( ?(\w++) ?\) ?(?:DETACH )?DELETE \1\b|\b(?:DROP|CREATE OR REPLACE) DATABASE\b", re.I
)
_REDIS_VALUED = "-h -p -s -a -u -r -i -n -d -D -t -X --user --pass --pattern --cacert --cert --key --sni --eval --url"
_LUA_CALL = lazy_regex(r"""call\(\s*+['"](\w++)""", re.I)
_MOST_FILES = 4


def wipes_mongo(call: Call) -> bool:
    return any(
        _MONGO_WIPE.search("".join(_JS_TEXT.sub(_blank, code).split())) for code in _programs(call, (".js", ".mongodb"))
    )


def wipes_graph(call: Call) -> bool:
    return any(
        _CYPHER_WIPE.search(" ".join(_JS_TEXT.sub(_blank, code).split()))
        for code in _programs(call, (".cypher", ".cql"))
    )


def _blank(match: re.Match[str]) -> str:
    return "''" if match[0][0] in "'\"`" else " "


def _programs(call: Call, extensions: tuple[str, ...]) -> Iterator[str]:
    files = [] if call.command.remote else [arg for arg in call.command.args if arg.endswith(extensions)][:_MOST_FILES]
    written = (call.situation.text_of(name.removeprefix("--file="), call.command.cwd) or "" for name in files)
    for code in (*call.command.args, "".join(call.command.stdin), *written):
        call.situation.pace.spend(len(code) // 16)
        yield code


def flushes_redis(call: Call) -> bool:
    return not {"FLUSHALL", "FLUSHDB"}.isdisjoint(_redis_commands(call))


def deletes_matching_keys(call: Call) -> bool:
    """Tell whether a Redis call deletes whatever KEYS or SCAN returns, through a pipe or in a Lua script."""
    feeders = list(call.command.upstream())
    names = set(_redis_commands(call))
    if call.command.stdin and any(
        word in arg.upper() for each in feeders for arg in each.args for word in ("DEL ", '"DEL"')
    ):
        names.add("DEL")  # `… | sed 's/^/DEL /' | redis-cli`
    if names.isdisjoint(("DEL", "UNLINK")):
        return False
    names.update(
        name
        for each in feeders
        if each.program in REDIS_CLIENTS
        for name in _redis_commands(replace(call, command=each))
    )
    return not names.isdisjoint(("KEYS", "SCAN"))


def _redis_commands(call: Call) -> Iterator[str]:
    options = Options(call.command.args, _REDIS_VALUED, in_order=True)
    words: list[str] = [*options.operands]
    if options.value("--cluster") is None and options.has("--cluster") and words[:1] == ["call"]:
        words = words[2:]
    if options.has("--scan"):
        yield "SCAN"
    if (file := options.value("--eval")) and not call.command.remote:
        words = ["EVAL", call.situation.text_of(file, call.command.cwd) or ""]
    typed = "" if words else "".join(call.command.stdin)
    call.situation.pace.spend((len(typed) + sum(map(len, words))) // 8)
    lines = [words] if words else map(_words_of, typed.splitlines())
    for line in lines:
        yield from (name.upper() for name in line[:1])
        if line[1:] and line[0].upper() == "EVAL":
            yield from (name.upper() for name in _LUA_CALL.findall(line[1]))


def _words_of(line: str) -> list[str]:
    try:
        return shlex.split(line[:2000])
    except ValueError:
        return line.split(maxsplit=1)
