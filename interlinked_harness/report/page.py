"""Writes a report as one web page, which has no script and loads nothing."""

from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from importlib import resources
from typing import NamedTuple

import jinja2
from pygments.lexer import Lexer
from pygments.lexers import TextLexer, get_lexer_for_filename
from pygments.token import Comment, Keyword, Name, Number, String
from pygments.util import ClassNotFound

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.text import count, printable
from interlinked_harness.report import writing
from interlinked_harness.report.values import Report
from interlinked_harness.timeline import diffs
from interlinked_harness.timeline.diffs import Reader
from interlinked_harness.timeline.steps import History, net_changes
from interlinked_harness.timeline.storage import Storage

_MOST_LINES_OF_A_STEP = 400
_MOST_HIGHLIGHTED = 30_000  # lines in all; the rest are shown plain, which keeps a very long session quick
_LONGEST_LINE = 500
_STYLES = ((Comment, "c"), (String, "s"), (Number, "n"), (Keyword, "k"), (Name.Function, "f"), (Name.Class, "f"))
_KINDS = {"+": "add", "-": "del", " ": "same", "@": "hunk"}


class Line(NamedTuple):
    kind: str
    pieces: list[tuple[str, str]]  # each a style and its text


def page_of(report: Report, storage: Storage, history: History, tree: str) -> str:
    """Return the page's HTML. Files are named from `tree`, the working tree that the session used."""
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.finalize = lambda value: printable(value) if type(value) is str else value
    moments = [
        datetime.fromisoformat(each).timestamp()
        for each in (*(s.at for s in report.steps), *(r.at for r in report.tests.runs))
    ]
    start, length = min(moments, default=0), max(moments, default=0) - min(moments, default=0)
    environment.filters |= {
        "clock": lambda at: f"{datetime.fromisoformat(at).astimezone():%H:%M:%S}",
        "place": lambda at: round(100 * (datetime.fromisoformat(at).timestamp() - start) / length, 2) if length else 50,
        "spans": lambda text: text.split("`") if text.count("`") % 2 == 0 else [text],
        "count": count,
    }
    provider = PROVIDERS.get(report.provider)
    return environment.from_string(resources.files(__package__).joinpath("page.html").read_text("utf-8")).render(
        report=report,
        project=storage.project.root.name,
        agent=provider.title if provider else report.provider,
        began=datetime.fromtimestamp(start),
        ended=datetime.fromtimestamp(start + length),
        writing=writing,
        diffs=dict(_diffs(report, storage, history, tree)),
    )


def _diffs(report: Report, storage: Storage, history: History, tree: str) -> Iterator[tuple[str, list[Line]]]:
    """Yield each step's diff. The page may be shared, so it leaves out whatever an agent may not be shown."""
    changes = {step.id: net_changes(history.changes[int(step.id)]) for step in report.steps}
    withheld = diffs.withheld_among(storage, [each for own in changes.values() for each in own])
    left = _MOST_HIGHLIGHTED
    for number, own in reversed(changes.items()):
        lines: list[Line] = []
        for change in own:
            lexer = _lexer_for(change.path.rpartition("/")[2]) if left > 0 else TextLexer(stripnl=False)
            texts = list(diffs.of_files(storage, tree, [change], Reader.AGENT, withheld))
            lines += _lines(texts[: max(0, _MOST_LINES_OF_A_STEP + 1 - len(lines))], lexer)
            if len(lines) > _MOST_LINES_OF_A_STEP:
                lines[-1] = Line("note", [("", f"The rest is left out. To see it: interlinked diff {number}")])
                break
        lines += (Line("note", [("", each)]) for each in diffs.of_git(history.git_changes[int(number)]))
        left -= len(lines)
        yield number, lines


def _lines(texts: list[str], lexer: Lexer) -> Iterator[Line]:
    """One file's diff. Each line is highlighted by itself, since a hunk may begin in the middle of anything."""
    is_in_a_hunk = False
    for text in (each[:_LONGEST_LINE] for each in texts):
        is_in_a_hunk = is_in_a_hunk or text.startswith("@@")
        if text.startswith("diff --git ") and not is_in_a_hunk:
            # The heading has the same name twice, and the name may contain spaces.
            names = texts[0].removeprefix("diff --git a/")
            name = names[: (len(names) - len(" b/")) // 2]
            yield Line("file", [("", name)])
        elif is_in_a_hunk and text[:1] in "+- ":
            tokens = ((_style_of(kind), piece.rstrip("\n")) for kind, piece in lexer.get_tokens(text[1:]))
            yield Line(_KINDS[text[:1] or " "], _joined([("sign", text[:1]), *tokens]))
        elif not text.startswith(("--- ", "+++ ")):
            yield Line(_KINDS.get(text[0], "note"), [("", text)])


def _joined(pieces: list[tuple[str, str]]) -> list[tuple[str, str]]:
    joined = pieces[:1]
    for style, text in pieces[1:]:
        if style == joined[-1][0]:
            joined[-1] = (style, joined[-1][1] + text)
        else:
            joined.append((style, text))
    return joined


@lru_cache(maxsize=512)
def _style_of(kind: tuple[str, ...]) -> str:
    return next((style for family, style in _STYLES if kind[: len(family)] == family), "")


@lru_cache(maxsize=512)
def _lexer_for(name: str) -> Lexer:
    lexer: Lexer
    try:
        lexer = get_lexer_for_filename(name, stripnl=False)
    except ClassNotFound:
        lexer = TextLexer(stripnl=False)
    return lexer
