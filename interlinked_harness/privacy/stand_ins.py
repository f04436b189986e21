"""Recognise the values that programmers make up for tests, templates and documentation."""

import re
from itertools import pairwise

from interlinked_harness.core.config.scanner import Label
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.privacy.context import Candidate, vocabulary, words_in
from interlinked_harness.privacy.rules import EXAMPLE_NUMBERS

_MADE_UP = vocabulary(
    """test testing tester example sample demo dummy fake mock stub placeholder foo bar baz qux lorem ipsum your my
    some someone somebody another other new old valid invalid wrong bad existing first last name firstname lastname
    user username customer client person recipient sender admin guest anonymous unknown nobody"""
)
_STOCK_NAMES = vocabulary(
    """alice bob carol charlie dave eve mallory john jane joe doe smith jones bloggs max erika mustermann musterfrau
    bot ci ada lovelace grace hopper alan turing"""
)
_STOCK_DOMAINS = vocabulary(
    """test testing example sample demo dummy fake foo bar baz acme contoso company mycompany yourcompany domain
    mydomain yourdomain myapp mysite yoursite somewhere"""
)
# A password that is made of these alone was not chosen to be hard to guess.
_STOCK_PASSWORD_WORDS = _MADE_UP | vocabulary(
    """password passwd pass pwd pw secret token key api access refresh auth jwt session super very top not real so in
    for only the is this here me change changeme changeit replace insecure secure strong weak correct expired dev
    development local default production root db app postgres mysql redis mongo rabbit minio hunter qwerty letmein
    abc def xyz yes no true false null none ci sk pk whsec xoxb ghp"""
)
_RUN_TOGETHER = lazy_regex(lambda: "(?:{}){{2,3}}".format("|".join(sorted(_STOCK_PASSWORD_WORDS))))
_RESPELLED = lazy_regex(r"p[a@4][s5$]{2}w[o0]rd|s[e3]cr[e3]t", re.I)
_STOCK_DIGITS = lazy_regex(r"\d|0?123(?:4(?:5(?:6(?:7(?:8(?:90?)?)?)?)?)?)?|456|789")
_FILLER = lazy_regex(r"x{5}|\*{4}|(?:^|[_-])(?:your|dummy|fake|mock|placeholder)[_-]|replace[_-]?me|redacted", re.I)
_LOGIN_IN_A_URL = lazy_regex(
    r"[a-z0-9+]{1,24}://[^\s/:@]{0,64}:(?P<password>[^\s/@]{1,64})@[\w.:-]{1,99}(?:/[a-z_]{0,20}\d?)?"
)
_START_OF_A_TOKEN = lazy_regex(r"(?:eyJ|[a-z]{2,5}[_-])[\w-]{0,12}")
_PRODUCTION = lazy_regex(r"(?<![a-z])(?:prod|production|live)(?![a-z])", re.I)
_FICTIONAL_PHONE = lazy_regex(r"1?(?:555555\d{4}|\d{0,3}555(?:1234|5555|1212))")
_FICTIONAL_PLACE = lazy_regex(
    r"\b(?:any ?(?:town|city)|muster(?:stra|stadt|weg)\w*|street name)\b"
    r"|\b(?:test|fake|example|sample) (?:st|street|city)\b"
    r"|^(?:123|456|789) (?:main|elm|oak|pine) \w+$",
    re.I,
)
_HINT_IN_A_FORM = lazy_regex(r"(?:placeholder|hint|help)(?:_?text)?[\"']?\s?[=:][\s{(]{0,3}[\"'][^\"']{0,30}$", re.I)
_LONGEST_STOCK_WORD = 30


def is_stand_in(found: Candidate) -> bool:
    if _HINT_IN_A_FORM.search(found.before):
        return True
    if found.label is Label.SECRET:
        return _is_stock_secret(found)
    if found.label in (Label.ACCOUNT_NUMBER, Label.PHONE):
        return _is_stock_number(found)
    if "@" in found.value:
        return _is_stock_email(found.value)
    if found.label is Label.ADDRESS:
        return bool(_FICTIONAL_PLACE.search(found.value)) or _is_a_run(found.value)
    return found.label is Label.PERSON and _is_stock_name(found.value)


def _is_stock_name(name: str) -> bool:
    words = words_in(name)
    return bool(words) and all(each in _MADE_UP or each in _STOCK_NAMES for each in words)


def _is_stock_email(email: str) -> bool:
    mailbox, _, domain = email.lower().rpartition("@")
    site = domain.rpartition(".")[0]
    if site in _STOCK_DOMAINS or len(site) == 1:
        # Somebody owns each of these domains, so the mailbox has to look made up as well.
        return len(mailbox) == 1 or _is_stock_name(mailbox) or site in ("test", "example", "yourdomain")
    return bool(re.fullmatch(r"(?:test|dummy|fake|example|user|foo)(?:[._-]?user)?\d?", mailbox))


def _is_stock_number(found: Candidate) -> bool:
    bare = re.sub(r"[\W_]", "", found.value)
    if found.label is Label.PHONE and _FICTIONAL_PHONE.fullmatch(bare):
        return True
    if found.label is Label.ACCOUNT_NUMBER and len(bare) <= 4 and "**" in found.before[-4:]:  # already masked
        return True
    # Real numbers can hold a short run by chance, so a published example has to be matched from its start.
    return bool(EXAMPLE_NUMBERS.match(bare.removeprefix("0x"))) or _is_a_run(bare)


def _is_a_run(value: str) -> bool:
    """Return whether nearly every character repeats the one before it, or counts on from it."""
    steps = [ord(second) - ord(first) in (0, 1) for first, second in pairwise(value)]
    return len(steps) >= 4 and sum(steps) >= 0.75 * len(steps)


def _is_stock_secret(found: Candidate) -> bool:
    if found.after.startswith(("...", "…")) and _START_OF_A_TOKEN.fullmatch(found.value):
        return True
    passwords = [each for each in _passwords_in(found) if not _FILLER.search(each)]
    if passwords and _PRODUCTION.search(f"{found.before} {found.after}"):  # a weak password there is still a real one
        return False
    return all(_is_stock_password(each) for each in passwords)


def _passwords_in(found: Candidate) -> list[str]:
    """Return the words of a flagged secret. The model flags any part of a URL, of which only the password matters."""
    start, end = len(found.before), len(found.before) + len(found.value)
    for login in _LOGIN_IN_A_URL.finditer(found.before + found.value + found.after):
        if login.start() <= start and end <= login.end():
            return [login["password"]]
    return found.value.split()


def _is_stock_password(password: str) -> bool:
    if _is_a_run(password) or re.fullmatch(r"\$\{\w+\}|\$[A-Z_]+|<[\w-]+>", password):
        return True
    password = _RESPELLED.sub("_secret_", password)
    if not all(_STOCK_DIGITS.fullmatch(each) for each in re.findall(r"\d+", password)):
        return False
    words = words_in(password)
    return bool(words) and all(_is_stock_word(each) for each in words)


def _is_stock_word(word: str) -> bool:
    return word in _STOCK_PASSWORD_WORDS or (len(word) < _LONGEST_STOCK_WORD and bool(_RUN_TOGETHER.fullmatch(word)))
