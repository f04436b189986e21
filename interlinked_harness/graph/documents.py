"""Find the source files that a document mentions."""

import re

from interlinked_harness.core.syntax.profiles import JS, PYTHON, TS
from interlinked_harness.graph.outline import Mark, Outline, Topic

_FOR_AGENTS = ("claude.md", "agents.md", "gemini.md")
_WORD = re.compile(r"[\w./-]++")
_NAMED = (*TS, *JS, *PYTHON, ".go", ".rs")


def is_for_agents(path: str) -> bool:
    return path.rpartition("/")[2].lower() in _FOR_AGENTS


def outline_of(path: str, text: str) -> Outline:
    words = {word.rstrip(".").lstrip("./") for word in _WORD.findall(text)}
    return Outline(
        is_open=True, marks=tuple(Mark(Topic.MENTIONS, word) for word in sorted(words) if word.endswith(_NAMED))
    )
