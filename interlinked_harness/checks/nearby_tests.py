"""Which TypeScript and JavaScript tests an edit is most likely to break."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from interlinked_harness.checks.private_copy import source_files
from interlinked_harness.checks.usage import nearest
from interlinked_harness.graph import typescript
from interlinked_harness.graph.tsconfig import TsConfig, read_tsconfig
from interlinked_harness.project.files import read_text
from interlinked_harness.syntax.profiles import JS, TS, grammar_of, has_type
from interlinked_harness.syntax.source import captures, text_of

_TEST_NAME = re.compile(r"(.+)\.(?:test|spec)\.[cm]?[jt]sx?$", re.I)
_BARE_FOLDER = re.compile(r"""["'/]\.\.?/?["']""")
_TEST_FOLDERS = frozenset(("__tests__", "test", "tests", "src"))


def nearby_tests(edited: Collection[Path], folder: Path, tree: Path, most_dependent: int) -> list[Path]:
    """All the edited files' own tests, then at most `most_dependent` that belong to their direct importers."""
    sources = sorted(source_files(folder, (*TS, *JS)))
    tests_by_subject: dict[tuple[str, ...], list[Path]] = defaultdict(list)
    for source in sources:
        if named := _TEST_NAME.match(source.name):
            tests_by_subject[_subject(source.parent, named[1])].append(source)

    def tests_of(files: Iterable[Path]) -> Iterator[Path]:
        for file in files:
            yield from [file] if _TEST_NAME.match(file.name) else tests_by_subject[_subject(file.parent, file.stem)]

    own = dict.fromkeys(tests_of(sorted(edited)))
    # An import names a file with its ending, with another one, with none, or by its folder.
    places = {each.with_suffix("") for each in edited} | {each.parent for each in edited if each.stem == "index"}
    importers = (source for source in sources if _imports(source, places, tree))
    dependent = (test for test in dict.fromkeys(tests_of(importers)) if test not in own)
    return [*own, *list(dependent)[:most_dependent]]


def _subject(folder: Path, stem: str) -> tuple[str, ...]:
    """The same for src/a/b.ts, src/a/__tests__/b.test.ts and tests/a/b.test.ts."""
    return (*(part for part in folder.parts if part not in _TEST_FOLDERS), stem)


def _imports(source: Path, places: set[Path], tree: Path) -> bool:
    text = read_text(source)
    # Most files need no parsing: an import holds the name, or else is a bare "." or "..".
    may_name_one = any(place.name in text for place in places) or _BARE_FOLDER.search(text) is not None
    return may_name_one and any(
        place in places or (has_type(place.name, (*TS, *JS)) and place.with_suffix("") in places)
        for place in _imported(source, text, tree)
    )


def _imported(source: Path, text: str, tree: Path) -> Iterator[Path]:
    site = nearest("tsconfig.json", file=source, tree=tree)
    config = read_tsconfig(site.folder / "tsconfig.json") if site else TsConfig()
    for node in captures(grammar_of(source.name) or "tsx", typescript.SPECIFIERS, text):
        yield from map(Path, typescript.places_of(text_of(node)[1:-1], source, config))
