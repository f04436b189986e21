"""Finds the credentials in a file of settings: the values that are random enough, under names that suggest a secret."""

import re
from collections.abc import Iterator

from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.secrets.detect import is_placeholder, is_stand_in

SHORTEST_CREDENTIAL = 12

_ENV_FILE = lazy_regex(r"(?i)\.env(?:rc)?$|/\.env\.(?!.*(?:example|sample|template|dist|defaults))[^/]*$")
_SETTING = lazy_regex(r"^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=[ \t]*(.*?)[ \t\r]*$", re.M)
# A name and its value, in the syntax of an env file, JSON, YAML, TOML, INI, Terraform or PHP.
_NAMED_VALUE = lazy_regex(
    r"""(?<![\w.-])([\w.-]{1,80}+)(?:["']?[ \t]*+(?:=>|[:=])|(?<=[A-Z])["'],)[ \t]*+"""
    r"""(?:"([^"\n]{1,4096})"|'([^'\n]{1,4096})'"""
    r"""|([^\s"'{\[]\S{0,4096}))"""
)
_SECRET_NAME = lazy_regex(
    r"(?i)pass(?:w(?:or)?d|phrase|$|_)|pwd|secret|token|credential|auth(?:$|_|orization)|key(?:$|_base)|salt$|signature"
)
_PUBLIC_NAME = lazy_regex(
    r"(?i)public|publishable|anon_|(?:_|-|(?<=[a-z]))(?:file|path|url|uri|endpoint|name|header|dir)$"
)
_URL_PASSWORD = lazy_regex(r"://[^\s/:@\"']{0,128}:([^\s/@\"']{12,256})@")
_PLAIN_WORDS = lazy_regex(r"(?:[A-Z]?[a-z]+[-_. ]?)++\d{0,4}|[A-Z_]++|[\d.]++|[~.$].*|.* .* .*")
_PATH_OR_URL = lazy_regex(
    r"\w+://.*|~?(?:/[\w.-]++)++/?|(?:[\w.-]++/)++[\w-]++\.[a-z]{2,4}|\$\{[^}]*+\}.*|\$\([\w-]+ .*"
)
_PASSPHRASE = lazy_regex(r"(?:[A-Za-z]{3,12}-){3,9}[A-Za-z]{3,12}|(?:[a-z]{4} ){3}[a-z]{4}")
_RUN_OF_ONE_KIND = lazy_regex(r"[a-z]+|[A-Z]+|\d+|[^\w./-]+")


def is_env_file(path: str) -> bool:
    return _ENV_FILE.search(path) is not None


def settings_in(text: str) -> dict[str, str]:
    """The names and values in an env file."""
    return {key: value.strip("\"'") for key, value in _SETTING.findall(text.removeprefix("\ufeff"))}


def credentials_in(text: str) -> Iterator[tuple[str, str]]:
    """Each credential with its name. A port, a word such as `postgres`, a path or a placeholder is none."""
    for name, *spellings in _NAMED_VALUE.findall(text):
        value = "".join(spellings).removeprefix("Bearer ")
        if password := _URL_PASSWORD.search(value):
            value = password[1]
        elif not _SECRET_NAME.search(name) or _PUBLIC_NAME.search(name):
            continue
        if len(value) >= SHORTEST_CREDENTIAL and _is_like_a_credential(name, value):
            yield name, value


def looks_random(value: str) -> bool:
    """Return whether a value switches between capitals, small letters, digits and signs more often than words do."""
    return len(_RUN_OF_ONE_KIND.findall(value)) >= 0.38 * len(value) and not value.isalpha() and " " not in value


def _is_like_a_credential(name: str, value: str) -> bool:
    if is_stand_in(value):
        return False
    # A generated key may hold any sign by chance, even those with which a template begins.
    if len(value) >= 32 and looks_random(value[-32:]) and not _PATH_OR_URL.fullmatch(value):
        return True
    if "pass" in name.lower() and _PASSPHRASE.fullmatch(value):
        return not is_placeholder(value)
    return not (_PLAIN_WORDS.fullmatch(value) or _PATH_OR_URL.fullmatch(value) or is_placeholder(value))
