"""What a release has stored opens whole in today's code.

A state folder is keyed by its project's path and is full of paths and times, so the real release writes it here. Each
story below is a generator: the release serves the part before its `yield`, and today's code the part after it. They
share one project and one daemon of each build, and each has its own sessions and files.
"""

import json
import re
from pathlib import Path

from scripts.redis_server import teammate_of
from tests.gated import CITATIONS, CLEAN, DRAFT, INVENTED, add_gate, declare
from tests.helpers import Gate, eventually
from tests.released.installs import ask_installed, ask_today, printed

STYLE = {"id": "style", "kind": "command", "paths": ["content/notes/*.md"], "command": "sh style.sh"}
OLDER = "BAD older\nfine\n"
# Their older errors are not committed, so only a stored baseline can excuse them.
WITH_OLDER_ERRORS = ("told.txt", "unchecked.txt", "written.txt", "generated.txt")


def assert_kept(stored, read):
    """Asserts that each row that the release showed is still shown, with all its values. Fields may be added."""
    assert stored
    for row in stored:
        assert any(row.items() <= each.items() for each in read), row


def assert_only_the_introduced_error_by_stop(box, session, name):
    stop = box.event("Stop", session_id=session)
    assert stop.decision == "block"
    assert f"{name}:3: BAD introduced" in stop.told
    assert "BAD older" not in stop.stdout
    assert "NOT CHECKED" not in stop.stdout


def write_call(box, name, content, session):
    arguments = {"file_path": str(box.project / name), "content": content}
    return {"tool_name": "Write", "tool_input": arguments, "tool_use_id": name, "session_id": session}


def shell_call(session):
    """A command whose writes the guard cannot foresee. It is never run."""
    return {"tool_name": "Bash", "tool_input": {"command": "./generate"}, "tool_use_id": session, "session_id": session}


def outside_content(box):
    """Every path of the project that an install could add or change, with a file's bytes."""
    paths = [*box.project.glob(".git/info/exclude")]
    for top in box.project.glob(".*"):
        if top.name != ".git":
            paths += [top, *top.rglob("*")]
    return {path: path.is_file() and path.read_bytes() for path in paths if path.name != "guard-rules.local.json"}


def the_install_record(box, **_):
    box.write({".claude/settings.local.json": '{\r\n\t"model":   "mine"\r\n}', ".gemini/settings.json": "{}"})
    before = outside_content(box)
    ask_installed(box, "enable", "--clients", "all")
    assert outside_content(box) != before
    yield
    state = Path(ask_today(box, "status")["state_dir"])
    assert state.exists()
    (box.project / ".interlinked/config.local.json").unlink()
    del before[box.project / ".interlinked/config.local.json"]
    ask_installed(box, "disable", "--uninstall")
    assert outside_content(box) == before
    assert [each.name for each in state.iterdir()] == ["timeline"]
    ask_installed(box, "disable", "--uninstall", "--purge")
    assert not state.exists()


def refusals_and_approvals(box, **_):
    def passes(name, session="refused"):
        return not box.propose(f"git push --force origin {name}", session_id=session).decision

    codes = {}
    for name in ("once", "session", "always", "later"):
        told = box.propose(f"git push --force origin {name}", session_id="refused").told
        codes[name] = re.search(r"interlinked allow (\w{8})", told)[1]
    ask_installed(box, "allow", codes["once"])
    ask_installed(box, "allow", codes["session"], "--session")
    ask_installed(box, "allow", codes["always"], "--always")
    stored = ask_installed(box, "allow", "--list")
    yield
    read = ask_today(box, "allow", "--list")
    assert_kept(stored["refusals"], read["refusals"])
    assert_kept(stored["approvals"], read["approvals"])
    assert [passes("once", "other"), passes("once", "other")] == [True, False]
    assert [passes("session"), passes("session"), passes("session", "other")] == [True, True, False]
    assert [passes("always"), passes("always", "other")] == [True, True]
    assert not passes("later")
    ask_today(box, "allow", codes["later"])
    assert passes("later")


