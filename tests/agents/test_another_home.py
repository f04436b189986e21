"""A checkout that was enabled under one HOME, opened by an agent under another, where the launcher is missing."""

import copy

REFUSALS = {
    "claude": 'blocking because onFailure is "block"',
    "codex": "configured to block continuation on failure",
    "opencode": "[interlinked:harness-unreachable]",
    "copilot": "Denied by preToolUse hook",
    "cursor": "configured to fail closed",
    "pi": "[interlinked:harness-unreachable]",
}


def test_a_hook_that_cannot_start_stops_the_call(agent):
    owner = agent.box
    owner.run("enable", "--clients", agent.name).check_returncode()
    owner.run("harness", "stop").check_returncode()
    agent.box = copy.copy(owner)
    agent.box.home = owner.home.with_name("another")
    agent.box.home.mkdir()
    report = agent.play([agent.shell("touch ran.txt"), {"text": "Done."}], may_fail=True)
    assert not (owner.project / "ran.txt").exists()
    if agent.name == "gemini":  # it stops at the prompt's hook, so the model is never asked
        assert report["model_turns"] == 0
        assert "interlinked/hook" in report["stderr"]
    else:
        (call,) = (each for each in report["calls"] if "tool" in each)
        assert REFUSALS[agent.name] in call["heard"]
