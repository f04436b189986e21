"""Find the statements, tables and columns of a SQL script, keeping the offset of each."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from interlinked_harness.core.syntax.lines import blanked

NAME = r"""(?:[\w$]++|"[^"\n]++"|`[^`\n]++`|\[[\w ]++\])"""
TABLE = rf"(?:{NAME}\.){{0,2}}(?P<table>{NAME})"


def _opaque(string: str, comment: str) -> re.Pattern[str]:
    """Build the regex for the parts of a script that are not code, from one dialect's strings and comments."""
    return re.compile(
        rf"""(?P<name>"[^"\n]*+"|`[^`\n]*+`)|{comment}|/\*.*?(?:\*/|\Z)|\{{#.*?(?:#\}}|\Z)|(?<!\w)e{_ESCAPED}|{string}"""
        r"|(?<![\w$])(?P<tag>\$(?:[a-z_]\w*+)?\$).*?(?:(?P=tag)|\Z)|^\\[^\n]*+|(?<=from stdin;).*?(?:^\\\.|\Z)",
        re.I | re.M | re.S,
    )


_ESCAPED = r"'(?:[^'\\]++|\\.)*+'?"
_STANDARD = _opaque(r"'[^']*+'?", r"--[^\n]*+")
_MYSQL = _opaque(_ESCAPED, r"(?:--|#)[^\n]*+")

_CREATE = re.compile(rf"\bcreate\s+(?:\w+\s+){{0,3}}?table\s+(?:if\s+not\s+exists\s+)?{TABLE}\s*", re.I)
_ALTER = re.compile(rf"\balter\s+table\s+(?:if\s+exists\s+)?(?:only\s+)?{TABLE}", re.I)
_RENAMED = re.compile(rf"\brename\s+(?:table\s+\S+\s+)?to\s+{TABLE}", re.I)
_BORROWS_COLUMNS = re.compile(r"[(,]\s*like\s|\b(?:inherits|select)\b|\{|%s", re.I)
_COLUMNS = r"\s*\((?P<columns>[^()]*+)\)"
_INDEX = re.compile(rf"\bindex\s[^;()]{{0,200}}?\bon\s+(?:only\s+)?{TABLE}(?:\s+using\s+\w+)?{_COLUMNS}", re.I)
_USES = (
    _INDEX,
    re.compile(rf"\b(?:insert\s+(?:\w+\s+){{0,2}}?into|references)\s+{TABLE}{_COLUMNS}", re.I),
    re.compile(rf"\bupdate\s+{TABLE}\s+set\s+(?P<columns>{NAME})\s*=", re.I),
)
_COLUMN = re.compile(rf"\s*+({NAME})(?:\s++\w++)*+\s*+")
_IMPLIED = frozenset(("rowid", "oid", "_rowid_", "select"))


def readings(text: str) -> list[str]:
    """Blank out the script's strings and comments, once as standard SQL and once as MySQL.

    Both versions are returned, since a file does not say which dialect it is in.
    """
    return [each.sub(_masked, text) for each in (_STANDARD, _MYSQL)]


def _masked(match: re.Match[str]) -> str:
    return re.sub(r"[();]", "_", match[0]) if match["name"] else blanked(match[0])


def statements(code: str) -> Iterator[tuple[int, str]]:
    return ((match.start(), match[0]) for match in re.finditer(r"[^;\s][^;]*+", code))


def bare(name: str) -> str:
    return name.strip('"`[]').lower()


@dataclass
class Schema:
    """The tables and columns that SQL scripts have defined so far.

    It is generous on purpose: any name in a table's CREATE or ALTER counts as a possible column.
    """

    names: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    created: set[str] = field(default_factory=set)
    unknown: set[str] = field(default_factory=set)  # tables whose columns come from elsewhere

    def _learn(self, statement: str) -> None:
        self.unknown.update(bare(match["table"]) for match in _RENAMED.finditer(statement))
        heads = [*_CREATE.finditer(statement), *_ALTER.finditer(statement)]
        heads.sort(key=re.Match.start)
        for head, end in zip(heads, [*(each.start() for each in heads[1:]), len(statement)], strict=False):
            table, body = bare(head["table"]), statement[head.end() : end]
            self.names[table].update(map(bare, re.findall(NAME, body)))
            if head.re is _CREATE and body.startswith("(") and not _BORROWS_COLUMNS.search(body):
                self.created.add(table)
            elif head.re is _CREATE:
                self.unknown.add(table)

    def _lacking(self, statement: str, indexes_only: bool) -> Iterator[tuple[int, str, str]]:
        """Yield the offset, table and column of each use of a column that its table does not have."""
        patterns = (_INDEX,) if indexes_only else _USES
        for use in (match for each in patterns for match in each.finditer(statement)):
            table = bare(use["table"])
            if table in self.created and table not in self.unknown:
                columns = (bare(match[1]) for each in use["columns"].split(",") if (match := _COLUMN.fullmatch(each)))
                yield from (
                    (use.start(), table, each)
                    for each in columns
                    if each not in self.names[table] and each not in _IMPLIED
                )

    def follow(self, script: str, *, indexes_only: bool = False) -> list[tuple[int, str, str]]:
        """Add a script's tables to the schema, and return each use of a missing column as (offset, table, column).

        Each statement is checked against the schema as it stands at that point in the script.
        """
        lacking = []
        for offset, statement in statements(readings(script)[0]):
            self._learn(statement)
            if re.match(r"do\b|exec|set\b|create\s+(?:or\s+replace\s+)?(?:function|procedure)", statement, re.I):
                self._learn(script[offset : offset + len(statement)])  # its DDL stands in a string
            for at, table, column in self._lacking(statement, indexes_only):
                lacking.append((offset + at, table, column))
        return lacking
