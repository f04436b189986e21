"""Random sessions. Whatever they did can be undone exactly, and a kill at any point loses no version of a file."""

import contextlib
import os
import random
import shlex
import shutil
import signal
import subprocess
import sys
import traceback

import pytest

from interlinked_harness.timeline.scanning import STAGED
from tests.timelines import approved, ask, git_picture, picture, run, saved_contents, shell, steps

FOLDERS = ("", "src/", "src/deep/", "uploads/", "a b/", "é/")
NAMES = (
    "a.txt",
    "b.txt",
    "notes.local",
    "-rf",
    "new\nline",
    '"q"',
    "*",
    "ü",
    "deep",
    "x" * 200,
    os.fsdecode(b"caf\xe9"),
)
START = {".gitignore": "uploads/\n*.local\n", "a.txt": "one\ntwo\n", "src/b.txt": "three\n"}


class Session:
    def __init__(self, box, seed):
        self.box, self.random = box, random.Random(seed)
        self.names = NAMES if sys.platform == "linux" else NAMES[:-1]
        box.commit(START)
        box.write({"uploads/a.txt": "ignored\n", "b.txt": "untracked\n", "a.txt": "uncommitted\n"})
        box.configure(structural_checks={"enabled": False})
        box.enable()
        shell(box, "./nothing")

    def play(self):
        moves = (self.file_tool, self.shell_write, self.shell_delete, self.script, self.git, self.change, self.prompt)
        self.random.choice(moves)()

    def file_tool(self):
        path, text = self.plain_path(), f"{self.random.random()}\r\n"
        approved(self.box, "Write", {"file_path": str(path), "content": text}, lambda: self.write(path, text.encode()))

    def shell_write(self):
        path, text = self.plain_path(), str(self.random.random())
        shell(self.box, f"printf {text} > {shlex.quote(str(path))}", lambda: self.write(path, text.encode()))

    def shell_delete(self):
        if (path := self.plain_path()).is_file():
            shell(self.box, f"rm {shlex.quote(str(path))}", path.unlink)

    def script(self):
        shell(self.box, "./script", lambda: [self.change() for _ in range(self.random.randrange(1, 5))])

    def git(self):
        branch = f"topic-{self.random.randrange(2)}"
        commands = ("add -A", "commit -qam Work", "stash -qu", "stash pop -q", "stash drop -q", "reset -q HEAD~1")
        commands += (f"switch -qc {branch}", "switch -q main", f"branch -qD {branch}", f"tag {branch}-tag")

        def work():
            for command in self.random.sample(commands, 3):
                with contextlib.suppress(subprocess.CalledProcessError, UnicodeDecodeError):
                    self.box.git(*command.split())

        shell(self.box, "./git-chores", work)

    def prompt(self):
        self.box.event(self.random.choice(("UserPromptSubmit", "Stop")), prompt="Go on.")

    def change(self):
        """By a script, or between calls by a person."""
        path, other, kind = self.path(), self.path(), self.random.randrange(8)
        with contextlib.suppress(OSError):
            if kind == 0:
                shutil.rmtree(path.parent) if path.parent != self.box.project else path.unlink()
            elif kind == 1 and not path.is_symlink():
                path.chmod(
                    self.random.choice((0o700, 0o755, 0o751)) if path.is_dir() else self.random.choice((0o600, 0o755))
                )
            elif kind == 2:
                path.symlink_to(self.random.choice(("nowhere/at/all", "../nowhere/either")))
            elif kind == 3:
                path.rename(other)
            elif kind == 4:
                path.mkdir(parents=True)
            else:
                size = self.random.choice((0, 10, 10, 1000, 1_200_000))
                self.write(path, self.random.randbytes(size))

    def write(self, path, data):
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)

    def path(self):
        return self.box.project / (self.random.choice(FOLDERS) + self.random.choice(self.names))

    def plain_path(self):
        """One that an agent's JSON can name."""
        return self.box.project / (self.random.choice(FOLDERS) + self.random.choice(NAMES[:-1]))

    def state(self):
        self.box.git("config", "core.quotePath", "true")
        return picture(self.box.project), git_picture(self.box)


@pytest.mark.parametrize("seed", range(int(os.environ.get("TIMELINE_SEEDS", "4"))))
def test_undoing_every_step_gives_the_start_and_undoing_that_gives_the_end(box, either_runner, seed):
    session = Session(box, seed)
    start = session.state()
    for _ in range(25):
        session.play()
    end, numbers = session.state(), [step["id"] for step in steps(box)]

    groups = [numbers] if seed % 2 else [[number] for number in reversed(numbers)]
    undos = [ask(box, "undo", *group)["undo_step"] for group in groups]
    assert session.state() == start
    for number in filter(None, reversed(undos)):
        run(box, "undo", number)
    assert session.state() == end


def is_killed(work, after_lines):
    """Runs `work` in a child, which is killed once it has run that many lines of the timeline's code."""

    def count(frame, event, argument):
        nonlocal after_lines
        if "/timeline/" not in frame.f_code.co_filename:
            return None
        after_lines -= 1
        if after_lines <= 0:
            os.kill(os.getpid(), signal.SIGKILL)
        return count

    if (pid := os.fork()) == 0:
        code = 1
        try:
            sys.settrace(count)
            work()
            code = 0
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(code)
    status = os.waitpid(pid, 0)[1]
    assert os.WIFSIGNALED(status) or os.WEXITSTATUS(status) == 0
    return os.WIFSIGNALED(status)


def versions_in(box):
    return {
        os.fsencode(content) if isinstance(content, str) else content
        for name, (_, content) in picture(box.project).items()
        if content is not False and STAGED not in name
    }


@pytest.mark.parametrize("seed", range(int(os.environ.get("TIMELINE_SEEDS", "3"))))
def test_a_kill_at_any_point_loses_no_version(box, seed):
    session = Session(box, seed)
    start, seen, kills = session.state()[0], set(), []
    box.stop()
    send = box.send

    def send_after_a_kill(*event):
        """As when the daemon dies halfway through an event, and the hook then answers for it."""
        box.has_daemon = True
        kills.append(is_killed(lambda: (box.start(), send(*event)), session.random.randrange(1, 3000)))
        box.start()
        try:
            answer = send(*event)
            if event[0] == "PreToolUse" and answer.decision != "deny" and b"./" in event[1]:
                seen.update(versions_in(box))
            return answer
        finally:
            box.stop()

    box.send = send_after_a_kill
    for _ in range(10):
        session.play()
    shell(box, "./script", lambda: box.write({"a.txt": "last\n", "src/last.txt": "last\n"}))
    for _ in range(8):
        seen |= versions_in(box)
        undo = ("undo", "--to", session.random.choice(["0", *(each["id"] for each in steps(box)[:-1])]))
        kills.append(is_killed(lambda undo=undo: run(box, *undo), session.random.randrange(1, 15_000)))
        assert seen <= versions_in(box) | saved_contents(box)
    box.start()

    assert any(kills)
    run(box, "undo", "--to", "0")
    assert session.state()[0] == start
    assert seen <= saved_contents(box)
