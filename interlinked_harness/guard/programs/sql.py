"""The data that a piece of SQL would destroy."""

from collections.abc import Iterator
from enum import Enum, auto
from itertools import pairwise, takewhile

from interlinked_harness.core.effects import UNKNOWN
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.pace import Pace
from interlinked_harness.guard.programs.sql_tokens import (
    RUNS_ITS_RESULT,
    Dialect,
    Token,
    Tokens,
    split,
    statements,
    strings,
)


class Harm(Enum):
    DROP = auto()  # a database, a table, or something else that holds rows
    TRUNCATE = auto()
    DELETE_ALL = auto()
    UPDATE_ALL = auto()
    DROP_COLUMN = auto()


_VERB_OF = {
    Harm.DROP: "drop",
    Harm.TRUNCATE: "truncate",
    Harm.DELETE_ALL: "delete",
    Harm.UPDATE_ALL: "update",
    Harm.DROP_COLUMN: "drop",
}
_HOLDS_DATA = {"DATABASE", "SCHEMA", "TABLE", "TABLES", "KEYSPACE", "COLUMNFAMILY", "TABLESPACE", "OWNED", "CATALOG"}
_HOLDS_DATA |= {"MEASUREMENT", "SERIES", "SHARD", "RETENTION", "PLUGGABLE", "NAMESPACE"}
_CASCADES_TO_DATA = {"TYPE", "DOMAIN", "EXTENSION", "USER"}
_NOT_A_COLUMN = {"CONSTRAINT", "INDEX", "KEY", "PRIMARY", "FOREIGN", "CHECK", "DEFAULT", "NOT", "IDENTITY", "UNIQUE"}
_NOT_A_COLUMN |= {"EXPRESSION", "PROJECTION", "CLUSTERING", "ROW", "SYSTEM", "PERIOD", "STATISTICS", "SEARCH"}
_ONLY_DESCRIBES = {"GRANT", "REVOKE", "DENY", "SHOW", "HELP", "COMMENT", "DESCRIBE", "DESC", "AUDIT"}
_DEFINITIONS = {"TRIGGER", "PROCEDURE", "PROC", "FUNCTION", "EVENT", "RULE", "POLICY", "PUBLICATION", "TASK"}
_RUNS_TEXT = {"DO", "EXEC", "EXECUTE", "PREPARE", "SP_EXECUTESQL", "SP_MSFOREACHTABLE", "DBLINK_EXEC"}
_VERBS = {"DROP", "TRUNCATE", "DELETE", "UPDATE", "ALTER", "SELECT", "INSERT", "CREATE"}
_BEFORE_A_NON_VERB = {"ON", "FOR", "DO", "KEY", "AS", ".", ",", "SELECT", "DETACH", "BY", "WHERE", "AND", "OR"}
_AFTER_A_CONDITION = {"RETURNING", "ORDER", "LIMIT", "OPTION", "END", "SETTINGS", "COMMIT"}
_NOT_A_NAME = {"TABLE", "TABLES", "FROM", "ONLY", "IF", "NOT", "EXISTS", "TEMP", "TEMPORARY", "UNLOGGED", "COLUMN"}
_KEY_COLUMN = lazy_regex(r"ID|ROWID|PK")
_DEEPEST_TEXT = 3


def harms(text: str, pace: Pace, dialect: Dialect = Dialect.STANDARD) -> set[Harm]:
    """Return the ways in which this SQL would destroy data.

    The set is empty for SQL that loses nothing, and for text that is not SQL.
    """
    pace.scan(len(text))
    lowered = text.lower()
    return _Script(pace, dialect).read(text) if any(verb in lowered for verb in _VERB_OF.values()) else set()


def does(harm: Harm, text: str, pace: Pace, dialect: Dialect = Dialect.STANDARD) -> bool:
    pace.scan(len(text))
    return _VERB_OF[harm] in text.lower() and harm in harms(text, pace, dialect)


def changes_rows(text: str, pace: Pace, dialect: Dialect = Dialect.STANDARD) -> bool:
    """Tell whether this SQL would update or delete any rows, however few."""
    pace.scan(len(text))
    lowered = text.lower()
    if "update" not in lowered and "delete" not in lowered:
        return False
    return not _Script(pace, dialect, spares_filtered=False).read(text).isdisjoint((Harm.DELETE_ALL, Harm.UPDATE_ALL))


