"""Users' globs, as regexes that can search with a timeout."""

import os
from functools import lru_cache
from typing import TYPE_CHECKING

from wcmatch import glob

if TYPE_CHECKING:
    import regex

_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.MATCHBASE | glob.BRACE | glob.IGNORECASE


def alternatives(globs: str) -> list[str]:
    """Several may be joined with `|`."""
    return [os.path.expanduser(each.strip()).removeprefix("./") for each in globs.split("|") if each.strip()]


@lru_cache(maxsize=4096)
def compiled_glob(globs: str) -> "regex.Pattern[str]":
    """Raises ValueError. A glob that names a folder covers what is in it."""
    import regex

    forms = [form for each in alternatives(globs) for form in (each.rstrip("/"), f"{each.rstrip('/')}/**")]
    forms = [form for form in forms if not form.endswith(("*/**", "?/**"))]
    try:
        return regex.compile("|".join(glob.translate(forms, flags=_FLAGS)[0]) or "(?!)")
    except Exception as error:  # wcmatch's limit on braces raises a plain one
        raise ValueError(f"the glob is not valid: {error}") from error
