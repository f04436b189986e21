"""Format names, counts and untrusted text for use in our messages."""

from collections.abc import Sequence
from datetime import UTC, datetime

from interlinked_harness.core.effects import UNKNOWN
from interlinked_harness.core.lazy_regex import lazy_regex

_CONTROL = lazy_regex("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_WORD = lazy_regex(r"[A-Z]?[a-z]++|[A-Z]+(?![a-z])|\d++")
_LONGEST_NAME = 200

STORE_UNUSABLE = "the harness's store is busy or damaged"
NO_CHECKER = "no checker reads this kind of file"


def printable(text: str) -> str:
    """Replace the characters that a terminal would obey."""
    text = text.replace(UNKNOWN, "…")
    return text if text.isprintable() else _CONTROL.sub("\ufffd", text)


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def one_line(text: str, limit: int = 300) -> str:
    return printable(clip(" ".join(text[: 4 * limit].split()), limit))


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], most: int, total: int = 0) -> str:
    """List the first few names, and count the rest. `total` is for when `names` are only some of them."""
    more = max(total, len(names)) - len(names[:most])
    shown = ", ".join(one_line(name, 120) for name in names[:most])
    return f"{shown} and {more} more" if more > 0 else shown


def not_checked(check: str, cause: str) -> str:
    return f"[interlinked] NOT CHECKED: {check}: {cause}"


def moment(at: float | None, precision: str = "seconds") -> str | None:
    """Format a Unix time as ISO 8601 in UTC."""
    return None if at is None else datetime.fromtimestamp(at, UTC).isoformat(timespec=precision)


def words_of_name(name: str) -> list[str]:
    """Split a name in any style, such as `runShell` or `run_shell`, into its words in lower case."""
    return [word.lower() for word in _WORD.findall(name[:_LONGEST_NAME])]