def generated_by(text: str, pace: Pace) -> str:
    """Return the SQL that a query such as `SELECT 'DROP TABLE ' || name FROM …` prints."""
    pace.scan(len(text))
    return ";".join(_assembled(each) for each in statements(text, pace, Dialect.STANDARD))


def _assembled(tokens: Tokens) -> str:
    return UNKNOWN.join(strings(split(tokens, "FROM")[0])) + UNKNOWN


class _Script:
    def __init__(self, pace: Pace, dialect: Dialect, depth: int = 0, *, spares_filtered: bool = True) -> None:
        self._pace, self._dialect, self._depth = pace, dialect, depth
        self._spares_filtered = spares_filtered  # if not, a change to some rows counts like one to all
        self._made_here: set[str] = set()  # tables and columns that held nothing before this script

    def read(self, text: str) -> set[Harm]:
        found: set[Harm] = set()
        before_transaction: set[Harm] | None = None
        for statement in statements(text, self._pace, self._dialect):
            words = [token.word for token in statement[:3]]
            if words[0] in ("BEGIN", "START") and len(statement) <= 2:
                before_transaction = set(found)
            elif words[0] in ("COMMIT", "END"):
                before_transaction = None
            elif words[0] == "ROLLBACK" and "TO" not in words and before_transaction is not None:
                undone = {Harm.DELETE_ALL, Harm.UPDATE_ALL} if self._dialect is Dialect.MYSQL else set(Harm)
                found, before_transaction = before_transaction | (found - undone), None
            else:
                found.update(self._statement(statement))
        return found

    def _statement(self, tokens: Tokens) -> Iterator[Harm]:
        head = [token.word for token in tokens[:10]]
        if head[0] == "EXPLAIN":
            settings = {each.word for token in tokens[1:3] for each in (token, *token.inside)}
            if not settings & {"ANALYZE", "ANALYSE"}:
                return
        if head[0] in _ONLY_DESCRIBES or (head[0] == "CREATE" and "TABLE" not in head and _DEFINITIONS & set(head)):
            return
        yield from self._clauses(tokens)
        runs_from = next((at for at, token in enumerate(tokens) if _runs_text(token, at)), None)
        if self._depth < _DEEPEST_TEXT and runs_from is not None:
            inner = _Script(self._pace, self._dialect, self._depth + 1, spares_filtered=self._spares_filtered)
            if tokens[-1] == RUNS_ITS_RESULT:
                yield from inner.read(_assembled(tokens))
            else:
                text = UNKNOWN.join(strings(tokens[runs_from:]))
                if head[0] != "DO":
                    text += UNKNOWN
                yield from inner.read(text)

    def _clauses(self, tokens: Tokens) -> Iterator[Harm]:
        """Yield the harm done by each clause of a statement, nested ones included.

        Verbs are sought at any position: T-SQL needs no semicolons, and a CTE or an IF may come first.
        """
        for token in tokens:
            if token.inside:
                yield from self._clauses(token.inside)
        starts = [at for at in range(len(tokens)) if _is_verb(tokens, at)]
        altered: str | None = None
        for start, end in pairwise([*starts, len(tokens)]):
            verb, rest = tokens[start].word, tokens[start + 1 : end]
            if verb == "ALTER" and rest and rest[0].word == "TABLE":
                altered = _name(rest)
                self._made_here.update(f"{altered} {_name(added)}" for added in split(rest, "ADD")[1:])
            elif verb == "CREATE":
                self._note_table(rest)
            elif rest and (harm := self._harm(verb, rest, altered)):
                yield harm

    def _note_table(self, rest: Tokens) -> None:
        words = [token.word for token in rest[:4]]
        if "TABLE" in words and ({"TEMP", "TEMPORARY"} & set(words) or not {"IF", "REPLACE"} & set(words)):
            self._made_here.add(_name(rest[words.index("TABLE") :]))

    def _harm(self, verb: str, rest: Tokens, altered: str | None) -> Harm | None:
        first = rest[0].word
        if verb == "DROP":
            if first in _HOLDS_DATA or (first in _CASCADES_TO_DATA and rest[-1].word == "CASCADE"):
                return None if first == "TABLE" and self._all_scratch(rest) else Harm.DROP
            if altered is None or first in _NOT_A_COLUMN or self._is_scratch(altered):
                return None
            return Harm.DROP if first in ("PARTITION", "PART", "DETACHED") else Harm.DROP_COLUMN
        if verb == "TRUNCATE":
            is_function_or_column = rest[0].kind in ("group", "symbol")
            return None if is_function_or_column or self._all_scratch(rest) else Harm.TRUNCATE
        if verb not in ("DELETE", "UPDATE") or self._is_scratch(table := _name(rest)):
            return None
        if self._spares_filtered and _is_limited(rest):
            return None
        if verb == "DELETE":
            return Harm.DELETE_ALL if rest[0].kind in ("word", "name") or first == "*" else None
        assignments = [each for part in split(rest, "SET")[1:] for each in split(part, ",")]
        fills_new_columns = all(f"{table} {_name(each)}" in self._made_here for each in assignments)
        is_mutation = altered is not None and not assignments  # ClickHouse's ALTER TABLE … UPDATE
        return Harm.UPDATE_ALL if is_mutation or (first != "SET" and not fills_new_columns) else None

    def _all_scratch(self, names: Tokens) -> bool:
        return all(self._is_scratch(_name(each)) for each in split(names, ","))

    def _is_scratch(self, name: str) -> bool:
        return name.startswith(("#", "@", "PG_TEMP.")) or (name in self._made_here and UNKNOWN not in name)


