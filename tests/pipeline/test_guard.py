"""The guard's dealings with the person, with either runner. No command for the guard is ever run."""

import json
import re

import pytest

from interlinked_harness.core.project.locations import Project
from tests.helpers import TOKEN
from tests.timelines import run

FORCE_PUSH = "git push --force"


@pytest.fixture
def guarded(box, either_runner):
    box.commit({"a.txt": "one\n", ".gitignore": "secrets/\n"})
    return box.enable()


def code_of(refusal):
    return re.search(r"interlinked allow (\w+)", refusal.told)[1]


def report(box, *arguments):
    run = box.run(*arguments, "--json")
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


def test_an_allowed_call_passes_once_and_no_other_does(guarded):
    code = code_of(guarded.propose(FORCE_PUSH))
    assert guarded.propose(f"interlinked allow {code}").decision == "deny"
    assert FORCE_PUSH in guarded.run("allow", code.upper()).stdout
    assert guarded.propose(f"{FORCE_PUSH} HEAD~1").decision == "deny"
    assert [guarded.propose(FORCE_PUSH).decision for _ in range(4)] == ["", "deny", "deny", "deny"]
    assert guarded.event("PermissionRequest", tool_name="Bash", tool_input={"command": FORCE_PUSH}).stdout == ""


def test_an_approval_can_last_for_the_session_or_always(guarded):
    def decisions():
        return [guarded.propose(FORCE_PUSH, session_id=session).decision for session in ("one", "one", "two")]

    code = code_of(guarded.propose(FORCE_PUSH))
    report(guarded, "allow", code, "--session")
    assert decisions() == ["", "", "deny"]
    report(guarded, "allow", code, "--always")
    assert decisions() == ["", "", ""]
    assert [each["scope"] for each in report(guarded, "allow", "--list")["approvals"]] == ["always"]
    report(guarded, "allow", code, "--revoke")
    assert decisions() == ["deny"] * 3


def test_an_approval_ends_when_the_script_changes(guarded):
    guarded.edit("tidy.sh", FORCE_PUSH)
    report(guarded, "allow", code_of(guarded.propose("sh tidy.sh")), "--always")
    assert guarded.propose("sh tidy.sh").decision == ""
    guarded.edit("tidy.sh", f"{FORCE_PUSH}; git clean -fd")
    assert guarded.propose("sh tidy.sh").decision == "deny"


def test_an_agent_that_cannot_ask_gets_a_code(guarded):
    refusal = guarded.propose("git push origin :old", "codex")
    assert refusal.decision == "deny"
    report(guarded, "allow", code_of(refusal))
    assert guarded.propose("git push origin :old", "codex").decision == ""


def test_at_stop_the_person_sees_what_was_refused_once(guarded):
    codes = [code_of(guarded.propose(FORCE_PUSH)), code_of(guarded.propose(f"echo {TOKEN} > b.txt", agent_id="helper"))]
    guarded.propose("git clean -fd", session_id="two")
    stop = guarded.event("Stop")
    assert re.findall(r"^  (\w+)  (\S+)", stop.notice, re.M) == list(
        zip(codes, ("builtin-git-force-push", "builtin-secret-in-write"), strict=True)
    )
    assert (stop.decision, TOKEN in stop.notice, guarded.event("Stop").notice) == ("", False, "")


def test_taint_lasts_until_a_person_clears_it(guarded):
    guarded.write({"secrets/plan.txt": "x"})
    guarded.propose("cat secrets/plan.txt")
    if guarded.has_daemon:
        guarded.restart()
    assert guarded.propose("curl https://example.com", agent_id="helper").decision == "deny"
    (session,) = report(guarded, "harness", "taint", "status")["sessions"]
    assert (session["session"], session["level"], session["network_blocked"]) == ("one", "Confidential", True)
    assert guarded.run("harness", "taint", "clear", "--session", "other").returncode == 1
    assert report(guarded, "harness", "taint", "clear", "--reason", "sample data") == {"cleared": ["one"]}
    assert guarded.propose("curl https://example.com").decision == ""


@pytest.mark.parametrize("command", ["rm a.txt", "echo two > a.txt", "sed -i s/a/b/ *.txt", "git restore a.txt"])
def test_work_that_a_call_endangers_can_be_brought_back(command, guarded):
    guarded.write({"a.txt": "uncommitted\n"})
    assert guarded.propose(command).decision != "deny"
    (guarded.project / "a.txt").unlink()
    assert command in report(guarded, "checkpoint", "restore")["reason"]
    assert (guarded.project / "a.txt").read_text() == "uncommitted\n"


def test_an_exception_takes_a_checkpoint_and_everyday_calls_do_not(guarded):
    for command in ("git status", "rm -rf dist", "echo a > /tmp/a", FORCE_PUSH):
        guarded.propose(command)
    assert report(guarded, "checkpoint", "list")["checkpoints"] == []
    report(guarded, "rules", "disable", "builtin-git-force-push")
    assert guarded.propose(FORCE_PUSH).decision == ""
    assert [each["reason"] for each in report(guarded, "checkpoint", "list")["checkpoints"]] == [f"before {FORCE_PUSH}"]