def taint(box, **_):
    box.write({"secrets/word": "swordfish\n"})
    read = {"tool_name": "Read", "tool_input": {"file_path": str(box.project / "secrets/word")}, "tool_use_id": "read"}
    box.event("PreToolUse", session_id="tainted", **read)
    box.event("PostToolUse", session_id="tainted", tool_response={"file": {"content": "swordfish\n"}}, **read)
    stored = ask_installed(box, "harness", "taint", "status")
    yield
    assert_kept(stored["sessions"], ask_today(box, "harness", "taint", "status")["sessions"])
    assert box.propose("curl https://example.com", session_id="tainted").decision == "deny"
    assert not box.propose("curl https://example.com", session_id="other").decision


def a_checkpoint(box, **_):
    precious = box.project / "precious.bin"
    precious.write_bytes(b"never committed\r\n\xff")
    precious.chmod(0o750)
    call = shell_call("deleting") | {"tool_input": {"command": "rm precious.bin"}}
    box.event("PreToolUse", **call)
    stored = eventually(lambda: ask_installed(box, "checkpoint", "list")["checkpoints"])
    precious.unlink()
    box.event("PostToolUse", **call)
    yield
    for each in stored:
        del each["differences"]
    assert_kept(stored, ask_today(box, "checkpoint", "list")["checkpoints"])
    ask_today(box, "checkpoint", "restore", stored[0]["id"], "precious.bin")
    assert (precious.read_bytes(), precious.stat().st_mode & 0o777) == (b"never committed\r\n\xff", 0o750)


def the_error_history(box, **_):
    box.edit("mended.txt", "BAD the connection timed out\n", session_id="mending")
    box.edit("mended.txt", "the connection is retried\n", session_id="mending")
    stored = eventually(lambda: ask_installed(box, "errors", "list")["failures"])
    yield
    assert_kept(stored, ask_today(box, "errors", "list")["failures"])
    assert "+ the connection is retried" in box.edit("alike.txt", "BAD the connection timed out\n").told


def an_open_error_that_was_told(box, **_):
    assert "BAD introduced" in box.edit("told.txt", OLDER + "BAD introduced\n", session_id="told").told
    yield
    assert_only_the_introduced_error_by_stop(box, "told", "told.txt")


def a_trusted_gate_and_a_doubted_key(box, **_):
    assert ask_installed(box, "gate", "trust", "style")["approved"]
    box.event("PreToolUse", **shell_call("citing"))
    box.write({"refs.bib": (box.project / "refs.bib").read_text() + "@book{doubted,}\n"})
    box.event("PostToolUse", **shell_call("citing"))
    yield
    box.write({"content/notes/a.md": "very good\n", DRAFT: CLEAN + "@doubted\n"})
    gates = {each["id"]: each for each in ask_today(box, "gate", "check", "content/notes/a.md", DRAFT)["gates"]}
    assert "very good" in str(gates["style"]["faults"])
    assert [each["key"] for each in gates["citations"]["faults"]] == ["doubted"]
    box.write({"content/notes/a.md": "good\n"})
    ask_today(box, "gate", "trust", "--yes")
    assert ask_today(box, "gate", "check")["ok"]


def a_draft_that_changes_in_mid_turn(box, **_):
    assert not box.edit(DRAFT, CLEAN * 2, session_id="drafting").decision
    yield
    box.write({DRAFT: CLEAN + INVENTED})  # by a background job
    assert not box.event("Stop", session_id="bystander").decision
    stop = box.event("Stop", session_id="drafting")
    box.write({DRAFT: CLEAN})
    assert stop.decision == "block"
    assert "@knuth1985" in stop.told


def a_write_in_flight(box, **_):
    call = write_call(box, "written.txt", OLDER + "BAD introduced\n", "writing")
    assert not box.event("PreToolUse", **call).decision
    yield
    stash = "git stash push -- written.txt"
    assert not box.propose(stash, session_id="stashing").decision
    box.event("SessionEnd", session_id="stashing")
    box.write({"written.txt": call["tool_input"]["content"]})
    box.event("PostToolUse", **call)
    assert "builtin-cohort-git-stash" in box.propose(stash, session_id="stashing").told
    assert_only_the_introduced_error_by_stop(box, "writing", "written.txt")


