"""The cohort of one developer's agents, and their reservations."""

import re
import shutil
import subprocess

import psutil
import pytest

from interlinked_harness.core.clock import Instant
from interlinked_harness.team import cohort, reservations
from tests.helpers import eventually

DISTURBING = {
    "git stash -u": "builtin-cohort-git-stash",
    "git stash -- .": "builtin-cohort-git-stash",
    "git stash push -- ':(unknown)src'": "builtin-cohort-git-stash",
    "git stash push src": "builtin-cohort-git-stash",
    "git pull --autostash": "builtin-cohort-git-rebase",
    "git -c pull.rebase=true pull": "builtin-cohort-git-rebase",
    "git checkout docs": "builtin-cohort-git-switch-branch",
    "git rebase release": "builtin-cohort-git-rebase",
    "git pull --rebase": "builtin-cohort-git-rebase",
    "git switch release": "builtin-cohort-git-switch-branch",
}
HARMLESS = (
    "git switch --create new",
    "git checkout -b new main",
    "git checkout main",
    "git pull --rebase=false",
    "git pull",
    "git checkout README.md",
    "git rebase --continue",
    "git rebase --abort",
    "git stash push -- README.md",
    "git stash push src/app.py",
    "git checkout -b topic",
)


class Clone:
    """A clone in which the session `two` is at work. Times are seconds from the test's start."""

    def __init__(self, box):
        self.box = box
        box.clock.stopped_at = box.clock.now()

    def after(self, awake, asleep=0):
        now = self.box.clock.instant()
        return Instant(now.wall + awake + asleep - self.box.clock.skipped, now.awake + awake - self.box.clock.skipped)

    def hear(self, name, at=0, agent="", **fields):
        self.box.clock.skipped = at
        return self.box.event(name, session_id="two", agent_id=agent, **fields)

    def begin_write(self, name, agent=""):
        call = {"tool_name": "Write", "tool_input": {"file_path": name, "content": "x"}, "tool_use_id": name}
        self.hear("PreToolUse", agent=agent, **call)
        return lambda event="PostToolUse": self.hear(event, agent=agent, **call)

    def write(self, name, agent=""):
        end = self.begin_write(name, agent)
        self.box.write({name: "x"})
        end()

    def live(self, *when):
        others = self.box.store.read(cohort.live_others, None, self.after(*when))
        return [each.agent_id for each in others if each.session == "two"]

    def held(self, at):
        return [each.name for each in self.box.store.read(reservations.in_force, self.after(at).wall)]

    def review(self, at):
        return self.box.store.write(cohort.review, self.after(at))

    def rule_for(self, command, session="one"):
        return "".join(re.findall(r"builtin-cohort[\w-]+", self.box.propose(command, session_id=session).told))

    def is_guarded(self, session="one"):
        assert [each for each in HARMLESS if self.rule_for(each)] == []
        rules = {each: self.rule_for(each, session) for each in DISTURBING}
        assert rules in (DISTURBING, dict.fromkeys(DISTURBING, ""))
        return rules == DISTURBING


@pytest.fixture
def clone(box):
    box.commit(dict.fromkeys(("README.md", "src/app.py", "docs/guide.md"), "one\n"))
    for branch in ("release", "docs"):
        box.git("branch", branch)
    box.configure(checkpoints={"enabled": False})
    box.write({"src/app.py": "the person's"})
    return Clone(box)


def test_git_is_held_back_only_by_anothers_completed_and_uncommitted_write(clone):
    clone.hear("PostToolUse", tool_name="Read", tool_input={"file_path": "src/app.py"})
    fail = clone.begin_write("src/app.py")
    assert not clone.is_guarded()
    fail("PostToolUseFailure")
    assert not clone.is_guarded()
    clone.write("src/theirs.py")
    assert (clone.is_guarded(), clone.is_guarded("two")) == (True, False)
    clone.box.commit({})
    clone.box.write({"src/theirs.py": "the person's"})
    assert not clone.is_guarded()


@pytest.mark.parametrize("text", [None, "the agent's!"])
def test_a_write_counts_by_what_it_changed_however_soon_it_follows_the_persons(text, clone):
    clone.box.write({"src/app.py": "the person's"})
    end = clone.begin_write("src/app.py")
    if text:
        clone.box.write({"src/app.py": text})
    end()
    assert bool(clone.rule_for("git stash push src/app.py")) is bool(text)


def test_a_subagent_counts_against_its_parent_until_it_hands_its_work_over(clone):
    clone.write("src/theirs.py", agent="helper")
    assert (clone.live(0), clone.is_guarded("two")) == (["", "helper"], True)
    clone.hear("SubagentStop", agent="helper")
    assert (clone.live(0), "src/theirs.py" in clone.held(0)) == ([""], False)
    assert (clone.is_guarded("two"), clone.is_guarded()) == (False, True)


def test_a_closed_terminal_ends_its_agent(clone):
    with subprocess.Popen(["claude"], executable=shutil.which("cat"), stdin=subprocess.PIPE) as program:
        clone.box.hook_pid = eventually(lambda: psutil.Process(program.pid).cmdline() == ["claude"] and program.pid)
        clone.hear("SessionStart")
        clone.write("src/theirs.py")
        assert clone.is_guarded()
    assert not clone.is_guarded()


def test_an_agent_is_lost_after_five_silent_minutes_awake_and_out_of_a_call(clone):
    clone.hear("SessionStart")
    assert [clone.live(*each) for each in ((299,), (301,), (10, 9_000))] == [[""], [], [""]]
    clone.review(301)
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "long"}
    clone.hear("PreToolUse", 400, **call)
    assert clone.live(2_000) == [""]
    clone.hear("PostToolUse", 2_000, **call)
    assert clone.live(2_301) == []


def test_a_reservation_ends_30_s_after_the_edit_or_with_its_agent(clone):
    clone.write("done.txt")
    clone.begin_write("under-way.txt")
    assert (sorted(clone.held(29)), clone.held(31)) == (["done.txt", "under-way.txt"], ["under-way.txt"])
    clone.review(7_201)  # an agent with a call in flight has two hours
    assert clone.held(0) == []


def test_an_agent_that_stops_waiting_for_work_is_flagged_once(clone):
    call = {"tool_name": "mcp__team__wait_for_work", "tool_input": {}, "tool_use_id": "wait"}
    clone.hear("PreToolUse", **call)
    assert clone.review(900) == []
    clone.hear("PostToolUse", 900, **call)
    notices = [clone.review(at) for at in (1_199, 1_201, 1_202)]
    assert [len(each) for each in notices] == [0, 1, 0]


@pytest.mark.parametrize(
    "command",
    [
        "cp -r new/* docs/",
        "cp -r new/. docs",
        "rsync -a new/ docs/",
        "patch -p1 < fix.diff",
        "git apply fix.diff",
        "npx prettier --write docs/guide.md",
        "ruff format docs/*.md",
        "git checkout HEAD -- docs/guide.md",
        "git rm -r docs",
        "mv docs manual",
    ],
)
def test_a_command_reserves_the_files_that_it_will_probably_write(clone, command):
    clone.box.write({"new/guide.md": "x", "fix.diff": "--- a/docs/guide.md\n+++ b/docs/guide.md\n"})
    clone.box.propose("prettier --check docs/guide.md; ruff check docs/guide.md; git diff docs/guide.md")
    assert clone.held(0) == []
    clone.box.propose(command)
    assert "docs/guide.md" in clone.held(0)
    assert "claude one holds docs" in clone.box.propose(command, session_id="two").told
