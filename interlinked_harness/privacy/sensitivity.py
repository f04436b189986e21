"""Decide whether what an agent has read is sensitive enough to block its network access.

That takes stronger evidence than a finding does.
"""

import re
from collections.abc import Sequence

from interlinked_harness.core.config.scanner import Label
from interlinked_harness.core.config.sensitivity import Level
from interlinked_harness.privacy.spans import Span

_CREDIT = re.compile(
    r"(?<![a-z])(?:(?:author|maintainer|contributor|committer|reviewer)s?|credits|thanks)(?![a-z])|copyright|\(c\)|©"
    r"|\b(?:written|created|modified|ported|developed|reported|off|tested|acked|reviewed|based)[ -](?:by|on)\b",
    re.I,
)
_COMMENT = re.compile(r"\s*(?:\S+:\d+:\s*)?(?:#|//|/\*|(?<=\s)\*|--|;|<!--|\.\\\")")
_LIST_OF_CREDITS = re.compile(
    r"(?:.*/|cat )?(?:AUTHORS|CONTRIBUTORS|MAINTAINERS|CREDITS|CODEOWNERS|CHANGE(?:S|LOG)|\.mailmap)[\w.]*"
    r"|git (?:short)?log[^;&\n]*"
)
_CREDIT_REACH = 300  # in characters, since a list of names may follow its heading
_NAMES_A_SECRET = re.compile(r"key|token|secret|passw|pwd|bearer|credential", re.I)
_NAMES_AN_ACCOUNT = re.compile(r"account|routing|iban|card|ssn|social|passport|record|tax|insurance|konto", re.I)
_LOOKS_CHOSEN = re.compile(r"(?=.*\d)(?=.*[A-Za-z])(?!.*(?:test|dummy|fake|sample|example|123))\S{8,}", re.I)
_RECORD_REACH = 200
_FEWEST_IN_A_LIST = 3


def level_of(source: str, text: str, spans: Sequence[Span]) -> Level:
    if any(_is_credential(each, text) for each in spans):
        return Level.HIGHLY_CONFIDENTIAL
    people = [] if _LIST_OF_CREDITS.fullmatch(source) else [each for each in spans if not _is_credit(each, text)]
    contacts = [each for each in people if each.label in (Label.EMAIL, Label.PHONE, Label.ADDRESS)]
    if len({text[each.start : each.end].lower() for each in contacts}) >= _FEWEST_IN_A_LIST:
        return Level.CONFIDENTIAL
    names = [each for each in people if each.label is Label.PERSON]
    is_a_record = any(abs(name.start - each.start) < _RECORD_REACH for each in contacts[:50] for name in names)
    return Level.CONFIDENTIAL if is_a_record else Level.PUBLIC


def _is_credential(span: Span, text: str) -> bool:
    """Return whether a span is a real secret or account number.

    The model's own findings need supporting context, since source code is full of constants that it mistakes for one.
    """
    if span.label not in (Label.SECRET, Label.ACCOUNT_NUMBER) or span.by_rule:
        return span.label in (Label.SECRET, Label.ACCOUNT_NUMBER)
    if span.label is Label.SECRET:
        is_named = _NAMES_A_SECRET.search(text, max(span.start - 30, 0), span.start)
        return bool(is_named and _LOOKS_CHOSEN.fullmatch(text, span.start, min(span.end, span.start + 200)))
    first_line = text[:300].partition("\n")[0]
    table_header = first_line if "," in first_line else ""
    is_named = _NAMES_AN_ACCOUNT.search(f"{table_header} {text[max(span.start - 40, 0) : span.start]}")
    return bool(is_named) and len(re.findall(r"\d", text[span.start : span.end])) >= 6


def _is_credit(span: Span, text: str) -> bool:
    line_start = text.rfind("\n", 0, span.start) + 1
    return bool(_COMMENT.match(text, line_start) or _CREDIT.search(text, max(span.start - _CREDIT_REACH, 0), span.end))