def a_shell_call_in_flight(box, **_):
    assert not box.event("PreToolUse", **shell_call("generating")).decision
    yield
    box.write({"generated.txt": OLDER + "BAD introduced\n"})
    box.event("PostToolUse", **shell_call("generating"))
    assert_only_the_introduced_error_by_stop(box, "generating", "generated.txt")


def an_error_whose_check_had_not_run(box, gate, **_):
    gate.hold()
    assert "NOT CHECKED: gate" in box.edit("unchecked.txt", OLDER + "BAD introduced\n", session_id="waiting").told
    gate.running()
    yield
    gate.release()
    box.configure(**gate.settings)
    assert_only_the_introduced_error_by_stop(box, "waiting", "unchecked.txt")


def the_activity(box, **_):
    stored = [json.loads(line) for line in box.run("activity", "--json").stdout.splitlines()]
    yield
    assert_kept(stored, [json.loads(line) for line in printed(box, "activity", "--json").splitlines()])


def the_redis_keys_and_queued_events(box, redis, **_):
    def refused_rules(where):
        return [each["rule_id"] for each in ask_today(where, "team", "status")["recent_refusals"] or ()]

    def is_all_sent():
        report = ask_installed(box, "team", "status")
        is_held = any(each["path"] == "held.md" and each["confirmed"] for each in report["reservations"])
        return is_held and not report["link"]["queued_events"]

    pattern = {"field": "command", "regex": "^deploy"}
    rule = {"id": "no-deploy", "action": "block", "tool_match": ["Bash"], "patterns": [pattern], "reason": "Frozen."}
    box.write({"../rules.json": json.dumps({"rules": [rule]})})
    ask_installed(box, "team", "rules", "push", "../rules.json")
    assert box.propose("git clean -fdx", session_id="sent").decision
    box.event("PreToolUse", **write_call(box, "held.md", "mine", "holding"))
    eventually(is_all_sent)
    redis.close()
    assert "builtin-git-reset-hard" in box.propose("git reset --hard", session_id="queued").told
    yield
    redis.start()
    # A new clone has nothing cached, and today's daemon has not run here yet: all that it learns, the release wrote.
    with teammate_of(box, redis.url, "Second") as other:
        eventually(lambda: "Frozen." in other.propose("deploy now").told)
        eventually(lambda: "First (claude holding) holds held.md" in other.propose("echo x > held.md").told)
        assert any("git-clean" in each for each in refused_rules(other))
        assert "builtin-git-reset-hard" not in refused_rules(other)
    ask_installed(box, "harness", "start")
    eventually(lambda: "builtin-git-reset-hard" in refused_rules(box))


# Today's code takes them up in the opposite order.
STORIES = (
    the_install_record,
    refusals_and_approvals,
    taint,
    a_checkpoint,
    the_error_history,
    an_open_error_that_was_told,
    a_trusted_gate_and_a_doubted_key,
    a_draft_that_changes_in_mid_turn,
    a_write_in_flight,
    a_shell_call_in_flight,
    an_error_whose_check_had_not_run,
    the_activity,
    the_redis_keys_and_queued_events,
)


def test_what_the_release_stored_opens_whole(box, redis, release, today, subtests):
    add_gate(box)
    declare(box, CITATIONS, STYLE)
    box.commit({"style.sh": '! grep -Hn very "$@"\n'} | dict.fromkeys(WITH_OLDER_ERRORS, "fine\n"))
    box.write(dict.fromkeys(WITH_OLDER_ERRORS, OLDER))
    box.write({".interlinked/config.local.json": json.dumps({"server_url": redis.url, "agent_name": "First"})})
    gate = Gate(box, version=1, checkpoints={"timeout_ms": 10_000})

    release.install(box)
    stories = [story(box, gate=gate, redis=redis) for story in STORIES]
    for story in stories:
        next(story)
    ask_installed(box, "harness", "stop")

    today.install(box)
    for story in reversed(stories):
        with subtests.test(story.__name__):
            next(story, None)
