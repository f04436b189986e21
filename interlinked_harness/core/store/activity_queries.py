"""Reading the activity record, a page at a time."""

import sqlite3
from dataclasses import dataclass
from typing import NamedTuple

_PAGE = 500


class Row(NamedTuple):
    id: int
    at: float
    provider: str
    session: str
    agent_id: str
    event: str
    tool: str
    subject: str
    verdict: str
    rule_id: str
    message: str
    duration_ms: float
    by_daemon: bool


@dataclass(frozen=True)
class Filter:
    since: float = 0.0
    until: float = float("inf")
    agent: str = ""  # a provider's name, or the start of a session's or a subagent's id
    rule_ids: tuple[str, ...] = ()
    verdicts: tuple[str, ...] = ()

    def as_sql(self) -> tuple[str, list[object]]:
        conditions, values = ["at >= ? AND at <= ?"], list[object]((self.since, self.until))
        if self.agent:
            conditions.append("(provider = lower(?) OR instr(session, ?) = 1 OR instr(agent_id, ?) = 1)")
            values += [self.agent] * 3
        for column, wanted in (("rule_id", self.rule_ids), ("verdict", self.verdicts)):
            if wanted:
                conditions.append(f"{column} COLLATE NOCASE IN ({','.join('?' * len(wanted))})")
                values += wanted
        return " AND ".join(conditions), values


def page_after(db: sqlite3.Connection, wanted: Filter, last_id: int) -> list[Row]:
    condition, values = wanted.as_sql()
    query = f"SELECT * FROM activity NOT INDEXED WHERE id > ? AND {condition} ORDER BY id LIMIT {_PAGE}"
    return [Row._make((*row[:-1], bool(row[-1]))) for row in db.execute(query, (last_id, *values))]


def id_before_last(db: sqlite3.Connection, wanted: Filter, number: int) -> int:
    """The id to page on from, in order to get the last `number` rows."""
    condition, values = wanted.as_sql()
    query = f"SELECT id FROM activity NOT INDEXED WHERE {condition} ORDER BY id DESC LIMIT 1 OFFSET ?"
    return int(next(iter(db.execute(query, (*values, number)).fetchall()), [0])[0])


def latest_refusals(db: sqlite3.Connection, since: float, number: int) -> list[Row]:
    query = """SELECT * FROM activity INDEXED BY activity_refusals
        WHERE verdict != 'allow' AND at >= ? AND tool != '' ORDER BY at DESC LIMIT ?"""
    return list(map(Row._make, db.execute(query, (since, number))))


def last_heard(db: sqlite3.Connection, provider: str) -> float | None:
    at: float | None = db.execute("SELECT max(at) FROM activity WHERE provider = ?", (provider,)).fetchone()[0]
    return at


def latest_of_each_agent(db: sqlite3.Connection, since: float, number: int) -> list[Row]:
    query = """SELECT * FROM activity WHERE id IN (
        SELECT max(id) FROM activity INDEXED BY activity_at WHERE at >= ? GROUP BY provider, session, agent_id
    ) ORDER BY at DESC LIMIT ?"""
    return list(map(Row._make, db.execute(query, (since, number))))
