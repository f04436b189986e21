"""What the tests of the timeline share. Their commands run in this process, which is quick."""

import contextlib
import itertools
import json
import os
import sys
from unittest import mock

from click.testing import CliRunner

from interlinked_harness.cli.main import main
from interlinked_harness.core.project.locations import Project
from interlinked_harness.timeline import contents
from interlinked_harness.timeline.storage import Storage

_numbers = itertools.count(1)


def run(box, *arguments, exit_code=0, cwd=None):
    arguments = list(map(str, arguments))
    with contextlib.chdir(cwd or box.project), mock.patch.object(sys, "argv", ["interlinked", *arguments]):
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.output


def ask(box, *arguments, **options):
    at = arguments.index("--") if "--" in arguments else len(arguments)
    return json.loads(run(box, *arguments[:at], "--json", *arguments[at:], **options))


def steps(box, *arguments):
    return ask(box, "timeline", *arguments)["steps"]


def files_of(step):
    return {each["path"]: each["change"] for each in step["files"]}


def shell(box, command, work=lambda: None, **fields):
    """Shows a command to the hooks. `work` stands in for it, and a question is answered with yes."""
    return approved(box, "Bash", {"command": command}, work, **fields)


def approved(box, tool, arguments, work, **fields):
    call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"timeline-{next(_numbers)}", **fields}
    before = box.event("PreToolUse", **call)
    if before.decision != "deny":
        work()
        box.event("PostToolUse", **call)
    return before


def script(box, files, **fields):
    """A command that names none of the files that it writes. None deletes one."""

    def work():
        for name, text in files.items():
            (box.project / name).unlink() if text is None else box.write({name: text})

    assert not shell(box, "./generate", work, **fields).decision


def read(box, name):
    return (box.project / name).read_bytes().decode()


def picture(top):
    """Every path under a folder, apart from git's and ours, with its mode and its content."""
    return {
        str(path.relative_to(top)): (
            path.lstat().st_mode,
            os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes(),
        )
        for path in top.rglob("*")
        if {".git", ".interlinked"}.isdisjoint(path.relative_to(top).parts)
    }


def git_picture(box):
    questions = (
        "for-each-ref",
        "stash list --format=%H:%gs",
        "ls-files --stage",
        "rev-parse --symbolic-full-name HEAD",
    )
    return [box.git(*each.split()) for each in questions]


@contextlib.contextmanager
def storage_of(box):
    with contextlib.closing(Storage(Project(box.project))) as storage, storage.locked(60):
        yield storage


def saved_contents(box):
    with storage_of(box) as storage:
        ids = [content for (content,) in storage.db.execute("SELECT id FROM contents")]
        return {contents.read(storage, content) for content in ids}


def damage(box, data):
    with storage_of(box) as storage:
        damaged = storage.db.execute("UPDATE contents SET data = x'00' WHERE id = ?", (contents.prepare(data).id,))
        assert damaged.rowcount == 1
