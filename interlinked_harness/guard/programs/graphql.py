"""The mutations in a GraphQL request."""

import re
from collections.abc import Iterator

from interlinked_harness.core.effects import Command
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.programs.http import STDIN_NAMES, Request

_JSON_SPACE = lazy_regex(r"\\[nrt]")
_OPERATION = lazy_regex(r"(?:^|[\"'=}])\s*+mutation\b\s*+\w*+\s*+(?=[({@])", re.M)
_TOKEN = lazy_regex(r"[(){}]|\w++:?")
_WORD = lazy_regex(r"[A-Z]?[a-z]++|[A-Z]++(?![a-z])")
_DESTROYING = {"delete", "destroy", "drop", "purge", "wipe", "truncate", "terminate", "erase", "remove"}
_EASILY_PUT_BACK = {"label", "labels", "assignees", "reaction", "star", "upvote", "cart"}


def destroying_mutations(request: Request, by: Command, situation: Situation) -> list[str]:
    texts: list[str] = [*request.body]
    for name in request.files:
        texts.append("".join(by.stdin) if name in STDIN_NAMES else situation.text_of(name, by.cwd) or "")
    situation.pace.scan(sum(map(len, texts)))
    return [name for text in texts if "mutation" in text for name in _mutations(text, situation) if _destroys(name)]


def _destroys(name: str) -> bool:
    words = {word.lower() for word in _WORD.findall(name[:128])}
    return bool(words & _DESTROYING) and not words & _EASILY_PUT_BACK


def _mutations(text: str, situation: Situation) -> Iterator[str]:
    """Yield the top-level fields of each mutation.

    Aliases, arguments and the fields selected from a result do nothing, and are skipped.
    """
    situation.pace.spend(len(text) // 8)
    for operation in _OPERATION.split(_JSON_SPACE.sub(" ", text))[1:]:
        braces = parentheses = 0
        for token in _TOKEN.findall(operation):
            if token in "()":
                parentheses += 1 if token == "(" else -1
            elif parentheses > 0:
                continue
            elif token in "{}":
                braces += 1 if token == "{" else -1
                if braces <= 0:
                    break
            elif braces == 1 and not token.endswith(":"):
                yield token
