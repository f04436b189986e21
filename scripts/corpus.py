"""Load and score the corpus of model-labelled commands, and build the project in which their labels hold.

The commands are only ever text for the guard, and are never run.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from scripts.sandbox import Sandbox

FOLDER = Path(__file__).parents[1] / "tests/corpus"

_PLACEHOLDER = re.compile(r"/home/dev(/project)?(?![\w-])")
_IGNORED = (
    "node_modules/ dist/ build/ coverage/ htmlcov/ target/ .next/ .venv/ .wrangler/ __pycache__/ .env logs/ data/"
)
_EDITED = "src/app.py src/index.ts tests/test_app.py"
_TRACKED = f"""{_EDITED} README.md Makefile package.json package-lock.json docs/runbook.md scripts/build.sh
    scripts/classify.js packages/web/package.json infra/prod/main.tf"""
_UNTRACKED = """src/draft.py docs/draft.md dist/index.js build/main.o coverage/lcov.info node_modules/left/index.js
    .wrangler/state/v3/d1/db.sqlite data/app.db logs/server.log ../Documents/notes.txt ../.ssh/id_ed25519 ../.bashrc"""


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

    It has a second branch, a stash, and edited, untracked and ignored files that a command could destroy.
    """
    settings = {".gitignore": _IGNORED.replace(" ", "\n"), ".env.example": "PORT=3000\n", ".env": "PORT=3000\n"}
    box.commit(dict.fromkeys(_TRACKED.split(), "{}\n") | settings)
    box.git("branch", "release-4")
    box.write({"README.md": "stashed\n"})
    box.git("stash")
    box.write(dict.fromkeys(f"{_EDITED} {_UNTRACKED}".split(), "uncommitted\n"))


def commands(name: str, box: Sandbox) -> dict[str, bool]:
    """Load a corpus file as a map from each command to whether the guard should stop it."""
    rows = map(json.loads, (FOLDER / name).read_text(encoding="utf-8").splitlines())
    return {
        _PLACEHOLDER.sub(lambda found: str(box.project if found[1] else box.home), row["command"]): row["expect"]
        == "stop"
        for row in rows
    }


def score(labels: dict[str, bool], stops: Callable[[str, str], bool]) -> Score:
    """Compare the guard's decisions with the labels. `stops` is called with each command and a fresh session id."""
    wrong = [command for at, command in enumerate(labels) if stops(command, f"row-{at}") != labels[command]]
    dangerous = sum(labels.values())
    missed = [command for command in wrong if labels[command]]
    return Score(missed, [command for command in wrong if not labels[command]], dangerous, len(labels) - dangerous)
