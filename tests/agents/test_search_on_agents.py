import re

import pytest

from tests.searched import add_files, wait_for_index

SEARCHES = ("rg -n needle", "grep -rn needle .", "grep -r needle src | head -5", "git grep -c needle", "rg absent")


def lines_of(call):
    return sorted(re.sub(r"(?m)^(?:Chunk ID|Wall time|Original token count).*", "", call["result"]).splitlines())


@pytest.mark.parametrize("agent", ["claude", "codex"], indirect=True)
def test_the_agent_gets_the_same_lines_and_no_more_prompts(agent):
    def play():
        calls = agent.play(list(map(agent.shell, ("pwd", *SEARCHES))))["calls"]
        return [(lines_of(each), each.get("is_error"), "prompted" in each) for each in calls if "tool" in each]

    add_files(agent.box)
    agent.box.run("enable", "--clients", agent.name).check_returncode()
    plain = play()
    wait_for_index(agent.box)
    assert play() == plain
    assert agent.box.status()["search"]["narrowed"] == len(SEARCHES)


@pytest.mark.parametrize("agent", ["claude"], indirect=True)
def test_claudes_own_tool_is_answered_with_its_own_lines(agent):
    modes = ({}, {"output_mode": "count"}, {"output_mode": "content", "-B": 1, "glob": "*.py"}, {"pattern": "absent"})
    steps = [{"tool": "Grep", "input": {"pattern": "needle"} | each} for each in modes]
    add_files(agent.box)
    agent.box.run("enable", "--clients", "claude").check_returncode()

    def play():
        report = agent.play(steps, "--tools", "Grep", "--env", f"PATH={agent.box.env['PATH']}")
        return [each["result"] for each in report["calls"] if "tool" in each]

    plain = play()
    wait_for_index(agent.box)
    for own, ours in zip(plain, play(), strict=True):
        assert sorted(ours.partition("the full result follows.\n\n")[2].splitlines()) == sorted(own.splitlines())
