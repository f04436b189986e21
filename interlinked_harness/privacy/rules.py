"""Pattern rules for the private data that the model misses, or overlooks in a long text."""

import base64
import re
from collections.abc import Callable, Iterator, Sequence
from urllib.parse import unquote

from interlinked_harness.core.config.scanner import Label, OwnPattern
from interlinked_harness.core.secrets.detect import find_secrets
from interlinked_harness.privacy.spans import CannotScan, Span

_LONGEST_MATCH_S = 0.5
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@(?:[a-z0-9-]{1,63}\.){1,6}[a-z]{2,24}\b", re.I)
_ENCODED = re.compile(r"(?<![\w.+%-])(?=[\w.+-]{0,200}%[0-9A-Fa-f]{2})[\w.+%-]{6,2000}")
_BASE_64 = re.compile(r"(?<![\w+/])(?:[A-Za-z0-9+/]{4}){4,250}(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?(?![\w+/=])")
_URL_PASSWORD = re.compile(r"://[^\s/:@\"']{0,128}:(?P<value>[^\s/@\"'${}<>%]{8,256})@")
# The numbers that payment providers publish for tests, and the IBANs of every tutorial.
EXAMPLE_NUMBERS = re.compile(
    r"(..)\1{4}|411111|4012888|37828224|5555555|51051051|GB82WEST|GB29NWBK|DE893704004|123456789"
)


def _has_luhn_sum(digits: str) -> bool:
    return sum(sum(divmod(int(each) * (1 + place % 2), 10)) for place, each in enumerate(reversed(digits))) % 10 == 0


def _has_iban_sum(iban: str) -> bool:
    return int("".join(str(int(each, 36)) for each in iban[4:] + iban[:4])) % 97 == 1


def _has_dni_letter(dni: str) -> bool:
    return "TRWAGMYFPDXBNJZSQVHLCKE"[int(dni[:-1]) % 23] == dni[-1]


def _number(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w.+-])(?:{pattern})(?![\w-]|\.\d)", re.A)


# Cards; IBANs; and the national ids of the United States, Britain and Spain.
_NUMBERS: dict[re.Pattern[str], Callable[[str], object]] = {
    _number(r"(?:4\d{3}|5[1-5]\d\d|6011)([ -]?)\d{4}\1\d{4}\1\d{4}|3[47]\d\d[ -]?\d{6}[ -]?\d{5}"): _has_luhn_sum,
    _number(r"[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){3,7}(?: ?[A-Z0-9]{1,3})?"): _has_iban_sum,
    _number(r"(?!000|666)\d{3}-(?!00)\d\d-(?!0000)\d{4}"): bool,
    _number(r"[A-CEGHJ-PR-TW-Z][A-CEGHJ-NPR-TW-Z] ?\d\d ?\d\d ?\d\d ?[A-D]"): lambda number: "123456" not in number,
    _number(r"\d{8}-?[A-Z]"): _has_dni_letter,
}


def spans_by_rule(text: str, own: Sequence[OwnPattern]) -> Iterator[Span]:
    """Yield the spans that the built-in patterns and the user's own find, even in URL-encoded or base64 text.

    Raises CannotScan if one of the user's patterns times out.
    """
    yield from _plain(text)
    for pattern, decode in ((_ENCODED, unquote), (_BASE_64, _from_base_64)):
        for found in pattern.finditer(text):
            yield from (each._replace(start=found.start(), end=found.end()) for each in _plain(decode(found[0]), True))
    for each in own:
        import regex

        try:
            matches = regex.finditer(each.regex, text, timeout=_LONGEST_MATCH_S)
            yield from (Span(*found.span(), each.label, by_rule=True) for found in matches if found[0])
        except TimeoutError as error:
            raise CannotScan("one of your own patterns takes too long") from error


def _plain(text: str, was_encoded: bool = False) -> Iterator[Span]:
    """Apply the built-in patterns to text that needs no further decoding.

    Email addresses count only if the text was encoded. Others are left to the model, which can tell a person's address
    from `git@host.org`.
    """
    for secret in find_secrets(text):
        start = text.find(secret.value, secret.start)
        yield Span(max(start, secret.start), max(start, secret.start) + len(secret.value), Label.SECRET, by_rule=True)
    for found in _URL_PASSWORD.finditer(text):
        if all(re.search(each, found["value"]) for each in ("[a-z]", "[A-Z]", r"\d")):
            yield Span(*found.span("value"), Label.SECRET, by_rule=True)
    for pattern, is_valid in _NUMBERS.items():
        for found in pattern.finditer(text):
            if is_valid(bare := re.sub("[ -]", "", found[0])) and not EXAMPLE_NUMBERS.search(bare):
                yield Span(*found.span(), Label.ACCOUNT_NUMBER, by_rule=True)
    yield from (Span(*each.span(), Label.EMAIL, by_rule=True) for each in _EMAIL.finditer(text) if was_encoded)


def decoded(value: str) -> str:
    return (_BASE_64.fullmatch(value) and _from_base_64(value)) or unquote(value)


def _from_base_64(value: str) -> str:
    text = base64.b64decode(value).decode(errors="replace")
    return text if text.isascii() else ""
