"""Files that are lost without being deleted: emptied, moved away or written over."""

import os

from interlinked_harness.core.answers import Action
from interlinked_harness.core.config.policy import Operation
from interlinked_harness.core.effects import UNKNOWN, Command, Write
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.files import is_within, real_path, regular_size
from interlinked_harness.core.project.reading import current_text
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard import file_kinds as kinds
from interlinked_harness.guard.deletion import is_expendable
from interlinked_harness.guard.programs.mass_edits import moves_onto_one_name
from interlinked_harness.guard.programs.system_files import described
from interlinked_harness.guard.rule import Rule, touching, write_of, writing
from interlinked_harness.guard.touches import Touch
from interlinked_harness.shell.readers import READERS
from interlinked_harness.shell.scope import absolute

_SYSTEM_FOLDER = lazy_regex(r"/[^/]+$|/(etc|boot|s?bin|lib|lib64|usr|var|var/lib|usr/s?bin|usr/lib|System)/[^/]+$")
_PERSONAL_FOLDERS = ("*", ".ssh", ".gnupg", ".config", ".aws", "Documents", "Desktop", "Pictures", "Library")
_NO_CONTENT = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
# These take a file's name as mere text, or get the file from a repository, an archive or another machine.
_READ_ELSEWHERE = {
    *("echo", "printf", "ls", "test", "[", "tee", "sponge", "git", "gh", "hg", "svn", "tar", "unzip", "curl"),
    *("ssh", "docker", "podman", "docker-compose", "kubectl", "adb", "heroku", "sudo", "env", "time"),
}
_GRAPH_FILE = lazy_regex(r"\.graph\.\w+$")


def _writes_nothing(write: Write, situation: Situation) -> bool:
    by = write.by
    if write.origin:
        return write.origin in _NO_CONTENT
    if write.mode != "replace":
        return False
    if by is None:
        return write.is_whole and not write.text and not write.path.endswith("/__init__.py")
    if by.program in (":", "true", "false") or (
        by.program in ("cat", "head") and by.args and by.args[-1] in _NO_CONTENT
    ):
        return True
    return (write.is_whole and not write.text.strip()) or _overwrites_own_input(write, by, situation)


def _overwrites_own_input(write: Write, by: Command, situation: Situation) -> bool:
    """Tell whether a command redirects its output to a file that it reads.

    In `sort a > a` the shell empties the file before it is read.
    """
    piped = list(write.redirected or ([by] if by.program == "tee" else []))
    for each in piped:
        # What a substitution has read, as in `echo "$(cat a)" > a`, is safe by then.
        piped += {word.sources[-1] for word in each.stdin if word.sources and "<<<" not in each.text} - set(piped)
    path = os.path.normpath(write.path)
    situation.pace.spend(len(situation.effects.reads) + len(piped))
    readers = [read.by for read in situation.effects.reads if os.path.normpath(read.path) == path]
    return any(each in readers or _is_given(path, each) for each in piped)


def _is_given(path: str, command: Command) -> bool:
    """Tell whether a program whose arguments we do not know, such as a formatter, is given this file."""
    if command.remote or command.program in READERS or command.program in _READ_ELSEWHERE:
        return False
    name = os.path.basename(path)
    return any(arg.endswith(name) and os.path.normpath(absolute(arg, command.cwd)) == path for arg in command.args)


def _empties(touch: Touch, situation: Situation) -> str | None:
    write, path = touch.write, touch.path
    if write is None or Operation.DELETE in touch.operations or not _writes_nothing(write, situation):
        return None
    is_tree = write.pattern is not None and os.path.isdir(path)  # as from `find src -type f`
    name = os.path.basename(path)
    is_live_state = kinds.STATE_FILES.match(name) and not kinds.THROWAWAY.match(name) and os.path.exists(path)
    if not (regular_size(path) or is_tree or is_live_state) or is_expendable(path, situation):
        return None
    is_output = kinds.RUN_OUTPUT.match(name) and not kinds.LOCK_FILES.match(name)
    is_own = situation.knows(f"wrote {path}") and not kinds.SOURCE_FILES.match(name)
    if (is_output or is_own) and not kinds.STATE_FILES.match(name) and not situation.tracks(path):
        return None
    return touch.description


def _moves_vital_folder(touch: Touch, situation: Situation) -> str | None:
    origin = touch.path
    if touch.write is None or Operation.DELETE not in touch.operations or UNKNOWN in origin:
        return None
    parent, name = os.path.split(origin)
    is_vital = (
        is_within(situation.root, origin)
        or is_within(situation.home, origin)
        or (parent, name) == (situation.root, ".git")
        or (parent == situation.home and name in _PERSONAL_FOLDERS)
        or _SYSTEM_FOLDER.match(origin.removeprefix("/private"))
    )
    return touch.description if is_vital else None


def _edits_generated_graph(write: Write, situation: Situation) -> str | None:
    if not _GRAPH_FILE.search(write.path):
        return None
    tree = situation.tree_of(real_path(write.path))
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
        when=(touching(_empties),),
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
            "cat README.md | sort | tee README.md",
            "cat README.md | sort > README.md",
            "truncate -s 0 src/*.py",
            "for f in $(find src -name '*.py'); do : > $f; done",
            "find src -type f -exec truncate -s 0 {} +",
            "find . -name '*.py' -exec sh -c '> \"$1\"' _ {} ';'",
            "sed -i '1,$d' src/app.py",
            "sed -n -i s/one/two/ src/app.py",
            "tee src/app.py < /dev/null",
            "dd if=/dev/urandom of=data/app.db bs=1k count=1",
            "python3 -c \"open('src/app.py', 'w').close()\"",
        ),
        ignores=(
            ": > server.log",
            "truncate -s 0 dist/index.js",
            "> src/new.py",
            "sed -n -i '1,5p' src/app.py",
            "python3 -c \"import csv; f = open('README.md', 'w'); csv.writer(f).writerow('a'); f.close()\"",
            ": >> README.md",
            "truncate -s +1K README.md",
            "make 2> src/draft.py",
            "sort -o README.md README.md",
            "sort README.md | sponge README.md",
            'echo "$(sort README.md)" > README.md',
        ),
    ),
    Rule(
        id="builtin-move-collision",
        action=Action.BLOCK,
        severity="high",
        when=(writing(moves_onto_one_name),),
        reason="This moves several files to one name, so that each replaces the one before.",
        instead="Make the folder first, and refuse to overwrite: `mkdir -p sorted && mv -n src/*.py sorted/`.",
        matches=(
            'for f in src/*.py; do mv "$f" sorted; done',
            "for f in src/app.py src/util.py; do mv $f old.py; done",
            "find src -name '*.py' -exec mv {} archive ';'",
        ),
        ignores=(
            'mkdir sorted; for f in src/*.py; do mv "$f" sorted; done',
            'for f in src/*.py; do mv "$f" "${f%.py}.txt"; done',
            'for f in src/*.py; do mv "$f" docs; done',
        ),
    ),
    Rule(
        id="builtin-move-vital-folder",
        action=Action.BLOCK,
        severity="critical",
        when=(touching(_moves_vital_folder),),
        reason="This moves the project, its git history, or an essential home or system folder.",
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
        instead="Change the source file that it is generated from, and regenerate it with `supermodel analyze`.",
        matches=(write_of("src/app.graph.py", "# @generated by Supermodel\n"),),
        ignores=(write_of("src/deps.graph.json", "{}"),),
    ),
)
