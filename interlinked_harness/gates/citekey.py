"""The citekey gate, which fails a draft that cites a key that is not in the bibliography."""

import bisect
import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from interlinked_harness.core.config.gates import Gate
from interlinked_harness.core.project.files import certain_stamp, real_place, regular_size
from interlinked_harness.core.project.locations import Project
from interlinked_harness.gates import records
from interlinked_harness.gates.citations import latex, markdown
from interlinked_harness.gates.citations.bibliography import keys_in
from interlinked_harness.gates.pools import Span
from interlinked_harness.gates.records import KnownKeys
from interlinked_harness.gates.results import CannotRun, Fault, Result

_MOST_DRAFT_MB, _MOST_BIBLIOGRAPHY_MB = 8, 64
_LATEX = (".tex", ".ltx", ".latex", ".rnw", ".rtex")
_MARKDOWN = ("", ".md", ".markdown", ".mdown", ".mkd", ".mkdn", ".mdx", ".pandoc", ".qmd", ".rmd", ".txt", ".text")
_UNREAD = (".org", ".typ", ".rst", ".ipynb", ".adoc")  # they can cite, in ways of their own
_NO_PROSE = re.compile(r"\..*|(?:GNU)?(?:make|docker|container|just|rake|snake|gem|pip)file|licen[cs]e|latexmkrc", re.I)
_MISSING = (0,)  # the stamp that is recorded for a bibliography that does not exist


def is_draft(path: str) -> bool:
    """Return whether a file's name marks it as prose that could cite.

    A folder of drafts also holds figures, data and rendered output.
    """
    file = Path(path)
    return file.suffix.lower() in (*_LATEX, *_MARKDOWN, *_UNREAD) and bool(
        file.suffix or not _NO_PROSE.fullmatch(file.name)
    )


def bibliographies_of(gate: Gate, tree: str) -> list[str]:
    return [real_place(os.path.join(tree, os.path.expanduser(name))) for name in gate.bibliographies]


def run(gate: Gate, tree: str, files: Sequence[str], project: Project) -> Result:
    known: set[str] = set()
    doubted: set[str] = set()
    for path in bibliographies_of(gate, tree):
        unconfirmed = records.load(project, KnownKeys, path).doubted
        known |= _keys_of(path).difference(unconfirmed)
        doubted.update(unconfirmed)
    unknown = f"is not in {' or '.join(gate.bibliographies)}"
    new = "came into the bibliography during an agent's call; a person can accept it: interlinked gate trust"
    faults: list[Fault] = []
    obstacles = {}
    for path in files:
        try:
            cited = sorted({(line, key) for key, line in _citations(path) if key not in known})
            faults += (Fault(f"@{key} {new if key in doubted else unknown}", path, line, key) for line, key in cited)
        except CannotRun as error:
            obstacles[path] = str(error)
    failing = (*dict.fromkeys(each.path for each in faults), *obstacles)
    return Result(gate, tree, tuple(files), tuple(faults), "; ".join(obstacles.values()), failing)


def note_keys(path: str, project: Project, spans: Sequence[Span]) -> None:
    """Record a bibliography's keys. If it changed during one of the time `spans`, mark the new keys as doubted.

    A doubted key may have been added by an agent, so it does not count until a person runs `interlinked gate trust`.
    The guard stops the writes to a bibliography that it can foresee, and this catches the rest.
    """
    earlier, stamp = records.load(project, KnownKeys, path), certain_stamp(path)
    if (stamp or _MISSING) == earlier.stamp:
        return
    if stamp is None:
        records.save(project, KnownKeys(_MISSING, earlier.keys, earlier.doubted), path)
        return
    keys = _keys_of(path)
    is_doubted = bool(earlier.stamp) and any(start <= stamp.changed_ns / 1e9 <= end for start, end in spans)
    doubted = keys.intersection(earlier.doubted) | (keys.difference(earlier.keys) if is_doubted else set())
    records.save(project, KnownKeys(tuple(stamp), sorted(keys), sorted(doubted)), path)


def _keys_of(path: str) -> frozenset[str]:
    try:
        return keys_in(_text_of(path, _MOST_BIBLIOGRAPHY_MB), Path(path).suffix.lower())
    except ValueError as error:
        raise CannotRun(f"{os.path.basename(path)} cannot be read: {error}") from error


def _citations(path: str) -> Iterator[tuple[str, int]]:
    ending = Path(path).suffix.lower()
    if ending in _UNREAD:
        raise CannotRun(f"{os.path.basename(path)} is neither Markdown nor LaTeX")
    text = _text_of(path, _MOST_DRAFT_MB)
    if ending not in _LATEX:
        return markdown.cited_in(text)
    line_ends = [found.start() for found in re.finditer("\n", text)]
    return ((key, bisect.bisect_left(line_ends, start) + 1) for key, start in latex.cited_in(text))


def _text_of(path: str, most_mb: int) -> str:
    if (size := regular_size(path)) is None or size > most_mb << 20:
        raise CannotRun(f"{path} is {'missing' if size is None else f'larger than {most_mb} MB'}")
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise CannotRun(str(error)) from error
    return re.sub(r"\r\n?", "\n", content.decode(json.detect_encoding(content), "replace"))
