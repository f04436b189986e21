"""Classify a file by its name alone. This imports no parser, because advice uses it before a call."""

import os

from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.profiles import JS, PYTHON, TS, is_generated_or_vendored, is_test

COMPONENTS = (".vue", ".svelte", ".astro")
WITH_NAMES = (*PYTHON, *TS, *JS)  # the graph knows which names these export and use
CODE = (*WITH_NAMES, *COMPONENTS, ".go", ".rs")
FILE_TYPES = {
    "javascript": (*TS, *JS, *COMPONENTS),
    "python": PYTHON,
    "go": (".go",),
    "rust": (".rs",),
    "documents": (".md", ".mdx", ".rst"),
}

_LANGUAGE_BY_ENDING = {ending[1:]: language for language, endings in FILE_TYPES.items() for ending in endings}
_STANDS_FOR_ITS_FOLDER = ("index", "__init__", "mod")
_TEST_AFFIXES = lazy_regex(r"^test_|_tests?$")
_SELDOM_TESTED = lazy_regex(
    r"(?:^|/)(?:(?:scripts?|docs?|examples?|migrations|bench\w*|bin)/|(?:__\w+__|setup|index|types)\.)|\.(?:config\.|d\.|pyi$)"
)


def language_name_of(path: str) -> str:
    """Return the name of a file's language, or "" if the graph does not support it."""
    return _LANGUAGE_BY_ENDING.get(path.rpartition(".")[2].lower(), "")


def probe_of(path: str) -> str:
    """Return the key under which a lookup of `path` is recorded.

    All the files that one import could resolve to have the same key, and so do some unrelated ones.
    """
    folder, _, name = path.rpartition("/")
    stem = name.partition(".")[0]
    return f"{folder.rpartition('/')[2]}/{stem}" if stem in _STANDS_FOR_ITS_FOLDER else stem


def subject_of(path: str) -> str:
    """Return the name that a source file and its tests have in common.

    It is `cart` for cart.ts, cart/index.ts, cart.test.ts, test_cart.py and cart_test.go.
    """
    return _TEST_AFFIXES.sub("", probe_of(path).partition("/")[0] or os.path.basename(path)).lstrip("_").lower()


def wants_tests(name: str) -> bool:
    """Return whether a file is of a kind that should have tests. `name` is relative to the project's root."""
    return not (is_test(name) or is_generated_or_vendored(name) or _SELDOM_TESTED.search(name))
