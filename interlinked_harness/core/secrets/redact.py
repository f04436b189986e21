"""Mask credentials in whatever we store, log or repeat. It errs towards hiding too much."""

import re
from collections.abc import Iterable
from itertools import chain

from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.secrets.detect import credential_spans
from interlinked_harness.core.text import one_line

MASK = "[REDACTED]"

_NAME = (
    r"(?:passw(?:or)?d|passphrase|secret|token|credentials?|(?:api|access|private|secret)[-_]?key|_pwd|_key"
    r"|(?:_|pg|(?<=--))pass)"
)
_VALUE = r"""("[^"]{1,512}"|'[^']{1,512}'|[^\s"'&;,=]\S{0,511})"""
_LABELLED = [
    lazy_regex(pattern, re.I)
    for pattern in (
        rf"{_NAME}={_VALUE}",
        rf"""{_NAME}["']?\s{{0,4}}[:=]\s{{0,4}}("[^"]{{1,512}}"|'[^']{{1,512}}')""",
        rf"(?<!\S)--[\w-]{{0,32}}{_NAME}\s+(?!-){_VALUE}",
        r"""(?:authorization|cookie|x-[\w-]{0,32}(?:key|token)|private-token): ?([^"'\n]{1,4096})""",
        r"\bbearer\s+([\w.~+/=-]{12,4096})",
        rf"\s(?:-u|--user)[ =]?[\"']?[^\s:]{{1,128}}:{_VALUE}",
        rf"\b(?:mysql\w*|mongo\w*|mariadb|sshpass|login)\b[^\n;|&]{{0,200}}?\s-p ?{_VALUE}",
        rf"\b\w{{0,32}}(?:password|secret_access_key)(?: ?[:=] |(?<=_key) ){_VALUE}",
        rf"\becho {_VALUE} ?\| ?sudo -S",
        r"""(?<![\w-])(?:api-?key|[\w-]{1,32}-(?:key|token|secret)|token): ?([^\s"']{8,4096})""",
        r"""[?&](?:key|sig|signature|auth|code|access_?token|apikey)=([^\s&"'#]{1,4096})""",
        rf"""{_NAME}\\["']\s{{0,4}}:\s{{0,4}}\\["']([^\\]{{1,512}})""",
        rf"\b(?:config|configure|env|secrets?|variables?)[ :](?:set|add|put)\s[^\n;|&=]{{0,200}}?(?:{_NAME}"
        rf"|_auth)[\"']?\s+(?!-){_VALUE}",
        rf"\b(?:secrets?|variables?|put-parameter|create-secret|put-secret-value)\b[^\n;|&]{{0,200}}?"
        rf"\s(?:--body|-b|--value|--secret-string)[ =]{_VALUE}",
        rf"--from-literal[ =][\w.-]{{1,128}}={_VALUE}",
        rf"(?<![\w-])pass:{_VALUE}",
        r"\b([sr]k_test_\w{10,255})",
        r"\b(?:_auth|dsn)=(\S{1,512})",
        rf"\b(?:echo|printf)(?: -n| ['\"]?%s['\"]?)? {_VALUE} ?\|[^\n;&|]{{0,200}}?(?:--password-stdin"
        r"|--with-token|secrets? (?:set|put|create)|env add)",
        r"\b(?:identified by|password)\s+('[^']{1,512}')",
        rf"\bopenssl\b[^\n;|&]{{0,200}}?\s-k {_VALUE}",
        rf"\bredis-cli\b[^\n;|&]{{0,200}}?\s-a {_VALUE}",
    )
]
_LONGEST_CREDENTIAL = 8192


_own_values: dict[str, tuple[str, ...]] = {}  # for each checkout


def also_redact(tree: str, values: Iterable[str]) -> None:
    """Have this process hide a checkout's own credentials too, which no pattern would find."""
    _own_values[tree] = tuple(sorted(values, key=len, reverse=True))


def redact(text: str) -> str:
    if not text:
        return text
    for value in chain(*_own_values.values()):
        text = text.replace(value, MASK)
    spans = [*credential_spans(text), *(match.span(1) for pattern in _LABELLED for match in pattern.finditer(text))]
    pieces: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start >= position:
            pieces += (text[position:start], MASK)
        position = max(position, end)
    return "".join(pieces) + text[position:]


def compile_redaction() -> None:
    """Compile the patterns now, which takes a few milliseconds, so that the first redaction need not."""
    redact("any text")


def excerpt(text: str, limit: int = 300) -> str:
    """Redact `text` and shorten it to one line.

    Redaction comes first, because a credential that is cut short is no longer recognised.
    """
    return one_line(redact(text[: 4 * limit + _LONGEST_CREDENTIAL]), limit)
