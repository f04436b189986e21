"""Model ripgrep's `--type` filter.

Its table of types grows with each release, so only file names that we are sure of get an answer.
"""

from interlinked_harness.search.trigrams import PassThrough

ENDINGS = {
    "c": "c h",
    "cpp": "h cc cpp cxx hh hpp",
    "cs": "cs",
    "css": "css scss",
    "go": "go",
    "html": "html htm",
    "java": "java properties",
    "js": "js jsx mjs cjs vue",
    "json": "json",
    "kotlin": "kt kts",
    "markdown": "md mdx",
    "md": "md mdx",
    "php": "php",
    "py": "py pyi",
    "python": "py pyi",
    "ruby": "rb",
    "rust": "rs",
    "sh": "sh bash",
    "sql": "sql",
    "swift": "swift",
    "toml": "toml",
    "ts": "ts tsx mts cts",
    "typescript": "ts tsx mts cts",
    "yaml": "yaml yml",
}
_OF_NO_TYPE_ABOVE = "txt rst xml svg csv S dts dtsi pl proto ini cfg conf log png Makefile Kconfig Kbuild Dockerfile"
KNOWN = frozenset(" ".join((*ENDINGS.values(), _OF_NO_TYPE_ABOVE)).split())


def is_of_type(name: str, types: list[str]) -> bool:
    """Return whether a file has one of these ripgrep types. Raises PassThrough if we cannot be sure."""
    _, dot, ending = name.rpartition(".")
    # An entry such as `Makefile` is known only as a whole name, and any other only after a dot.
    is_a_whole_name = len(ending) > 1 and ending[0].isupper()
    if ending not in KNOWN or bool(dot) == is_a_whole_name or set(types) - ENDINGS.keys():
        raise PassThrough("a file's type is not known")
    return any(ending in ENDINGS[each].split() for each in types)