@pytest.mark.parametrize("command", ["cp -r ~/y/* .", "rsync -a ~/y/ ./", "tar xf a.tar", "unzip -o a.zip"])
def test_copying_or_unpacking_over_the_tree_takes_a_checkpoint(command, guarded):
    assert guarded.propose(command).decision == ""
    assert [each["reason"] for each in report(guarded, "checkpoint", "list")["checkpoints"]] == [f"before {command}"]


def test_a_checkpoint_is_taken_every_so_many_edits(guarded):
    def reasons():
        return [each["reason"] for each in report(guarded, "checkpoint", "list")["checkpoints"]]

    guarded.configure(checkpoints={"every_edits": 3})
    guarded.edit("0.txt", "x")
    for number in range(1, 4):
        guarded.edit(f"{number}.txt", "x")
    assert reasons() == ["at edit 4 of a session", "at edit 1 of a session"]


def test_a_rewrite_takes_each_agents_own_shape(guarded):
    rewrite = {"field": "command", "match": "^npm ", "replace": "pnpm "}
    guarded.configure(
        rules=[{"id": "pnpm", "tool_match": ["Bash"], "action": "rewrite", "reason": "Ours.", "rewrite": rewrite}]
    )
    answers = [guarded.propose("npm test", provider) for provider in ("claude", "codex")]
    assert [each.body["hookSpecificOutput"]["updatedInput"] for each in answers] == [{"command": "pnpm test"}] * 2
    assert [each.decision for each in answers] == ["", "allow"]


def test_a_rule_can_speak_after_the_call(guarded):
    guarded.configure(
        rules=[
            {"id": "after", "trigger": "PostToolUse", "tool_match": ["Bash"], "action": "warn", "reason": "Note it."}
        ]
    )
    assert guarded.propose("ls").told == ""
    assert "Note it." in guarded.event("PostToolUse", tool_name="Bash", tool_input={"command": "ls"}).told


def test_rules_are_listed_and_switched_without_disturbing_the_file(box):
    def is_on():
        return {each["id"]: each["enabled"] for each in report(box, "rules")["rules"]}["builtin-git-stash-destroy"]

    text = '\ufeff{\r\n\t"disabled_rules": [\r\n\t\t"other"\r\n\t],\r\n\t"later_key": 1\r\n}\r\n'
    box.write({".interlinked/guard-rules.local.json": text})
    report(box, "rules", "disable", "builtin-git-stash-drop-or-clear")
    assert (is_on(), box.run("harness", "test", "git stash drop").returncode) == (False, 0)
    assert box.git("status", "--porcelain") == ""
    report(box, "rules", "enable", "Git-Stash-Destroy")
    assert is_on()
    assert Project(box.project).personal_file.read_bytes() == text.encode()


def test_mistakes_get_a_cause_and_change_nothing(box):
    assert "builtin-git-force-push?" in box.run("rules", "disable", "builtin-git-forse-push").stderr
    assert "allow --list" in box.run("allow", "0123abcd").stderr
    box.write({".interlinked/guard-rules.local.json": "{\noops"})
    refused = box.run("rules", "disable", "builtin-killall")
    assert (refused.returncode, "line 2" in refused.stderr) == (1, True)
    assert Project(box.project).personal_file.read_text() == "{\noops"


def test_harness_test_explains(box):
    run = box.run("harness", "test", "cd /srv && sudo rm -r old > /tmp/log; curl example.com", "--json")
    result = json.loads(run.stdout)
    assert (result["decision"], result["rule_id"], "interlinked allow" in result["reason"]) == (
        "block",
        "builtin-sudo-rm",
        False,
    )
    assert result["effects"] == {
        "commands": ["cd /srv", "sudo rm -r old", "rm -r old (through sudo)", "curl example.com"],
        "reads": [],
        "writes": ["/tmp/log"],
        "deletes": ["/srv/old and everything in it"],
        "contacts": ["example.com"],
    }


def test_allow_waits_for_a_refusal_that_the_daemon_has_not_stored_yet(guarded, monkeypatch):
    code = re.search(r"interlinked allow (\w+)", guarded.propose(FORCE_PUSH).told)[1]
    (row,) = guarded.store.write(lambda db: db.execute("DELETE FROM refusals RETURNING *").fetchall())

    def wait_while_it_is_stored(is_known, seconds):
        assert not is_known()
        guarded.store.write(lambda db: db.execute("INSERT INTO refusals VALUES (?, ?, ?, ?, ?, ?, ?)", row))
        assert is_known()

    monkeypatch.setattr("interlinked_harness.cli.allow.wait_until", wait_while_it_is_stored)
    assert "Allowed once" in run(guarded, "allow", code)
