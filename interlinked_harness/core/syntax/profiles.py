"""The supported languages, and how to classify a file by its name."""

import re
from functools import lru_cache

from msgspec import Struct

from interlinked_harness.core.lazy_regex import lazy_regex

TS = (".ts", ".tsx", ".mts", ".cts")
JS = (".js", ".jsx", ".mjs", ".cjs")
JSX = (".tsx", ".jsx", ".js")
PYTHON = (".py", ".pyi")
C_CPP = (".c", ".cpp", ".cc", ".cxx", ".h", ".hpp", ".hxx")
CUDA = (".cu", ".cuh")


class Profile(Struct, frozen=True):
    id: str
    file_types: tuple[str, ...]
    root_markers: tuple[str, ...]
    grammar: str | None = None


_BUILD_FILES = ("CMakeLists.txt", "Makefile", "meson.build", "configure.ac")
_PYTHON_ROOTS = ("pyproject.toml", "pytest.ini", "setup.py", "setup.cfg", "requirements.txt", "Pipfile")

PROFILES = (
    Profile("typescript", (*TS, *JS), ("tsconfig.json", "package.json"), "tsx"),
    Profile("python", PYTHON, _PYTHON_ROOTS, "python"),
    Profile("rust", (".rs",), ("Cargo.toml",), "rust"),
    Profile("go", (".go",), ("go.mod",), "go"),
    Profile("c_cpp", C_CPP, _BUILD_FILES, "cpp"),
    Profile("java", (".java",), ("pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle"), "java"),
    Profile("swift", (".swift",), ("Package.swift",), "swift"),
    Profile("cuda", CUDA, _BUILD_FILES, "cuda"),
    Profile("opencl", (".cl",), _BUILD_FILES, "c"),
    Profile("metal", (".metal",), ("Package.swift", *_BUILD_FILES), "cpp"),
    Profile("hlsl", (".hlsl",), _BUILD_FILES, "cpp"),
    Profile("wgsl", (".wgsl",), ("Cargo.toml", "package.json")),
)
SOURCE = tuple(ending for profile in PROFILES for ending in profile.file_types)

_BY_ENDING = {ending: profile for profile in PROFILES for ending in profile.file_types}
_OWN_GRAMMARS = {".ts": "typescript", ".mts": "typescript", ".cts": "typescript", ".c": "c"}
_TEST = lazy_regex(
    r"(?i:(?:^|/)(?:__)?(?:tests?|testing|specs?|e2e|testdata|fixtures|mocks)(?:__)?/|[._-](?:tests?|spec|test-d|cy|stories)\.\w+$"
    r"|(?:^|/)(?:test_[^/]*|conftest|tests?)\.\w+$)|[a-z]Tests?(?:/|\.(?:java|swift)$)"
)
_RUNNABLE_TEST = lazy_regex(
    r"(?:[.-](?:test|spec)\.[cm]?[jt]sx?|/test_[^/]*\.py|_test\.(?:py|go)|/tests\.(?:py|rs)|/tests/[^/]*\.rs"
    r"|/(?:__tests__|test)/[^/]*\.[cm]?[jt]sx?)$",
    re.I,
)
_TEST_FOLDERS = frozenset(("__tests__", "test", "tests", "spec", "unit", "integration", "src", "lib"))
_NOT_WRITTEN_HERE = lazy_regex(
    r"(?:^|/)(?:dist|build|out|_?vendor(?:ed)?|third_party|target|(?:__)?generated(?:__)?|\.(?:next|nuxt|astro|svelte-kit))/"
    r"|[._](?:generated|gen|min|bundle|pb|pb2)\.\w+$",
    re.I,
)


def has_type(path: str, file_types: tuple[str, ...]) -> bool:
    """Return whether a file's name matches any of `file_types`, ignoring case.

    Each type is an extension, a whole name or a prefix such as `.env.*`. The empty string matches every file.
    """
    names, starts, endings = _sorted_types(file_types)
    name = path.rpartition("/")[2].lower()
    return name in names or name.startswith(starts) or name.endswith(endings)


@lru_cache(maxsize=512)
def _sorted_types(file_types: tuple[str, ...]) -> tuple[set[str], tuple[str, ...], tuple[str, ...]]:
    kinds = {kind.lower() for kind in file_types}
    starts = tuple(kind.removesuffix("*") for kind in kinds if not kind or kind.endswith("*"))
    return kinds, starts, tuple(f".{kind.lstrip('*.')}" for kind in kinds)


def profile_of(path: str) -> Profile | None:
    return _BY_ENDING.get(_ending(path))


def grammar_of(path: str) -> str | None:
    profile = profile_of(path)
    return _OWN_GRAMMARS.get(_ending(path), profile.grammar) if profile else None


def is_test(name: str) -> bool:
    """Return whether a file is test code, fixtures and helpers included. `name` is relative to the project's root."""
    return _TEST.search(name) is not None


def is_runnable_test(path: str) -> bool:
    """Return whether a test runner would collect this file, as opposed to a fixture or a helper."""
    return _RUNNABLE_TEST.search(path) is not None


def without_test_folders(name: str) -> list[str]:
    """Return a path's folders without those such as `src` and `tests`, for matching a test to its source file.

    The result is the same for src/a/b.ts, src/a/__tests__/b.test.ts and tests/unit/a/b.test.ts.
    """
    return [folder for folder in name.lower().split("/")[:-1] if folder not in _TEST_FOLDERS]


def is_generated_or_vendored(name: str) -> bool:
    return _NOT_WRITTEN_HERE.search(name) is not None


def _ending(path: str) -> str:
    return "." + path.rpartition(".")[2].lower()
