"""Recognise the ids, digests and constants of software, which the model takes for secrets and account numbers."""

import re

from interlinked_harness.core.config.scanner import Label
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.privacy.context import Candidate, vocabulary, words_in

_NAMES_SOMETHING_PRIVATE = lazy_regex(
    r"key|token|secret|pass|pwd|bearer|auth(?!or\b)|credential|session|cookie|login|sign|private|recovery|backup code"
    r"|account|acct|routing|iban|card|bank|wire|ssn|social|tax|insur|policy|licen[cs]e|national|citizen|patient|member"
    r"|medical|employee|student|customer|phone|mobile|(?<![a-z])(?:pw|pin|otp|sid|tel|mrn)(?![a-z])|\s-[pa] ?['\"]?$",
    re.I,
)
_THINGS = vocabulary(
    """trace span request req correlation run job build task event message msg order invoice ticket issue comment
    commit revision rev version release deployment container image pod node instance machine volume zone namespace
    stream channel product price sku barcode isbn ean upc object pid port ts time timestamp epoch created updated
    modified expires size length bytes count offset cursor duration ms ns seed prime modulus magic mask max min
    hash checksum digest etag integrity fingerprint sha md crc xid uid gid inode rows total limit hex"""
)
_SUFFIXES = vocabulary("id ids no number uuid at")
_SHAPES = lazy_regex(
    r"0x[0-9a-fA-F]{1,16}"  # a constant or a pointer; longer ones may be wallets and their keys
    r"|(?:[a-z][a-z0-9]{0,30}-){1,6}[0-9a-f]{8,17}(?:-[a-z0-9]{5})?"  # a pod, a cloud resource or a build's file
    r"|(?:req|evt|msg|run|job|dpl|price|prod|plan|sub|ch|pi|txn|call|toolu|chatcmpl)[_-][A-Za-z0-9]{8,32}"
    r"|(?:CVE|GHSA|CWE|RUSTSEC|PYSEC)-[\w-]{2,20}|G-[A-Z0-9]{10}"
    r"|[0-7][0-9A-HJKMNP-TV-Z]{25}"  # a ULID
)
_SHORT_DIGEST = lazy_regex(r"(?=\d*[a-f])(?:[0-9a-f]{7,14}|[0-9a-f]{24})")
_TIME = lazy_regex(
    r"20\d\d-\d\d-\d\d[T ]\d\d:[\d:.+Z-]{2,20}"
    r"|1[5-9]\d{8}(?:\d{3}){1,3}"  # since 1970, in milliseconds or finer
    r"|20[12]\d(?:0[1-9]|1[0-2])[0-3]\d[_-]?[0-2]\d[0-5]\d[0-5]\d"
)
_AFTER_AN_ALGORITHM = lazy_regex(r"\b(?:h1|sha\d{1,3}|md5)[:=-]$", re.I)
_TICKET = lazy_regex(r"[A-Z]{2,10}-\d{1,5}")
_NAME = lazy_regex(r"(?P<name>[A-Za-z][\w-]*)(?P<joint>[\s\"'=:#(\[]{1,6})$")
# After an operator or a number's type, in a list of numbers, or in a tool's columns of them.
_IN_ARITHMETIC = lazy_regex(
    r"(?:\s(?:[*/%^&+<>-]|[<>=!]=|<<|>>)|\b(?:[iu](?:32|64|128|size)|u?int\d{0,2}|long)\b[\w ]{0,30}[={(]|\breturn"
    r"|\d, |\d{3} )\s{0,8}-?$"
)
_COLUMNS = lazy_regex(r"\d{7,20}(?: {1,9}\d{7,20}){1,9}")
_ESCAPES = lazy_regex(r"\\(?:x[0-9a-f]{2}|u[0-9a-f]{4})", re.I)
_NAME_REACH = 40


def is_machine_value(found: Candidate) -> bool:
    """Return whether a value's shape or name shows that it belongs to a thing, and nothing calls it private."""
    if found.label not in (Label.SECRET, Label.ACCOUNT_NUMBER, Label.PHONE):
        return False
    if _AFTER_AN_ALGORITHM.search(found.before):
        return True
    if _NAMES_SOMETHING_PRIVATE.search(found.before[-_NAME_REACH:]):
        return False
    if _is_named_for_a_thing(found):
        return True
    # A value in a table or a block has its name on a line above.
    if found.label is Label.PHONE or _NAMES_SOMETHING_PRIVATE.search(found.above):
        return False
    if found.value.isdigit() and _IN_ARITHMETIC.search(found.before[-_NAME_REACH:]):
        return True
    if found.label is Label.ACCOUNT_NUMBER and _fits_no_account(found):
        return True
    if _TICKET.fullmatch(found.value):
        return not _NAMES_SOMETHING_PRIVATE.search(found.value)
    return any(each.fullmatch(found.value) for each in (_SHAPES, _SHORT_DIGEST, _TIME, _COLUMNS))


def _fits_no_account(found: Candidate) -> bool:
    """Return whether this is as short as a process id, a 64-bit argument of a call, or a string of escapes."""
    if found.value.isdigit():
        return len(found.value) < 6 or (len(found.value) > 18 and found.before.endswith("("))
    return bool(_ESCAPES.search(found.value))


def _is_named_for_a_thing(found: Candidate) -> bool:
    named = _NAME.search(found.before[-_NAME_REACH:])
    if not named:
        return False
    is_assigned = "=" in named["joint"] or ":" in named["joint"]
    if found.label is Label.PHONE and not (is_assigned and found.value.isdigit()):
        return False
    if named["name"] == "id":  # in capitals or in prose, it may be an identity card
        return is_assigned
    words = words_in(named["name"])
    if len(words) > 1 and words[-1] in _SUFFIXES:
        words.pop()
    return words[-1] in _THINGS
