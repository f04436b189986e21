"""Find the citation keys in a LaTeX document."""

import functools
import re
from collections.abc import Iterator

_VERBATIM = "(?:[BLS]?[Vv]erbatim|lstlisting|minted|comment|filecontents)"
_NOT_TYPESET = re.compile(
    rf"""\\begin\s*\{{({_VERBATIM}\*?)\}}
    | \\(?:[Vv]erb\*?|lstinline(?:\[[^]\n]{{0,200}}\])?|mintinline(?:\[[^]\n]{{0,200}}\])?\{{[\w+#-]+\}})
        (?:\{{[^}}\n]{{0,999}}\}}|([^a-zA-Z\s{{])[^\n]{{0,999}}?\2)
    | \\(?:url|href|nolinkurl|path)\s*\{{[^}}\n]{{0,2000}}\}}
    | \\.
    | %[^\n]*""",
    re.X,
)
_COMMAND = re.compile(
    r"\\(?:(?:(?:re)?new|provide)command\*?\s*\{?|[gex]?def\s*|let\s*)\\[A-Za-z@]+"
    r"|\\(?:New|Renew|Provide|Declare)DocumentCommand\s*\{?\\[A-Za-z@]+"
    r"|\\(?:begin\s*\{(?=\w*cquote\}))?([A-Za-z]+)(?:(?<=cquote)\})?\*?|\\.",
    re.S,
)
_CITES = re.compile(r"cite|cquote$", re.I)
# These have "cite" in their names, and no key in their braces.
_SETS_UP = re.compile(
    r"^(?:Declare|At|Execute|new|set|bib|man|mk|make)|^cite(?:style|text|reset|index|tracker|request|setup)"
)
_GROUP = functools.reduce(lambda inner, _: rf"\{{(?:[^{{}}]|{inner})*+\}}", range(5), r"\{[^{}]*+\}")
_SPACE = r"[ \t]*+(?:\n[ \t]*+)?+"  # a blank line ends a command
_OPTIONS = (
    rf"(?:{_SPACE}(?:\[(?:(?!\\cite\[)[^]{{}}]|{_GROUP}){{0,2000}}+\]|\([^()]{{0,500}}+\)|<[^<>]{{0,500}}+>)){{0,4}}+"
)
_ARGUMENT = re.compile(rf"{_OPTIONS}{_SPACE}\{{((?:[^{{}}]|\{{[^{{}}]*+\}})*+)\}}")
_KEY = re.compile(r"[^,\s{}*](?:[^,{}]*[^,\s{}])?")
_NO_KEY = re.compile(r"#\d|\\[A-Za-z]")  # a macro's parameter, or a macro
_HAS_ARGUMENT_FIRST = re.compile(r"volcite|^(?:foreign|hyphen|hybrid)\w*cquote$", re.I)  # a volume, or a language


def cited_in(text: str) -> Iterator[tuple[str, int]]:
    """Yield each cited key, with the offset at which it starts."""
    return cited_by_commands(_typeset(text))


def cited_by_commands(text: str) -> Iterator[tuple[str, int]]:
    for command in _COMMAND.finditer(text):
        name = command[1] or ""
        if not _CITES.search(name) or _SETS_UP.search(name):
            continue
        position, skips_one, is_multiple = command.end(), _HAS_ARGUMENT_FIRST.search(name), name.endswith("cites")
        while True:
            if skips_one and (first := _ARGUMENT.match(text, position)):
                position = first.end()
            if not (argument := _ARGUMENT.match(text, position)):
                break
            keys = _KEY.finditer(text, *argument.span(1))
            yield from ((key[0], key.start()) for key in keys if not _NO_KEY.search(key[0]))
            position = argument.end()
            if not is_multiple:
                break


def _typeset(text: str) -> str:
    """Replace comments and verbatim text with spaces, leaving only what LaTeX would typeset."""
    parts: list[str] = []
    position, unclosed = 0, set[str]()
    while found := _NOT_TYPESET.search(text, position):
        end, is_hidden = found.end(), len(found[0]) > 2 or found[0].startswith("%")
        if found[1] and found[1] not in unclosed:
            closing = text.find(f"\\end{{{found[1]}}}", end)
            unclosed |= {found[1]} if closing < 0 else set()
            end = max(end, closing)
        if found[0].startswith("%") and text.startswith("\n", end):
            end += 1  # a comment takes its line's end with it
        parts += (text[position : found.start()], " " * (end - found.start()) if is_hidden else found[0])
        position = end
    return "".join((*parts, text[position:]))
