"""Detect credentials in text, by the formats that their vendors give them."""

import re
from collections.abc import Iterator
from itertools import pairwise

from msgspec import Struct

from interlinked_harness.core.lazy_regex import lazy_regex

# Nearly every pattern opens with a literal, which lets `re` skip ahead at memory speed.
_TOKENS = {
    "AWS access key": r"A[KS]IA[A-Z0-9]{16}\b",
    "GitHub token": r"g(?:h[pousr]_[A-Za-z0-9]{36,255}|ithub_pat_\w{50,255})",
    "GitLab token": r"gl(?:pat|dt|rt|ptt)-[\w-]{20,255}",
    "Anthropic API key": r"sk-ant-[\w-]{32,255}",
    "OpenAI API key": r"sk-(?:(?:proj|svcacct|admin)-[\w-]{32,255}|[A-Za-z0-9]{32,255})",
    "OpenRouter API key": r"sk-or-v1-[a-f0-9]{64}",
    "Groq API key": r"gsk_[A-Za-z0-9]{48,64}",
    "xAI API key": r"xai-[A-Za-z0-9]{60,128}",
    "Docker Hub token": r"dckr_pat_[\w-]{27,64}",
    "Supabase token": r"sbp_[a-f0-9]{40}",
    "Vault token": r"hvs\.[\w-]{24,255}",
    "age key": r"AGE-SECRET-KEY-1[A-Z0-9]{58}",
    "Stripe live key": r"[sr]k_live_[A-Za-z0-9]{20,255}",
    "Stripe webhook secret": r"whsec_[A-Za-z0-9]{32,255}",
    "Slack token": r"x(?:ox[abeprs]|app)-\d[A-Za-z0-9-]{20,255}",
    "Slack webhook": r"hooks\.slack\.com/services/T\w{6,16}/B\w{6,16}/\w{20,64}",
    "Google API key": r"AIza[\w-]{35}",
    "Google OAuth secret": r"GOCSPX-[\w-]{28}",
    "npm token": r"npm_[A-Za-z0-9]{36}\b",
    "PyPI token": r"pypi-AgE[\w-]{50,512}",
    "Hugging Face token": r"hf_[A-Za-z0-9]{34}\b",
    "SendGrid API key": r"SG\.[\w-]{22}\.[\w-]{43}",
    "DigitalOcean token": r"do[opr]_v1_[a-f0-9]{64}",
    "Shopify token": r"shp(?:at|ca|pa|ss)_[a-fA-F0-9]{32}",
    "JSON Web Token": r"eyJ(?<![\w-]eyJ)[\w-]{10,2048}+\.eyJ[\w-]{10,8192}+\.[\w-]{20,2048}",
}
_IN_CONTEXT = {
    "AWS secret key": (
        r"(?:ecret_(?:access_)?key|ECRET_(?:ACCESS_)?KEY|ecretAccessKey)(?:: str)?\W{1,32}"
        r"(?P<value>[A-Za-z0-9/+]{40})(?![\w(])"
    ),
    "token in a URL": r"://(?P<value>[a-f0-9]{40})@",
    "Azure storage key": r"AccountKey=(?P<value>[A-Za-z0-9/+]{86}==)",
    "private key": (
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:(?!-----)[\s\S]){0,160}?"
        r"(?P<value>[A-Za-z0-9/+]{40}(?:[A-Za-z0-9/+=\s\\\"',]){0,16384})"
    ),
    "password in a URL": r"://(?P<user>[^\s/:@\"']{0,128}):(?P<value>[^\s/@?#\"']{1,256})@(?P<host>[\w.\[\]-]{1,255})",
}
_FORMATS = {kind: lazy_regex(pattern, re.ASCII) for kind, pattern in (_TOKENS | _IN_CONTEXT).items()}

_PLACEHOLDER = lazy_regex(
    r"example|placeholder|redacted|change[-_]?me|replace|dummy|(your|fake|insert)[-_]|xxxxx|12345678|testtest|(?P<run>.)(?P=run){9}",
    re.I,
)
_TEMPLATE = lazy_regex(
    r"^[$<{*\[(]|\$[{(]|[\uffff…]|%[s(]|^%\w+%$|^\.+$|^[A-Z_]+$|^[a-z_-]*(password|secret|token|key)$"
)
_DEFAULT_PASSWORD = lazy_regex(
    r"(my|db|the|some|test|dev|user)?[-_]?(pass(word|wd)?|pwd?|secret|token|postgres|root|admin|guest|test|dev|bar"
    r"|mysql|redis|minioadmin|x-oauth-basic|.)\d{0,4}",
    re.I,
)
_LOCAL_HOST = lazy_regex(
    r"[^.]+|127\..*|0\.0\.0\.0|host\.docker\.internal|.*\.(local|localhost|test|invalid|example)|(.*\.)?example\.(com|org|net)",
    re.I,
)
_DOCUMENTED_EXAMPLES = (
    "eyJzdWIiOiIxMjM0NTY3ODkwIi",  # the claims of the sample token at jwt.io
    "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6",  # the fixed key of Azure's storage emulator
)


class Secret(Struct, frozen=True):
    kind: str
    value: str
    start: int
    end: int


def credential_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end offsets of everything shaped like a credential, placeholders included."""
    return (_span(match) for pattern in _FORMATS.values() for match in pattern.finditer(text))


def find_secrets(text: str) -> Iterator[Secret]:
    """Find the credentials in `text` that look real, skipping placeholders and documented examples."""
    for kind, pattern in _FORMATS.items():
        for match in pattern.finditer(text):
            start, end = _span(match)
            if not _is_harmless(kind, text[start:end], match):
                value = _identifying_line(text[start:end]) if kind == "private key" else text[start:end]
                yield Secret(kind, value, start, start + len(text[start:end].rstrip()))


def is_placeholder(value: str) -> bool:
    return is_stand_in(value) or bool(_TEMPLATE.search(value))


def is_stand_in(value: str) -> bool:
    """Whether a value was typed to stand for a credential, as `changeme` and `abcdef123456` are."""
    return bool(_PLACEHOLDER.search(value)) or _is_counting(value)


def _identifying_line(key: str) -> str:
    """Pick a line that identifies a private key, whatever quoting surrounds it.

    The first lines will not do, since all keys of one type share them.
    """
    lines = re.findall(r"[A-Za-z0-9/+]{40,}", key.replace("\\n", "\n"))
    return str(lines[len(lines) // 2 if len(lines) > 2 else -1] if lines else key)


def _span(match: re.Match[str]) -> tuple[int, int]:
    return match.span("value" if "value" in match.re.groupindex else 0)


def _is_harmless(kind: str, value: str, match: re.Match[str]) -> bool:
    if kind == "private key":
        return len(set(value[:64])) < 8  # a real key can hold any run of letters, so only filler is excused
    if _PLACEHOLDER.search(value) or any(example in value for example in _DOCUMENTED_EXAMPLES):
        return True
    if kind == "password in a URL":
        is_default = value == match["user"] or _DEFAULT_PASSWORD.fullmatch(value)
        return bool(is_default or _TEMPLATE.search(value) or _LOCAL_HOST.fullmatch(match["host"]))
    before = match.string[max(0, match.start() - 2) : match.start()]
    inside_a_word = kind in _TOKENS and before[-1:].isalnum() and before != "\\n"
    return inside_a_word or _is_counting(value)


def _is_counting(value: str) -> bool:
    """Return whether the value is mostly consecutive characters, like the `abcdef…123456` typed into documentation."""
    return sum(ord(second) - ord(first) == 1 for first, second in pairwise(value)) > 0.7 * len(value)
