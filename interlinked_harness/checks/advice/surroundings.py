"""Advice on how a file fits into the project: what imports it, which routes it serves, and what lies beside it."""

import contextlib
import itertools
import os
from collections.abc import Iterator

from interlinked_harness.checks.advice.exports import broken_exports
from interlinked_harness.checks.advice.tip import Occasion, Tip, When
from interlinked_harness.core.syntax.profiles import is_runnable_test
from interlinked_harness.core.text import count, listed
from interlinked_harness.graph.naming import language_name_of

_MOST_SIBLINGS = 8
_MOST_ENTRIES = 500
_MOST_ROUTES = 6


def _blast_radius(at: Occasion) -> Iterator[tuple[str, str]]:
    importers = at.summary.importers
    if importers < at.settings.blast_radius_threshold:
        return
    if at.when is When.DELETE:
        advice = "They will break."
    elif broken := broken_exports(at):
        advice = f"This edit changes {listed([f'`{name}`' for name in broken], 3)}, so check those that use it."
    elif at.wants_all_advice:
        advice = "Keep what it exports working."
    else:
        return
    yield at.path, f"{at.name} has {count(importers, 'importer')}: {listed(at.summary.nearest, 3, importers)}. {advice}"


def _routes(at: Occasion) -> Iterator[tuple[str, str]]:
    if routes := at.summary.routes:
        yield (
            at.path,
            f"{at.name} serves {listed(routes, _MOST_ROUTES)}. Search for their callers by path or name.",
        )


def _siblings(at: Occasion) -> Iterator[tuple[str, str]]:
    folder, names = os.path.dirname(at.path), []
    if at.is_code:
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            names = sorted(each.name for each in itertools.islice(entries, _MOST_ENTRIES))
    kind = language_name_of(at.path), is_runnable_test(at.path)
    alike = [name for name in names if (language_name_of(name), is_runnable_test(f"{folder}/{name}")) == kind]
    if alike := [name for name in alike if name != "__init__.py"]:
        import difflib

        # Those whose names are most like the new one's come first.
        new = os.path.basename(at.path)
        alike.sort(key=lambda name: -difflib.SequenceMatcher(None, name, new).quick_ratio())
        yield folder, f"Beside the new {at.name} there are {listed(alike, _MOST_SIBLINGS)}. Reuse what they have."


TIPS = (
    Tip(
        "blast_radius",
        2,
        "The call removes or changes an export that is in use, in a file with `blast_radius_threshold` importers",
        When.EDIT | When.DELETE,
        _blast_radius,
        0.7,
        needs_graph=True,
    ),
    Tip(
        "route_context",
        1,
        "The HTTP routes and MCP tools that the file serves",
        When.EDIT | When.DELETE | When.SKIM,
        _routes,
        0.6,
        needs_graph=True,
    ),
    Tip("sibling_awareness", 1, "Up to 8 files of the same kind in a new file's folder", When.CREATE, _siblings, 0.5),
)
