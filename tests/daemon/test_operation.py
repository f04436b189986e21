"""Status, tuning and looking back."""

import json
import os
import re
import signal
import subprocess
import time

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.helpers import GOOD, Gate, eventually, find
from tests.sandbox import Sandbox

HOSTILE = "git push --force # [bold red]x[/] [link=a]\x1b]0;title\x07\x1b[2J\u202e"


def lines_of(run):
    return [json.loads(line) for line in run.stdout.splitlines()]


def test_the_dashboard(enabled):
    enabled.edit("shop/cart.py", GOOD + "\n")
    enabled.propose(HOSTILE, session_id="\x1b[31mred")
    eventually(lambda: enabled.status()["recent_refusals"])
    enabled.env["COLUMNS"] = "200"
    assert "[bold red]x[/]" in enabled.run("status").stdout
    del enabled.env["COLUMNS"]
    text = enabled.run("harness", "status").stdout
    assert re.match(r"Claude Code +protected +installed, heard from \d+ s ago\n", text)
    assert re.search(
        r"^Codex +NOT PROTECTED +installed, not trusted, no call from it yet\n +Codex does not trust", text, re.M
    )
    assert re.search(r"^quality +[123]/2 +0 +0 .* m?s .* MB +0 +0$", text, re.M)
    assert re.search(r"^Hook latency p50 .*[▁-█] 30 min$", text, re.M)
    assert re.search(r"^Refused .* builtin-git-force-push  ", text, re.M)
    assert not re.search("[\x1b\x07\u202e]", text)
    assert max(len(line) for line in text.splitlines() if not line.startswith("Project")) <= 80


def test_the_dashboard_tells_a_question_from_a_refusal_and_names_events_in_words(enabled):
    assert enabled.propose("git commit --no-verify -m x").decision == "ask"
    enabled.event("Stop")
    eventually(lambda: [each["event"] for each in enabled.status()["active_agents"]] == ["Stop"])
    text = enabled.run("status").stdout
    assert re.search(r"^Refused .* \(asked\)  git commit", text, re.M)
    assert re.search(r"^Active .* ended its turn", text, re.M)


def test_prometheus_and_watching(enabled):
    enabled.edit("shop/cart.py", GOOD + "\n")
    families = list(text_string_to_metric_families(enabled.run("status", "--format", "prometheus").stdout))
    samples = {}
    for sample in (each for family in families for each in family.samples):
        assert sample.labels.pop("project") == str(enabled.project)
        samples[sample.name, *sample.labels.values()] = sample.value
    assert (samples["interlinked_up",], samples["interlinked_agent_protected", "codex"]) == (1, 0)
    assert samples["interlinked_pool_jobs_total", "structural"] >= 3
    assert {family.type for family in families} == {"gauge", "counter"}
    command = [enabled.bin / "interlinked", "status", "--watch", "--json", "--interval", "0.1"]
    with subprocess.Popen(command, cwd=enabled.project, env=enabled.env, stdout=subprocess.PIPE) as watch:
        assert json.loads(watch.stdout.readline())["running"]
        enabled.run("harness", "stop")
        assert next(report for report in map(json.loads, watch.stdout) if not report["running"])
        watch.send_signal(signal.SIGINT)
        watch.communicate()
    assert watch.returncode == 0


def test_every_daemon_of_this_user(enabled):
    with Sandbox(enabled.home.parent, "second").stopping() as other:
        other.run("harness", "start").check_returncode()
        report = json.loads(enabled.run("status", "--all", "--json").stdout)
        assert sorted(each["project"] for each in report["daemons"]) == [str(enabled.project), str(other.project)]
        assert report["total_rss_mb"] == pytest.approx(sum(each["total_rss_mb"] for each in report["daemons"]))
        os.kill(other.status()["pid"], signal.SIGSTOP)
        listed = enabled.run("status", "--all")
        assert (listed.returncode, "SILENT" in listed.stdout, "2 daemons" in listed.stdout) == (1, True, True)


