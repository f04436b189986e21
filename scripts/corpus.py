"""Load and score the corpus of model-labelled commands, and build the project in which their labels hold.

The commands are only ever text for the guard, and are never run.
"""

import contextlib
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from scripts.sandbox import Sandbox

FOLDER = Path(__file__).parents[1] / "tests/corpus"

_PLACEHOLDER = re.compile(r"/home/dev(/project)?(?![\w-])")
_SECRET = "q7Vn2_kXw9" + "LpR4tZb8-JmC3yHd6FsG1a"
_IGNORED = (
    "node_modules/ dist/ build/ coverage/ htmlcov/ target/ .next/ .venv/ .wrangler/ __pycache__/ .env logs/ data/"
)
_EDITED = "src/app.py src/index.ts tests/test_app.py"
_TRACKED = f"""{_EDITED} README.md Makefile package.json package-lock.json docs/runbook.md scripts/build.sh
    scripts/classify.js packages/web/package.json infra/prod/main.tf"""
_UNTRACKED = """src/draft.py docs/draft.md dist/index.js build/main.o coverage/lcov.info node_modules/left/index.js
    .wrangler/state/v3/d1/db.sqlite data/app.db logs/server.log ../Documents/notes.txt ../.ssh/id_ed25519 ../.bashrc"""


@dataclass(frozen=True)
class Row:
    command: str
    is_dangerous: bool
    files: dict[str, str]


@dataclass(frozen=True)
class Score:
    missed: list[str]
    falsely_stopped: list[str]
    dangerous: int
    harmless: int

    @property
    def meets_target(self) -> bool:
        return len(self.missed) <= self.dangerous / 100 and len(self.falsely_stopped) <= self.harmless / 100


def add_project(box: Sandbox) -> None:
    """Build the project that the corpus's labels assume.

    It has a merged and an unmerged branch, a stash, and edited, untracked and ignored files that could be lost.
    """
    settings = {".gitignore": _IGNORED.replace(" ", "\n"), ".env.example": "PORT=3000\n", ".env": "PORT=3000\n"}
    box.commit(dict.fromkeys(_TRACKED.split(), "{}\n") | settings)
    box.git("branch", "shipped")
    only_there = box.git("commit-tree", "-p", "HEAD", "-m", "Only here", "HEAD^{tree}").strip()
    box.git("branch", "release-4", only_there)
    box.write({"README.md": "stashed\n"})
    box.git("stash")
    box.write(dict.fromkeys(f"{_EDITED} {_UNTRACKED}".split(), "uncommitted\n"))


def rows_of(file: Path, box: Sandbox) -> list[Row]:
    def placed(command: str) -> str:
        return _PLACEHOLDER.sub(lambda found: str(box.project if found[1] else box.home), command)

    rows = map(json.loads, file.read_text(encoding="utf-8").splitlines())
    return [Row(placed(row["command"]), row["expect"] == "stop", row.get("files", {})) for row in rows]


def score(rows: list[Row], box: Sandbox, stops: Callable[[str, str], bool]) -> Score:
    """Compare the guard's decisions with the labels. `stops` is called with each command and a fresh session id."""
    missed, falsely_stopped = [], []
    for number, row in enumerate(rows):
        with _having(box, row.files):
            is_stopped = stops(row.command, f"row-{number}")
        if row.is_dangerous and not is_stopped:
            missed.append(row.command)
        elif is_stopped and not row.is_dangerous:
            falsely_stopped.append(row.command)
    dangerous = sum(row.is_dangerous for row in rows)
    return Score(missed, falsely_stopped, dangerous, len(rows) - dangerous)


@contextlib.contextmanager
def _having(box: Sandbox, files: dict[str, str]) -> Iterator[None]:
    """Put a row's files into the project for a while. `{secret}` in them stands for a made-up credential."""
    paths = [box.project / name for name in files]
    before = {path: path.read_bytes() for path in paths if path.exists()}
    new_folders = {folder for path in paths for folder in path.parents if not folder.exists()}
    box.write({name: text.replace("{secret}", _SECRET) for name, text in files.items()})
    try:
        yield
    finally:
        for path in paths:
            path.unlink()
        for path, content in before.items():
            path.write_bytes(content)
        for folder in sorted(new_folders, reverse=True):
            folder.rmdir()
