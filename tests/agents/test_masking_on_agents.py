"""A credential that a tool prints does not reach the model of any real agent. The values here are made up."""

import json

import pytest

from tests.agents.conftest import TOOLS
from tests.helpers import TOKEN

OWN_VALUE = "q7Vn2kXw9LpR4tZb8JmC"


@pytest.fixture
def leaky(agent):
    box = agent.box
    script = f"echo before; cat .env; echo {TOKEN}; echo after; exit $1\n"
    box.write({".git/info/exclude": ".env\n", ".env": f"PORT=3000\nDB_PASSWORD={OWN_VALUE}\n", "show.sh": script})
    box.run("enable", "--clients", agent.name).check_returncode()
    return agent


# Cursor takes no new result for a command. Its reads are in test_cursor.py.
@pytest.mark.parametrize("agent", [each for each in TOOLS if each != "cursor"], indirect=True)
def test_a_token_that_a_script_prints_is_masked_and_the_rest_is_there(leaky):
    played = leaky.play(
        [
            leaky.shell("sh show.sh 0"),
            leaky.read("show.sh") if leaky.name != "codex" else leaky.shell("cat show.sh"),
            leaky.shell("sh show.sh 1"),
        ]
    )
    passing, reading, failing = (call["heard"] for call in played["calls"] if "tool" in call)
    masked = [passing, reading]
    if leaky.name != "claude":
        masked.append(failing)
    for heard in masked:
        assert TOKEN not in heard
        assert OWN_VALUE not in heard
        assert all(each in heard for each in ("before", "[masked by interlinked: GitHub token]", "after"))
    assert "PORT=3000" in passing
    assert "DB_PASSWORD=[masked by interlinked: DB_PASSWORD in .env]" in passing
    if leaky.name == "claude":  # which takes no result for a call that fails
        assert OWN_VALUE in failing
        assert "Rotate it: DB_PASSWORD in .env, GitHub token." in json.dumps([played["notices"], played["hooks"]])
