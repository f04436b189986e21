import json
import os
import re
import signal

import psutil
import pytest

from scripts.redis_server import join, teammate_of
from tests.helpers import TOKEN, eventually, kill_daemon

THEIRS = "builtin-reserved-by-teammate"


def try_write(box, name, **fields):
    """Only the hook before it."""
    arguments = {"file_path": str(box.project / name), "content": "x"}
    return box.event("PreToolUse", tool_name="Write", tool_input=arguments, **fields)


def team(box):
    return box.status()["team"]


def known_to(box):
    return {each["path"] for each in team(box)["reservations"] if each["whose"] != "here"}


def summaries(redis):
    entries = [entry for key in redis.client.keys("*:events") for _, entry in redis.client.xrange(key)]
    return [json.loads(each[b"event"])["summary"] for each in entries]


@pytest.fixture
def pair(box, redis):
    box.commit({"a.txt": "a", "docs/b.txt": "b", ".gitignore": "*.log\n"})
    join(box, redis.url, "First")
    with teammate_of(box, redis.url, "Second") as other:
        eventually(lambda: team(box)["link"]["connected"] and team(other)["link"]["connected"])
        yield box, other
    eventually(lambda: not other.processes())


def test_with_no_server_a_sibling_is_warned_and_nothing_connects(enabled):
    assert "reserved" not in enabled.edit("a.txt", "1").told + try_write(enabled, "a.txt").told
    enabled.run("harness", "restart").check_returncode()
    warned = enabled.propose("echo 2 >> a.txt", "codex", session_id="two")
    assert (warned.decision, "claude one holds a.txt" in warned.told) == ("", True)
    assert "builtin-cohort-git-stash" in enabled.propose("git stash", session_id="three").told
    enabled.event("SessionEnd")
    assert not enabled.propose("git stash", session_id="three").decision
    assert "claude one" not in try_write(enabled, "a.txt", session_id="three").told
    assert not enabled.status()["pools"]["sync"]["workers"]
    assert not [each for process in enabled.processes() for each in process.net_connections("inet")]


def test_a_write_in_one_clone_blocks_the_other_until_it_is_released(pair):
    first, second = pair
    for name in ("run.log", "a.txt", "docs/b.txt"):
        try_write(first, name, tool_use_id=name)
    eventually(lambda: known_to(second) == {"a.txt", "docs/b.txt"})
    refused = try_write(second, "a.txt")
    assert refused.decision == "deny"
    assert re.search(r"First \(claude one\) holds a.txt until \d\d:\d\d", refused.told)
    for command in ("sed -i s/a/b/ a.txt", "echo x | tee free.txt a.txt", "mv docs manual"):
        assert THEIRS in second.propose(command).told
    assert not second.propose("cat a.txt > run.log").decision
    assert "free.txt" not in str(team(second)["reservations"])

    shown = eventually(lambda: (text := first.run("team", "status").stdout).count(THEIRS) == 4 and text)
    assert re.search(r"connected.*claude one: live.*a.txt: claude one.*Second: builtin", shown, re.S)
    stranger = second.run("team", "release", "a.txt")
    assert (stranger.returncode, "Only its holder" in stranger.stdout) == (1, True)
    first.run("team", "release", "b.txt", cwd=first.project / "docs").check_returncode()
    eventually(lambda: known_to(second) == {"a.txt"})
    first.event("SessionEnd")
    eventually(lambda: not known_to(second))
    assert not try_write(second, "a.txt").decision


def test_with_the_server_away_known_leases_hold_and_a_lost_race_is_told(pair, redis):
    first, second = pair
    try_write(first, "a.txt")
    eventually(lambda: known_to(second))
    redis.close()
    eventually(lambda: not any(team(each)["link"]["connected"] for each in pair))
    assert THEIRS in try_write(second, "a.txt").told
    assert [try_write(each, "new.txt").decision for each in pair] == ["", ""]
    assert "NOT CONNECTED" in first.run("team", "status").stdout
    redis.start()
    told = eventually(lambda: [text for each in pair if "refused your" in (text := each.propose("ls").told)])
    assert (len(told), "holds new.txt" in told[0]) == (1, True)


def test_no_event_is_lost_or_stored_twice_whatever_is_killed(box, redis):
    box.commit({"a.txt": "a"})
    join(box, redis.url, "First")
    sent = []

    def refuse_some():
        for _ in range(3):
            sent.append(f"git push --force --n{len(sent)}")
            assert box.propose(sent[-1]).decision == "deny"

    def kill_worker():
        workers = eventually(lambda: box.status()["pools"]["sync"]["workers"])
        psutil.Process(workers[0]["pid"]).kill()

    eventually(lambda: team(box)["link"]["connected"])
    # A frozen server stores the batch that is in its socket after its sender has died.
    os.kill(redis.process.pid, signal.SIGSTOP)
    refuse_some()
    kill_worker()
    os.kill(redis.process.pid, signal.SIGCONT)
    for fault in (redis.close, lambda: kill_daemon(box), redis.start):
        refuse_some()
        fault()
    refuse_some()
    eventually(lambda: len(summaries(redis)) >= len(sent) and not team(box)["link"]["queued_events"])
    assert summaries(redis) == sent


def test_pushed_rules_count_as_committed_ones(pair):
    first, second = pair
    pattern = {"field": "command", "regex": "^deploy"}
    rule = {"id": "no-deploy", "action": "block", "tool_match": ["Bash"], "patterns": [pattern], "reason": "Frozen."}
    document = {"rules": [rule], "disabled_rules": ["builtin-git-force-push"]}
    first.write({"rules.json": "\ufeff" + json.dumps(document, indent=1).replace("\n", "\r\n")})
    assert "disabled_rules" in first.run("team", "rules", "push", "rules.json").stdout
    eventually(lambda: "Frozen." in second.propose("deploy now").told)
    assert second.propose("git push --force").decision == "deny"
    second.write({".interlinked/config.json": "<<<<<<< HEAD"})
    second.run("harness", "restart").check_returncode()
    assert "Frozen." in second.propose("deploy now").told


def test_over_http_globs_block_and_a_token_goes_only_to_a_personal_url(box, mcp_server):
    mcp_server.held["src/auth/**"] = "elsewhere"
    box.commit({".interlinked/config.json": json.dumps({"server_url": mcp_server.url})})
    box.write({".interlinked/config.local.json": json.dumps({"access_token": "secret"})})
    box.run("enable", "--clients", "claude").check_returncode()
    eventually(lambda: known_to(box))
    assert "elsewhere holds src/auth/**" in try_write(box, "src/auth/new/a.txt").told
    assert not try_write(box, "src/author.txt").decision
    box.propose(f"PGPASS=hunter2 tool 'a; hunter2' --key {TOKEN} && git push --force <<END\nhunter2\nEND")
    eventually(lambda: "src/author.txt" in mcp_server.held and len(mcp_server.events) == 2)
    assert {each["event_type"] for each in mcp_server.events} == {"guard_block"}
    assert (mcp_server.tokens, mcp_server.events[1]["tool_input_summary"]) == ({None}, "tool --key; git push --force")
    assert not re.search(f"{TOKEN}|hunter2", str(mcp_server.events))
    assert "token is not sent" in box.run("team", "status").stdout
    personal = {"access_token": "secret", "server_url": mcp_server.url}
    box.write({".interlinked/config.local.json": json.dumps(personal)})
    eventually(lambda: "Bearer secret" in mcp_server.tokens)
