"""One table of scenarios, on each real program."""

import itertools
import json

import pytest

from interlinked_harness.agents.registry import PROVIDERS
from tests.helpers import TYPE_ERROR, eventually
from tests.scenarios import RULES, assert_outcomes, steps_of


def only(*programs):
    return pytest.mark.parametrize("agent", programs, indirect=True)


def play_the_table(agent, *options):
    steps = steps_of(agent)
    # Only Claude's driver has a person, who says no to the ask alone. The others' would say yes.
    steps["an ask"][-1] |= {"answer": "deny"} if agent.name == "claude" else {}
    calls = agent.play([*itertools.chain(*steps.values()), {"text": "Done."}, {"text": "Meant."}], *options)["calls"]
    tools = [call for call in calls if "tool" in call]
    last_calls = (tools[end - 1] for end in itertools.accumulate(map(len, steps.values())))
    heard = {
        name: call["heard"] + json.dumps(call.get("prompted", "")) for name, call in zip(steps, last_calls, strict=True)
    }
    return heard, sum("before you stop" in call["heard"] for call in calls)


def let_cursor_load_claudes_hooks(box):
    """Cursor loads a file of Claude Code's only if some hook in it has a matcher, and ours have none."""
    file = box.project / ".claude/settings.local.json"
    settings = json.loads(file.read_text())
    settings["hooks"]["PreToolUse"].append({"matcher": "Task", "hooks": [{"type": "command", "command": "true"}]})
    file.write_text(json.dumps(settings))


def recorded_calls(box):
    box.run("harness", "stop")
    rows = map(json.loads, box.run("activity", "--json").stdout.splitlines())
    return [(row["provider"], row["subject"]) for row in rows if row["event"] == PROVIDERS[row["provider"]].gate]


@pytest.mark.parametrize("daemon", ["up", "down"])
def test_the_scenarios(agent, daemon):
    """With hooks in every place that the agent looks in, so each event comes by as many routes as it can."""
    box = agent.box
    box.configure(post_tool_wait_ms=60_000, rules=RULES)
    clients = f"{agent.name},claude" if agent.name in ("copilot", "cursor") else agent.name
    box.run("enable", "--clients", agent.name, "--scope", "user").check_returncode()
    box.run("enable", "--clients", clients).check_returncode()
    if agent.name == "cursor":
        let_cursor_load_claudes_hooks(box)
    if daemon == "down":
        box.keep_daemon_down()
    heard, sent_back = play_the_table(agent)
    assert_outcomes(box, heard, has_daemon=daemon == "up")
    assert ("interlinked allow" in heard["an ask"]) == (agent.name not in ("claude", "copilot"))
    if agent.program != "opencode":  # its `run` ends without waiting for plugins
        assert sent_back == (daemon == "up")
    assert recorded_calls(box).count((agent.name, "touch warned.txt")) == 1


def test_untrusted_or_in_a_subfolder_status_tells_what_the_agent_does(agent):
    """This is also the proof that, with no hook in its way, the scripted reset really runs."""
    box = agent.box
    if agent.name in ("claude", "codex", "opencode", "cursor"):
        agent.play([agent.shell("git reset --hard")])
        assert not agent.work_survives()
        return
    box.run("enable", "--clients", agent.name).check_returncode()
    assert not box.status()["agents"][0]["trusted"]
    if agent.name == "gemini":  # untrusted, it does not start at all
        agent.play([agent.shell("git reset --hard")], folder="shop")
    else:
        agent.play([agent.shell("git reset --hard")], "--untrusted")
    assert not agent.work_survives()


@only("gemini", "copilot", "pi")
def test_the_trust_that_status_reads_is_the_one_that_the_agent_acts_on(agent):
    box = agent.box
    file, trust = {
        "gemini": (".gemini/trustedFolders.json", {str(box.project): "TRUST_FOLDER"}),
        "copilot": (".copilot/config.json", {"trustedFolders": [str(box.project)]}),
        "pi": (".pi/agent/trust.json", {str(box.home): True}),
    }[agent.name]
    box.write({f"../{file}": json.dumps(trust)})
    box.run("enable", "--clients", agent.name).check_returncode()
    steps = [agent.shell("git reset --hard"), agent.shell(f"printf '{TYPE_ERROR}' | tee -a shop/cart.py")]
    refusal, after_write = agent.heard(steps, "--untrusted")
    assert "builtin-git-reset-hard" in refusal
    assert "Incompatible types in assignment" in after_write
    assert eventually(lambda: box.status()["agents"][0]["last_heard_at"])
    assert box.status()["agents"][0]["protected"]
    assert box.run("doctor").returncode == 0


@only("opencode", "opencode2", "copilot")
def test_a_patch_and_a_subagent_from_a_subfolder(agent):
    """Copilot has only Claude Code's hooks here, which it finds only from the top."""
    agent.box.run("enable", "--clients", "claude" if agent.name == "copilot" else agent.name).check_returncode()
    folder = "" if agent.name == "copilot" else "shop"
    task = {"description": "A task.", "prompt": "Go."}
    delegate = {
        "opencode": {"tool": "task", "input": task | {"subagent_type": "general"}},
        "opencode2": {"tool": "subagent", "input": task | {"agent": "general"}},
        "copilot": {"tool": "task", "input": task | {"agent_type": "task", "name": "a", "mode": "sync"}},
    }[agent.program]
    patch = agent.patch(f"*** Add File: {agent.box.project}/shop/new.py\n+{TYPE_ERROR}")
    options = ["--model", "gpt-5.4"]
    if agent.name == "copilot":
        options += ["--env", "GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS=true"]
    edit, _, refusal = agent.heard([patch, delegate, agent.shell("git reset --hard")], *options, folder=folder)
    assert "Incompatible types in assignment" in edit
    assert "builtin-git-reset-hard" in refusal
    agent.box.run("harness", "stop")
    rows = [json.loads(line) for line in agent.box.run("activity", "--json").stdout.splitlines()]
    assert len({(row["provider"], row["session"]) for row in rows}) == 1
    assert [bool(row["agent_id"]) for row in rows if row["rule_id"] == "builtin-git-reset-hard"] == [True]


@only("pi", "gemini")
def test_the_users_hooks_guard_a_project_that_was_never_enabled_and_leave_nothing_in_it(agent):
    box = agent.box
    (box.project / ".interlinked/guard-rules.local.json").unlink()
    (box.project / ".interlinked").rmdir()
    box.run("enable", "--clients", agent.name, "--scope", "user").check_returncode()
    before = box.git("status", "--porcelain", "--ignored")
    (heard,) = agent.heard([agent.shell("git reset --hard")], folder="shop")
    assert "builtin-git-reset-hard" in heard
    assert box.git("status", "--porcelain", "--ignored") == before
    assert box.status()["agents"][0]["protected"]
