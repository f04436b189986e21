"""Compile users' globs into regexes that can be matched with a timeout."""

import contextlib
import os
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import regex

_LONGEST_MATCH_S = 0.05


def alternatives(globs: str) -> list[str]:
    """Split globs that are joined with `|`, expanding `~` and dropping a leading `./` in each."""
    return [os.path.expanduser(each.strip()).removeprefix("./") for each in globs.split("|") if each.strip()]


@lru_cache(maxsize=4096)
def compiled_glob(globs: str) -> "regex.Pattern[str]":
    """Compile one or more globs, joined with `|`, into a regex.

    A glob that names a folder also matches what is in it. Raises ValueError if a glob is not valid.
    """
    import regex
    from wcmatch import glob

    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.MATCHBASE | glob.BRACE | glob.IGNORECASE
    forms = [form for each in alternatives(globs) for form in (each.rstrip("/"), f"{each.rstrip('/')}/**")]
    forms = [form for form in forms if not form.endswith(("*/**", "?/**"))]
    try:
        return regex.compile("|".join(glob.translate(forms, flags=flags)[0]) or "(?!)")
    except Exception as error:  # wcmatch's limit on braces raises a plain one
        raise ValueError(f"the glob is not valid: {error}") from error


def matches_any(globs: Iterable[str], name: str) -> bool:
    """Return whether any of the globs matches `name`. A glob that is not valid, or that times out, matches nothing."""
    for each in globs:
        with contextlib.suppress(ValueError, TimeoutError):
            if compiled_glob(each).match(name, timeout=_LONGEST_MATCH_S):
                return True
    return False
