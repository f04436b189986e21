import json
import subprocess

import psutil
import pytest

from interlinked_harness.agents.payload import read_event
from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.answers import Answer
from interlinked_harness.core.clock import Instant
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.project.processes import Process
from interlinked_harness.core.store.store import Store
from interlinked_harness.guard.rule import write_of
from interlinked_harness.team import cohort, reservations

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
    def __init__(self, shop, judge):
        self.shop, self.judge, self.store, self.began = shop, judge, Store(Project(shop.project)), cohort.now()

    def after(self, awake, asleep=0):
        return Instant(self.began.wall + awake + asleep, self.began.awake + awake)

    def hear(self, name, at=0, agent="", process=None, **fields):
        payload = json.dumps({"session_id": "two", "agent_id": agent, **fields}).encode()
        event = read_event(PROVIDERS["claude"], name, payload, str(self.shop.project))
        self.store.write(cohort.hear, event, Answer(), self.after(at), process)

    def write(self, name, agent=""):
        use = write_of(name, "x")
        self.judge(use, session="two", agent=agent)
        self.shop.write({name: "x"})
        self.hear("PostToolUse", agent=agent, tool_name=use.tool, tool_input=use.arguments)

    def live(self, *when):
        return [each.agent_id for each in self.store.read(cohort.live_others, None, self.after(*when))]

    def held(self, at):
        return [each.name for each in self.store.read(reservations.in_force, self.after(at).wall)]

    def is_guarded(self, session="one"):
        assert [each for each in HARMLESS if "cohort" in self.judge(each).rule_id] == []
        rules = {each: self.judge(each, session=session).rule_id for each in DISTURBING}
        assert rules in (DISTURBING, dict.fromkeys(DISTURBING, ""))
        return rules == DISTURBING


@pytest.fixture
def clone(shop, judge):
    shop.git("branch", "docs")
    return Clone(shop, judge)


def test_git_is_held_back_only_by_anothers_completed_and_uncommitted_write(clone):
    clone.hear("PostToolUse", tool_name="Read", tool_input={"file_path": "src/app.py"})
    clone.judge(write_of("src/app.py", "x"), session="two")
    assert not clone.is_guarded()
    clone.write("src/theirs.py")
    assert (clone.is_guarded(), clone.is_guarded("two")) == (True, False)
    clone.shop.commit({})
    clone.shop.write({"src/theirs.py": "the person's"})
    assert not clone.is_guarded()


def test_a_subagent_counts_against_its_parent_until_it_hands_its_work_over(clone):
    clone.write("src/theirs.py", agent="helper")
    assert (clone.live(0), clone.is_guarded("two")) == (["", "helper"], True)
    clone.hear("SubagentStop", agent="helper")
    assert (clone.live(0), "src/theirs.py" in clone.held(0)) == ([""], False)
    assert (clone.is_guarded("two"), clone.is_guarded()) == (False, True)


def test_a_closed_terminal_ends_its_agent(clone):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as program:
        clone.hear("SessionStart", process=Process(program.pid, psutil.Process(program.pid).create_time()))
        clone.write("src/theirs.py")
        assert clone.is_guarded()
    assert not clone.is_guarded()


def test_an_agent_is_lost_after_five_silent_minutes_awake_and_out_of_a_call(clone):
    clone.hear("SessionStart")
    assert [clone.live(*each) for each in ((299,), (301,), (10, 9_000))] == [[""], [], [""]]
    clone.store.write(cohort.review, clone.after(301))
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "long"}
    clone.hear("PreToolUse", 400, **call)
    assert clone.live(2_000) == [""]
    clone.hear("PostToolUse", 2_000, **call)
    assert clone.live(2_301) == []


def test_a_reservation_ends_30_s_after_the_edit_or_with_its_agent(clone):
    clone.write("done.txt")
    clone.judge(write_of("under-way.txt", "x"), session="two")
    assert (sorted(clone.held(29)), clone.held(31)) == (["done.txt", "under-way.txt"], ["under-way.txt"])
    clone.store.write(cohort.review, clone.after(301))
    assert clone.held(0) == []


def test_an_agent_that_stops_waiting_for_work_is_flagged_once(clone):
    call = {"tool_name": "mcp__team__wait_for_work", "tool_input": {}, "tool_use_id": "wait"}
    clone.hear("PreToolUse", **call)
    assert clone.store.write(cohort.review, clone.after(900)) == []
    clone.hear("PostToolUse", 900, **call)
    notices = [clone.store.write(cohort.review, clone.after(at)) for at in (1_199, 1_201, 1_202)]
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
    clone.shop.write({"new/guide.md": "x", "fix.diff": "--- a/docs/guide.md\n+++ b/docs/guide.md\n"})
    clone.judge("prettier --check docs/guide.md; ruff check docs/guide.md; git diff docs/guide.md")
    assert clone.held(0) == []
    clone.judge(command)
    assert "docs/guide.md" in clone.held(0)
    assert "claude one holds docs" in "".join(clone.judge(command, session="two").context)
