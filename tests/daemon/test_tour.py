"""The commands on the tour's page, which `make run` plays too."""

import subprocess
import sys

from scripts import demo
from tests.helpers import ROOT


def test_each_command_prints_what_the_page_shows(box):
    played = list(demo.play(box))
    assert [(command.text, output) for command, output in played if not command.agrees_with(output)] == []
    story = "".join(command.shown for command, _ in played)
    for part in ("builtin-git-reset-hard", "return-value", "NOT VERIFIED", "Needs a look", "Undid step"):
        assert part in story


def test_other_output_does_not_agree():
    command = demo.Command("", "pytest", "1 failed in ...\n")
    assert (command.agrees_with("1 failed in 2s\n"), command.agrees_with("1 passed in 2s\n")) == (True, False)


def test_the_stand_in_agent_answers_no_to_a_question(enabled):
    command = [sys.executable, ROOT / "examples/agent.py", "run", "touch ran; git commit --no-verify -m x"]
    said = subprocess.run(command, cwd=enabled.project, env=enabled.env, capture_output=True, text=True, check=False)
    assert said.stdout.startswith("You would be asked, and this stand-in answers no: [interlinked:")
    assert not (enabled.project / "ran").exists()
