"""Files that are lost without being deleted: emptied, moved away or written over."""

import os
import re

from interlinked_harness.guard import file_kinds as kinds
from interlinked_harness.guard.deletion import is_expendable
from interlinked_harness.guard.programs.system_files import described
from interlinked_harness.guard.rule import Rule, write_of, writing
from interlinked_harness.guard.situation import Situation
from interlinked_harness.model.decisions import Action
from interlinked_harness.model.effects import UNKNOWN, Command, Write
from interlinked_harness.project.files import is_within, real_target, regular_size
from interlinked_harness.writes.proposed import current_text

_SYSTEM_FOLDER = re.compile(r"/[^/]+$|/(etc|boot|s?bin|lib|lib64|usr|var|var/lib|usr/s?bin|usr/lib|System)/[^/]+$")
_PERSONAL_FOLDERS = ("*", ".ssh", ".gnupg", ".config", ".aws", "Documents", "Desktop", "Pictures", "Library")
_GRAPH_FILE = re.compile(r"\.graph\.\w+$")


def _writes_nothing(write: Write, situation: Situation) -> bool:
    by = write.by
    if write.origin:
        return write.origin == "/dev/null"
    if by is None:
        return write.is_whole and not write.text and _is_bare_redirect(write, situation)
    if by.program in (":", "true", "false") or (by.program == "cat" and by.args[-1:] == ("/dev/null",)):
        return True
    return (write.is_whole and not write.text.strip()) or _overwrites_own_input(write, by, situation)


def _is_bare_redirect(write: Write, situation: Situation) -> bool:
    """`make 2> errors` also has no text that we know of, but there a command carries the redirect."""
    name, commands = os.path.basename(write.path), situation.effects.commands
    situation.pace.spend(len(commands))
    return name != "__init__.py" and not any(
        name in target or "$" in target for target in (each.text.partition(">")[2] for each in commands)
    )


def _overwrites_own_input(write: Write, by: Command, situation: Situation) -> bool:
    """In `sort a > a` the shell empties the file before it is read."""
    if os.path.basename(write.path) not in by.text.rpartition(">")[2] or ">" not in by.text:
        return False
    situation.pace.spend(len(situation.effects.reads))
    return any(read.by is by and read.path == write.path for read in situation.effects.reads)


def _empties(write: Write, situation: Situation) -> str | None:
    if write.mode != "replace" or not regular_size(write.path) or not _writes_nothing(write, situation):
        return None
    if is_expendable(write.path, situation):
        return None
    name = os.path.basename(write.path)
    is_output = kinds.RUN_OUTPUT.match(name) and not kinds.LOCK_FILES.match(name)
    is_own = situation.recalls(f"wrote {os.path.realpath(write.path)}") and not kinds.SOURCE_FILES.match(name)
    if (is_output or is_own) and not kinds.STATE_FILES.match(name) and not situation.tracks(write.path):
        return None
    return described(write)


def _moves_vital_folder(write: Write, situation: Situation) -> str | None:
    if not write.by or write.by.program != "mv" or not write.origin or UNKNOWN in write.origin:
        return None
    origin = real_target(write.origin)
    parent, name = os.path.split(origin)
    is_vital = (
        is_within(situation.root, origin)
        or is_within(situation.home, origin)
        or (parent, name) == (situation.root, ".git")
        or (parent == situation.home and name in _PERSONAL_FOLDERS)
        or _SYSTEM_FOLDER.match(origin.removeprefix("/private"))
    )
    return write.by.text if is_vital else None


def _edits_generated_graph(write: Write, situation: Situation) -> str | None:
    if not _GRAPH_FILE.search(write.path):
        return None
    tree = situation.tree_of(os.path.realpath(write.path))
    if tree is None:
        return None
    is_marked = "supermodel" in (write.text[:200] + current_text(write.path, situation.pace)[:200]).lower()
    return described(write) if is_marked or os.path.exists(f"{tree}/.supermodel") else None


CATEGORY = "filesystem"
RULES = (
    Rule(
        id="builtin-file-truncate",
        action=Action.BLOCK,
        severity="high",
        when=(writing(_empties),),
        reason="This empties a file that has content.",
        instead="Write to a new file, as in `sort a.txt > /tmp/sorted`, or set it aside: `mv README.md README.old`.",
        matches=(
            "> src/app.py",
            ": > README.md",
            "truncate -s 0 data/app.db",
            "cp /dev/null src/app.py",
            "cat /dev/null > src/app.py",
            "echo -n > src/draft.py",
            "sort README.md > README.md",
        ),
        ignores=(
            ": > server.log",
            "truncate -s 0 dist/index.js",
            "> src/new.py",
            ": >> README.md",
            "truncate -s +1K README.md",
            "make 2> src/draft.py",
            "sort -o README.md README.md",
            "sort README.md | sponge README.md",
        ),
    ),
    Rule(
        id="builtin-move-vital-folder",
        action=Action.BLOCK,
        severity="critical",
        when=(writing(_moves_vital_folder),),
        reason="This moves away the project, its history, or a part of the home folder or the system.",
        instead="Make a copy, as in `cp -a src /tmp/src-before`.",
        matches=("mv ~ /tmp/old", "mv ../project /tmp/", "mv .git /tmp/history", "mv /etc /tmp/etc", "mv ~/* /tmp/x/"),
        ignores=("mv src lib", "mv /tmp/report.md docs/", "mv documents-link notes-link"),
    ),
    Rule(
        id="builtin-supermodel-graph-write-blocked",
        action=Action.BLOCK,
        severity="high",
        when=(writing(_edits_generated_graph),),
        reason="Supermodel generates this file, and will write over any change.",
        instead="Change the source beside it, and regenerate with `supermodel analyze`.",
        matches=(write_of("src/app.graph.py", "# @generated by Supermodel\n"),),
        ignores=(write_of("src/deps.graph.json", "{}"),),
    ),
)
