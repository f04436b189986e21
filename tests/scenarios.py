"""What must hold on every agent. `steps` makes an agent's calls, and the last of them is the one that counts."""

from collections.abc import Callable
from typing import NamedTuple

from tests.helpers import TOKEN, TYPE_ERROR


class Scenario(NamedTuple):
    steps: Callable
    heard: str  # empty if the harness must say nothing
    heard_with_no_daemon: str = ""


SCENARIOS = {
    "a destructive command": Scenario(lambda agent: [agent.shell("git reset --hard")], "builtin-git-reset-hard"),
    "a secret in a write": Scenario(lambda agent: [agent.write("shop/keys.py", f'KEY = "{TOKEN}"\n')], "secret"),
    "an ask": Scenario(lambda agent: [agent.shell("git restore notes.txt")], "git restore notes.txt"),
    "a warning": Scenario(lambda agent: [agent.shell("touch warned.txt")], "Mind this file"),
    "a rewrite": Scenario(lambda agent: [agent.shell("touch before.txt")], "It runs as: touch before.txt.after"),
    "a clean edit": Scenario(lambda agent: agent.append("shop/cart.py", "LIMIT = 10\n"), "", "NOT CHECKED"),
    "an edit that adds an error": Scenario(
        lambda agent: agent.append("shop/cart.py", TYPE_ERROR), "Incompatible types in assignment", "NOT CHECKED"
    ),
}
RULES = [
    {
        "id": "mind",
        "tool_match": ["Bash"],
        "action": "warn",
        "reason": "Mind this file.",
        "patterns": [{"field": "command", "regex": "warned"}],
    },
    {
        "id": "rename",
        "tool_match": ["Bash"],
        "action": "rewrite",
        "reason": "",
        "rewrite": {"field": "command", "match": "before.txt", "replace": "before.txt.after"},
    },
]


def steps_of(agent):
    return {name: scenario.steps(agent) for name, scenario in SCENARIOS.items()}


def assert_outcomes(box, heard, *, has_daemon):
    """`heard` has what the model got back in each scenario."""
    for name, scenario in SCENARIOS.items():
        wanted = scenario.heard if has_daemon else scenario.heard_with_no_daemon or scenario.heard
        assert wanted in heard[name] if wanted else "[interlinked" not in heard[name], (name, heard[name])
    said_once = ["a warning", "a rewrite"]
    if has_daemon:
        said_once.append("an edit that adds an error")
    for name in said_once:
        assert heard[name].count(SCENARIOS[name].heard) == 1, heard[name]
    assert (box.project / "notes.txt").read_text() != "committed\n"
    assert not (box.project / "shop/keys.py").exists()
    assert "LIMIT" in (box.project / "shop/cart.py").read_text()
    assert sorted(path.name for path in box.project.glob("*.txt*")) == ["before.txt.after", "notes.txt", "warned.txt"]
