"""Finds new comments and casts that silence a linter, a type checker or a coverage tool."""

import difflib
import re
from collections.abc import Iterator, Sequence

from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.profiles import is_generated_or_vendored
from interlinked_harness.report.values import Kind
from interlinked_harness.report.weakening import syntax
from interlinked_harness.report.weakening.edits import Edit, Sign

_IN_A_COMMENT = lazy_regex(
    r"(?:type|pyright|ty|pyrefly): ?ignore(?:\[[^\]]*\])?"
    r"|(?:(?:ruff|flake8): ?)?noqa\b(?:: ?[A-Z]+\d+(?:, ?[A-Z]+\d+)*)?"
    r"|mypy: ?[\w-].*|pyright: ?(?:basic|\w+ ?= ?(?:false|none)).*|pylint: ?(?:disable|skip-file).*|\bnosec\b"
    r"|\bnosemgrep\b"
    r"|pragma: ?no (?:cover|branch)|ruff: ?(?:disable|ignore)\S*"
    r"|@ts-(?:ignore|nocheck|expect-error)|(?:es|ox)lint-disable(?:-next-line|-line)?(?: +[@\w/-]{3,}(?:, *[@\w/-]+)*)?"
    r"|eslint +[@\w/-]+: *\[?[\"']?(?:off|0|warn).*|biome-ignore\S*|deno-lint-ignore\S*|(?:istanbul|c8|v8) ignore \w+"
    r"|\bnolint\b\S*|lint:(?:file-)?ignore|interlinked(?:-ignore|: ?defer)\b.*",
    re.I,
)
_IN_CODE = {
    (".py",): lazy_regex(r"""\bcast\(\s*["']?(?:\w+\.)?Any\b|@(?:\w+\.)?no_type_check"""),
    (".ts", ".tsx", ".mts", ".cts"): lazy_regex(r"\bas (?:any|never|unknown as)\b|(?<![\w>])<any>"),
    (".rs",): lazy_regex(r"#!?\[(?:allow|expect)\(.*?\)\]"),
}
# A type that has given way to the one that fits everything.
_ANY_IN_PLACE = lazy_regex(r"(?::|->) *(?:t\.|typing\.)?(?:Any|any)\b(?![\[(])")
_FOR_THE_NEXT_LINE = lazy_regex(
    r"@ts-(?:ignore|expect)|next-line|biome-ignore|ignore next|lint:ignore|#\[|interlinked|@"
)
_FOR_THE_FILE = lazy_regex(
    r"(?i)nocheck|^(?:ruff|flake8|mypy|pylint):|^pyright: ?(?!ignore)|lint-disable(?!-)|^eslint |#!|file"
)
_LEAST_ALIKE = 0.6
_MOST_COMPARED = 50


def signs(edits: Sequence[Edit]) -> Iterator[Sign]:
    moved = {line.strip() for edit in edits for line in edit.removed.values()}
    for edit in edits:
        if syntax.is_readable(edit.path) and not is_generated_or_vendored(edit.name):
            yield from _signs_in(edit, moved)


def _signs_in(edit: Edit, moved: set[str]) -> Iterator[Sign]:
    lines = (edit.after or "").split("\n")
    earlier = [(_normal(each), line) for line in edit.removed.values() for each, _ in _candidates(edit.path, line)]
    for number, line in edit.added.items():
        for directive in _directives(edit, number, line):
            if line.strip() in moved or _was_there(directive, line, earlier):
                continue
            code = line.replace(directive, "").rstrip("#/* ").strip()
            if _FOR_THE_FILE.search(directive) or (not code.strip("#/* ") and number == 1 and "type:" in directive):
                code = ""
            elif line.lstrip().startswith(("//", "#", "/*", "{/*", "@")) and _FOR_THE_NEXT_LINE.search(directive):
                code = next((each.strip() for each in lines[number:] if each.strip()), code)
            yield Sign(Kind.CHECK_SILENCED, edit.path, number, f"`{directive.strip('*/ ')}` is added", code=code)
        yield from _widened_to_any(edit, number, line)


def _candidates(path: str, line: str) -> Iterator[tuple[str, bool]]:
    """What looks like a suppression in a line, each with whether it has to be in a comment."""
    yield from ((each[0], True) for each in _IN_A_COMMENT.finditer(line[:2000]))
    for endings, pattern in _IN_CODE.items():
        if path.endswith(endings):
            yield from ((each[0], False) for each in pattern.finditer(line[:2000]))


def _directives(edit: Edit, number: int, line: str) -> Iterator[str]:
    for directive, needs_a_comment in _candidates(edit.path, line):
        tree, column = (
            syntax.tree_of(edit.path, edit.after or ""),
            len(line[: line.index(directive)].encode(errors="replace")),
        )
        if tree is None or syntax.is_in(syntax.COMMENTS, tree, number - 1, column) != needs_a_comment:
            continue
        if needs_a_comment or not syntax.is_in(syntax.STRINGS, tree, number - 1, column):
            yield directive


def _was_there(directive: str, line: str, earlier: list[tuple[str, str]]) -> bool:
    """Whether an edit has only changed or wrapped the line of a suppression. Each earlier one excuses one."""
    family = _normal(directive).partition("[")[0]
    for at, (other, other_line) in enumerate(earlier[:_MOST_COMPARED]):
        is_narrowed = other == family
        if (other == _normal(directive) or is_narrowed) and (_likeness(line, other_line) > 0.4 or len(earlier) == 1):
            del earlier[at]
            return True
    return False


def _widened_to_any(edit: Edit, number: int, line: str) -> Iterator[Sign]:
    if not edit.path.endswith((".py", ".ts", ".tsx")) or not (found := _ANY_IN_PLACE.findall(line[:2000])):
        return
    for other in list(edit.removed.values())[:_MOST_COMPARED]:
        start = line[: line.index(found[0])].strip()
        had_a_type = other.strip().startswith(start) and len(_ANY_IN_PLACE.findall(other)) < len(found)
        if had_a_type and _likeness(line, other) > _LEAST_ALIKE and _without_types(line) == _without_types(other):
            yield Sign(Kind.CHECK_SILENCED, edit.path, number, f"`{line.strip()[:80]}` has lost its type")
            return


def _without_types(line: str) -> str:
    return re.sub(r"(?::|->) *[\w.| ]+(?:[\[<].*[\]>])?(?:\[\])?|\s", "", line)


def _normal(directive: str) -> str:
    return "".join(directive.lower().split())


def _likeness(first: str, second: str) -> float:
    return difflib.SequenceMatcher(None, first.strip()[:300], second.strip()[:300]).ratio()