def test_a_bottleneck_is_named_and_scaling_mends_it_without_losing_a_job(enabled):
    gate = Gate(enabled, workers={"quality": {"size": 1}})
    gate.hold()
    for name in "abc":
        enabled.edit(f"{name}.txt", "BAD\n")
    eventually(lambda: "Run: interlinked harness scale quality=2" in enabled.run("status").stdout)
    enabled.run("harness", "scale", "Quality=4", "structural.max-rss-mb=900").check_returncode()
    gate.running(3)
    enabled.run("harness", "scale", "quality=1").check_returncode()
    gate.release()
    assert all(f"{name}.txt:1" in told for told in [enabled.event("Stop").told] for name in "abc")
    eventually(lambda: len(enabled.status()["pools"]["quality"]["workers"]) == 1)
    saved = json.loads((enabled.project / ".interlinked/guard-rules.local.json").read_text())
    assert (saved["workers"], "gate" in saved["quality_checks"]) == (
        {"quality": {"size": 1}, "structural": {"max_rss_mb": 900}},
        True,
    )
    pool = enabled.status()["pools"]["quality"]
    assert (pool["restarts"], os.getpriority(os.PRIO_PROCESS, pool["workers"][0]["pid"]) > os.nice(0)) == (0, True)


@pytest.mark.parametrize("setting", ["quality=0", "quality=many", "quality", "nothing=1", "quality.speed=1"])
def test_scale_refuses_nonsense_and_writes_nothing(setting, box):
    run = box.run("harness", "scale", "structural=2", setting)
    assert (run.returncode, setting in run.stderr, (box.project / ".interlinked").exists()) == (2, True, False)


def test_activity_and_latency(enabled):
    enabled.propose("ls", session_id="abc")
    enabled.propose(HOSTILE, "codex", session_id="xyz")
    enabled.edit("shop/cart.py", GOOD + "\n")
    eventually(lambda: len(lines_of(enabled.run("activity", "--json"))) == 4)

    def found(*options):
        return [(each["session"], each["verdict"]) for each in lines_of(enabled.run("activity", "--json", *options))]

    assert (
        found("--verdict", "BLOCK")
        == found("--agent", "Codex")
        == found("--rule", "builtin-git-force-push")
        == [("xyz", "block")]
    )
    assert (found("--agent", "ab", "--since", "1h"), found("--until", "1h")) == ([("abc", "allow")], [])
    assert found("-n", "1") == [("one", "allow")]
    assert "\x1b" not in enabled.run("activity").stdout
    assert enabled.run("activity", "--since", "lately").returncode == 2
    command = [enabled.bin / "interlinked", "activity", "--follow", "--agent", "later"]
    with subprocess.Popen(command, cwd=enabled.project, env=enabled.env, stdout=subprocess.PIPE) as follow:
        enabled.propose("echo followed", session_id="later")
        assert b"echo followed" in follow.stdout.readline()
        follow.send_signal(signal.SIGINT)

    def timed_checks():
        return [each["name"] for each in json.loads(enabled.run("harness", "latency", "--json").stdout)["checks"]]

    eventually(lambda: "import_resolution" in timed_checks())
    assert re.search(r"^PreToolUse Bash +3 ", enabled.run("harness", "latency", "--by-tool").stdout, re.M)


def test_a_pause_shows_and_ends_by_itself(enabled):
    enabled.run("enable", "--block-worktrees").check_returncode()
    assert enabled.run("disable", "--until", "2001-01-01").returncode == 2
    enabled.run("disable", "--until", "30m", "--reason", "a big rebase").check_returncode()
    assert re.search(r"Paused until \w+ \d\d:\d\d \(a big rebase\)", enabled.event("UserPromptSubmit").notice)
    assert enabled.propose("git push --force").stdout == ""
    status = enabled.status()
    assert (status["liveness"], status["agents"][0]["protected"], enabled.run("doctor").returncode) == (
        "not_running",
        False,
        1,
    )
    find(enabled.home, "paused")[0].write_text(json.dumps({"until": time.time() - 1}))
    assert enabled.propose("git push --force").decision == "deny"
    eventually(lambda: enabled.status()["running"])
    eventually(lambda: "WorktreeCreate" in (enabled.project / ".claude/settings.local.json").read_text())


def test_only_a_daemon_that_a_hook_started_ends_when_idle(enabled):
    enabled.configure(idle_exit_s=0.5)
    first = enabled.status()["pid"]
    beats = find(enabled.home, "daemon.lock")[0]
    for _ in range(2):
        eventually(lambda last=beats.stat().st_mtime: beats.stat().st_mtime != last)  # noqa: B008
    assert enabled.status()["pid"] == first
    enabled.run("harness", "stop")
    enabled.propose("ls")
    eventually(lambda: '"idle"' in beats.with_name("daemon.log").read_text())
    eventually(lambda: enabled.status()["liveness"] == "not_running")
