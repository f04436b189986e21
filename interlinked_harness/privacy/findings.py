"""Filter and merge the spans from the model and the pattern rules into the findings worth the user's attention."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from interlinked_harness.core.config.scanner import Allowed, AllowKind, Label, ScannerSettings
from interlinked_harness.privacy.context import candidate_at
from interlinked_harness.privacy.machine_values import is_machine_value
from interlinked_harness.privacy.mentions import is_impersonal
from interlinked_harness.privacy.rules import decoded, spans_by_rule
from interlinked_harness.privacy.spans import Span
from interlinked_harness.privacy.stand_ins import is_stand_in

IDENTIFYING = (Label.PERSON, Label.EMAIL, Label.PHONE, Label.ADDRESS)

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_INVENTED = re.compile(
    r"(?:@|//|^)(?:[\w-]+\.)*(?:example\.(?:com|org|net)|(?<=\.)(?:example|test|invalid|localhost))(?![\w.-])"
    r"|\b(?:john|jane)[ ._]doe\b|^123 main st|^555-01\d\d$",
    re.I,
)
_DIGEST = re.compile(rf"{_UUID}|\b(?:[0-9a-f]{{40}}|[0-9a-f]{{64}})\b|\bsha\d+[=:-]", re.I)
_NAMES_A_SECRET = re.compile("key|token|secret|passw|bearer", re.I)
_ENDS_A_VALUE = re.compile(r"[^A-Za-z0-9_@.+%-]")
_PUNCTUATION = " \t\r\n\"'`,;:=()[]{}<>."
_ALLOWED = (
    *(Allowed(AllowKind.PREFIX, each, Label.EMAIL) for each in ("noreply@", "no-reply@", "git@")),
    Allowed(AllowKind.SNAKE_CASE, label=Label.PERSON),
)


def findings_in(text: str, by_model: Iterable[Span], settings: ScannerSettings) -> list[Span]:
    """Return the privacy findings in a text, in order and with no two overlapping.

    Raises CannotScan if one of the user's own patterns times out.
    """
    spans = [*spans_by_rule(text, settings.patterns), *(_whole(each, text) for each in by_model)]
    kept = [each for each in spans if each.start < each.end and not _is_excused(each, text, settings)]
    # Beside real private data a doubtful value may be real too, so it is dropped only if there is nothing else.
    if all(_is_doubtful(each, text) for each in kept):
        return []
    if not any(each.label in IDENTIFYING for each in kept):
        kept = [each for each in kept if not _needs_a_person(each, text)]
    return _apart(each for each in kept if each.label not in settings.disabled_labels)


def counted(spans: Iterable[Span]) -> str:
    counts = sorted(Counter(each.label for each in spans).items())
    return f"[{', '.join(f'{label}({number})' for label, number in counts)}]"


def _whole(span: Span, text: str) -> Span:
    """Adjust a span to cover exactly one whole value. The model often includes punctuation, or cuts a value short."""
    value = text[span.start : span.end]
    start = span.end - len(value.lstrip(_PUNCTUATION.replace("(", "")))
    end = span.start + len(value.rstrip(_PUNCTUATION))
    if start >= end:
        return span._replace(end=span.start)
    sides = text[max(start - 200, 0) : start][::-1], text[end : end + 200]
    before, after = (_ENDS_A_VALUE.split(each, 1)[0].rstrip(".-") for each in sides)
    return span._replace(start=start - len(before), end=end + len(after))


def _is_excused(span: Span, text: str, settings: ScannerSettings) -> bool:
    value = text[span.start : span.end]
    spellings = (value, decoded(value))
    if span.score < settings.min_score or any(
        _allows(each, span, spellings) for each in (*_ALLOWED, *settings.allowlist)
    ):
        return True
    if span.label not in (Label.SECRET, Label.ACCOUNT_NUMBER):
        return bool(_INVENTED.search(spellings[1]))
    is_named = _NAMES_A_SECRET.search(text, max(span.start - 30, 0), span.end)
    return not (span.by_rule or is_named) and bool(_DIGEST.search(text, max(span.start - 7, 0), span.end))


def _is_doubtful(span: Span, text: str) -> bool:
    """Return whether a span is too likely to be harmless to be worth a question by itself."""
    if span.by_rule:
        return False
    if span.label in (Label.DATE, Label.URL):
        return _needs_a_person(span, text)
    found = candidate_at(span, text)
    return is_stand_in(found) or is_machine_value(found) or is_impersonal(found)


def _needs_a_person(span: Span, text: str) -> bool:
    """Return whether a span is a date or a link, which is private only as somebody's."""
    if span.by_rule or span.label not in (Label.DATE, Label.URL):
        return False
    return not _holds_an_email(text[span.start : span.end])


def _allows(entry: Allowed, span: Span, spellings: Sequence[str]) -> bool:
    shapes = {
        AllowKind.EXACT: f"(?-i:{re.escape(entry.pattern)})",
        AllowKind.PREFIX: f"{re.escape(entry.pattern)}.*",
        AllowKind.SUFFIX: f".*{re.escape(entry.pattern)}",
        AllowKind.CONTAINS: f".*{re.escape(entry.pattern)}.*",
        AllowKind.EMAIL_DOMAIN: f"[^@]*@{re.escape(entry.pattern.lstrip('@'))}",
        AllowKind.SNAKE_CASE: r"(?-i:[a-z][a-z0-9]*(?:_[a-z0-9]+)+)",
        AllowKind.UUID: _UUID,
    }
    return entry.label in (None, span.label) and any(
        re.fullmatch(shapes[entry.kind], each, re.I | re.S) for each in spellings
    )


def _holds_an_email(url: str) -> bool:
    # A domain ends in letters, which tells an address from a package's `name@v1.2`.
    return bool(re.search(r"[=/][\w.+-]{1,64}@(?:[\w-]{1,63}\.){1,6}[^\W\d]{2}", decoded(url).rpartition("//")[2]))


def _apart(spans: Iterable[Span]) -> list[Span]:
    """Merge overlapping spans. Where a rule's span overlaps the model's, the rule's label wins."""
    apart: list[Span] = []
    for span in sorted(spans):
        if apart and span.start < (last := apart[-1]).end:
            named = span if span.by_rule and not last.by_rule else last
            apart[-1] = named._replace(start=last.start, end=max(last.end, span.end))
        else:
            apart.append(span)
    return apart