def _runs_text(token: Token, at: int) -> bool:
    return token == RUNS_ITS_RESULT or (token.word in _RUNS_TEXT and (token.word != "DO" or at == 0))


def _is_verb(tokens: Tokens, at: int) -> bool:
    word, before = tokens[at].word, tokens[at - 1].word if at else ""
    if word not in _VERBS:
        return False
    if word == "DELETE" and before == "THEN":  # in MERGE, what comes before THEN is the condition
        return at + 1 < len(tokens) and tokens[at + 1].word == "FROM"
    return word == "DROP" or before not in _BEFORE_A_NON_VERB


def _name(tokens: Tokens) -> str:
    parts: list[str] = []
    for token in tokens:
        if parts and "." not in (parts[-1], token.word):
            break
        if parts or token.word not in _NOT_A_NAME:
            parts.append(token.text)
    return "".join(parts)


def _is_limited(rest: Tokens) -> bool:
    """Whether the words after DELETE or UPDATE pick some rows and not all."""
    before, *after = split(rest, "WHERE")
    if after and not _always_true(tuple(takewhile(lambda token: token.word not in _AFTER_A_CONDITION, after[0]))):
        return True
    words = [token.word for token in before]
    if "JOIN" in words and not {"LEFT", "CROSS"} & set(words):
        return True
    # In `DELETE FROM orders $FILTER`, the condition is there but we cannot see it.
    return len(words) > 2 and words[-1] == UNKNOWN and before[-2].kind != "symbol" and words[-2] not in _NOT_A_NAME


def _always_true(condition: Tokens) -> bool:
    return any(all(map(_term_is_true, split(either, "AND"))) for either in split(condition, "OR"))


def _term_is_true(term: Tokens) -> bool:
    if len(term) == 1 and term[0].inside:
        return _always_true(term[0].inside)
    if any(token.inside or UNKNOWN in token.text for token in term):
        return False
    match [token.text for token in term]:
        case ["TRUE"] | ["NOT", "FALSE" | "0"] | [_, "LIKE" | "ILIKE", "%" | "%%"]:
            return True
        case [number]:
            return number.isdigit() and bool(number.strip("0"))
        case [left, "=" | ">=" | "<=", right] if left == right:
            return term[0].kind == term[2].kind
        case [left, "<>" | "!=" | "<" | ">" as sign, right] if left.isdigit() and right.isdigit():
            small, large = (len(left), left), (len(right), right)
            return small < large if sign == "<" else small > large if sign == ">" else small != large
        case [key, ">" | ">=" | "<>" | "!=", "0"] | [key, ">", "-", _] | [key, ">=", "1"] | [key, "IS", "NOT", "NULL"]:
            return bool(_KEY_COLUMN.fullmatch(key))
        case _:
            return False
