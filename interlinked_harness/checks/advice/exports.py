"""What a write would do to a file's exports. This runs before the call, so it parses only where a header changes."""

import re

from interlinked_harness.checks.advice.tip import Occasion
from interlinked_harness.core.lazy_regex import lazy_regex

_PARSING_COST = 2  # against only reading the text
# An exported name, with its parameters if it has any.
_HEADER = lazy_regex(
    r"^(?:export (?:[a-z]+ )+|def |async def |class )([a-zA-Z$][\w$]*)([^\n(]{0,200}+(?:\([^)]{0,2000}+\))?)", re.M
)


def changes_its_names(at: Occasion) -> bool:
    """Whether the write is known to add or remove an export."""
    return at.texts is not None and _headers(at.texts[0]).keys() != _headers(at.texts[1]).keys()


def broken_exports(at: Occasion) -> list[str]:
    """The names that other files import, and that the write removes or changes so that an old use may not fit."""
    if at.texts is None:
        return []
    before, after = map(_headers, at.texts)
    changed = [name for name in at.summary.imported if name in before and before[name] != after.get(name)]
    if not changed:
        return []
    from interlinked_harness.graph.languages import outline_of
    from interlinked_harness.graph.signatures import reshaped

    at.situation.pace.will_wait()
    at.situation.pace.scan(_PARSING_COST * sum(map(len, at.texts)))
    left, unfit = outline_of(at.path, at.texts[1]), reshaped(at.path, *at.texts)
    return [] if left.is_partial else [name for name in changed if name in unfit or name not in left.exports]


def _headers(text: str) -> dict[str, str]:
    return dict(_HEADER.findall(text))
