"""Recognise names, mailboxes and places that give away nothing about a person."""

import re

from interlinked_harness.core.config.scanner import Label
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.privacy.context import Candidate, vocabulary, words_in

_ROLES = vocabulary(
    """admin administrator root postmaster webmaster hostmaster abuse security privacy legal support help helpdesk info
    hello contact sales billing press marketing jobs careers team dev devops ops oncall alerts notifications newsletter
    feedback bugs ci build deploy release bot system service mailer daemon no not do reply noreply donotreply"""
)
_SERVICE_DOMAIN = lazy_regex(r"(?:\.gserviceaccount\.com|\.noreply\.github\.com|\.amazonaws\.com|\.service)$")
# Whoever signs a commit, a licence or a package has published their name with it.
_CREDIT = lazy_regex(
    r"^[\s#/*;\"'-]{0,12}(?:(?:Author|Commit|Maintainer)s?:|@author\b|__(?:author|maintainer)__ ?=|author ?= ?"
    r"|author\": (?=\"[^\"<]{0,60}<[^\">]{1,80}>)|(?i:copyright:? (?:\(c\)|©|\d{4})))"
    r"|^[\s#/*;-]{0,12}(?:(?:Written|Contributed) by\b|(?:\([Cc]\)|©) (?:Copyright )?\d{4})"
    r"|(?i:\b(?:signed-off|co-authored|reviewed|acked|tested)-by:)"
    r"|SPDX-FileCopyrightText:|\b(?:MIT|BSD|ISC) License\b|\bmaintainer=|^(?:authors|maintainers) = \["
    r"|^\s{0,12}(?:#|//|/?\*).{0,20}(?i:\b(?:written|contributed|ported|adapted|based on)\b.{0,40}? by\b)"
    r"|^\^?[0-9a-f]{7,40} \((?=[^()]{1,60} \d{4}-\d\d-\d\d )"  # a line of `git blame`
)
_CREDIT_REACH = 70
_PERSONAL_MATTER = lazy_regex(
    r"(?<![a-z])(?:mrs?|ms|miss|dr|herr|frau|mme|sra?|dear|he|she|his|her|him|born|dob|birth\w*|lives|home|address"
    r"|patient|customer|employee|tenant|student|candidate|salary|fired|sick|pregnant|diagnos\w*"
    r"|(?:last|family|sur)[ _-]?name|first,last)(?![a-z])",
    re.I,
)
_CODE = lazy_regex(
    r"\w[(\[]|\b0x[0-9a-fA-F]"
    r"|^(?:git|gh|np[mx]|pnpm|yarn|bunx?|docker|kubectl|cargo|pip|uvx?|make) [a-z]"
)
_IDENTIFIER = lazy_regex(
    r"_\w{1,60}|[a-z]{3,20}(?:[A-Z][a-z]{1,20}){2,8}"
    r"|[\w./-]{1,120}\.(?:py|[jt]sx?|go|rs|rb|java|kt|swift|c|h|cpp|cs|php|sh|toml|ya?ml)"
)
_TYPES = vocabulary("str string int number bool boolean text varchar none null")
_NEXT_TO_A_NAME = lazy_regex(r"^[\"']?[,;|\t ]{1,3}[\"']?[A-Z][a-z]")
_NAMES_A_THING = lazy_regex(
    r"(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific)/[\w/-]{1,40}"  # a time zone
    r"|(?:com|org|net|io)(?:\.\w{1,40}){2,9}"  # a package
    r"|[a-z]{2}-[A-Z]{2}-\w{1,40}"  # a voice
    r"|Message-I[Dd]: <[^\s>]{1,120}"
)
# The captions of an address form, in the languages that programs are most often translated into.
_CAPTIONS = vocabulary(
    """street address line number house and city town state postal post code zip country billing shipping straße
    strasse und hausnummer adresse postleitzahl ort stadt rue et numéro de livraison ville calle y número dirección
    código ciudad via e numero civico indirizzo rua endereço straat en huisnummer"""
)
_COORDINATES = lazy_regex(r"\(?-?\d{1,3}\.\d{1,4}(?:, ?-?\d{1,3}\.\d{1,4})?")
_HANDLE = lazy_regex(r"@[\w/-]{1,60}")


def is_impersonal(found: Candidate) -> bool:
    if found.label not in (Label.PERSON, Label.EMAIL, Label.ADDRESS):
        return False
    if _is_code(found.value) or _is_part_of_a_things_name(found):
        return True
    if found.label is Label.ADDRESS:
        return _is_vague_place(found)
    if _is_credit(found) or _HANDLE.fullmatch(found.value):
        return True
    if "@" in found.value:
        return _is_shared_mailbox(found.value)
    return found.label is Label.PERSON and _is_lone_name(found)


def _is_code(value: str) -> bool:
    # The model sometimes starts a real name too early, so code that holds a string or a full name does not count.
    if re.search(r"[\"'@]|[a-z] [A-Z][a-z]", value):
        return False
    return value.lower() in _TYPES or bool(_CODE.search(value) or _IDENTIFIER.fullmatch(value))


def _is_part_of_a_things_name(found: Candidate) -> bool:
    start, end = len(found.before), len(found.before) + len(found.value)
    names = _NAMES_A_THING.finditer(found.before + found.value + found.after)
    return any(each.start() <= start and end <= each.end() for each in names)


def _is_credit(found: Candidate) -> bool:
    credit = _CREDIT.search(found.before + found.value + found.after)
    return credit is not None and credit.start() <= len(found.before) < credit.end() + _CREDIT_REACH


def _is_shared_mailbox(email: str) -> bool:
    words = words_in(email.rpartition("@")[0])
    return bool(_SERVICE_DOMAIN.search(email)) or (bool(words) and _ROLES.issuperset(words))


def _is_lone_name(found: Candidate) -> bool:
    """Return whether this is a first name or a login by itself, with nothing personal said near it."""
    # Scripts that put no space between names have a whole name in one word, so only Latin letters count.
    if not re.fullmatch(r"[A-ZÀ-Þ]?[a-zß-ÿ]+", found.value) or _NEXT_TO_A_NAME.match(found.after):
        return False
    return not _PERSONAL_MATTER.search(f"{found.above} {found.after}")


def _is_vague_place(found: Candidate) -> bool:
    """Return whether this is a form's caption, or else a town, a point on a map or a stray word that is nobody's."""
    words = words_in(found.value)
    if words and _CAPTIONS.issuperset(words) and not re.search(r"\d\d", found.value):
        return True
    if _PERSONAL_MATTER.search(found.before) or not found.value.isascii():
        return False
    if _COORDINATES.fullmatch(found.value):
        return True
    if re.fullmatch(r"[a-z0-9.-]+", found.value):
        return not re.fullmatch(r"-?\d+\.\d{5,}", found.value)  # precise enough to come from somebody's device
    return bool(re.fullmatch(r"[A-Za-z]+(?: [A-Za-z]+)?", found.value))
