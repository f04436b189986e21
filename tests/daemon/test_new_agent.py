"""Supporting another agent takes one module and one line in the registry."""

import json
import subprocess

import pytest

from tests.helpers import delete, eventually, install_copy, kill_daemon

MODULE = '''"""Declares Acme, which speaks Claude Code's hook format."""

from interlinked_harness.agents.provider import Home, OffSwitches, Provider, Setup, Variables

PROVIDER = Provider(
    name="acme",
    title="Acme",
    setup=Setup(project_file=".acme/settings.json", home=Home(".acme")),
    variables=Variables(prefixes=("ACME_",), project_folder="ACME_PROJECT_DIR"),
    off_switches=OffSwitches(flags=("--no-hooks",)),
)
'''


@pytest.fixture
def site(box):
    """A copy of the package that supports Acme."""
    site = install_copy(box)[1]
    agents = site / "interlinked_harness/agents"
    (agents / "acme.py").write_text(MODULE)
    registry = agents / "registry.py"
    registry.write_text(registry.read_text().replace("_MODULES = (\n", '_MODULES = (\n    "acme",\n'))
    return site


def refusal_of(box, command):
    """Show a command to the installed hook, from outside the project. The command is never run."""
    hooks = json.loads((box.project / ".acme/settings.json").read_text())["hooks"]
    run = subprocess.run(
        ["/bin/sh", "-c", hooks["PreToolUse"][0]["hooks"][0]["command"]],
        cwd=box.home,
        env=box.env | {"ACME_PROJECT_DIR": str(box.project)},
        input=box.payload("PreToolUse", tool_name="Bash", tool_input={"command": command}),
        capture_output=True,
        check=True,
    )
    answer = json.loads(run.stdout or "{}").get("hookSpecificOutput", {})
    return answer["permissionDecisionReason"] if answer.get("permissionDecision") == "deny" else ""


@pytest.mark.parametrize("relay", ["python", "native"])
def test_a_trivial_agent_is_guarded_through_its_installed_hook(box, site, relay):
    if relay == "python":
        (site / "interlinked_harness/hook/relay-native").unlink(missing_ok=True)
    box.run("enable", "--clients", "acme").check_returncode()

    assert refusal_of(box, "ls") == ""
    assert "builtin-harness-control" in refusal_of(box, "interlinked disable")
    assert "builtin-harness-control" in refusal_of(box, "acme --no-hooks")
    assert "builtin-harness-files" in refusal_of(box, "rm .acme/settings.json")
    # Only the agent's variable can have led the hook to this project's record.
    eventually(lambda: "acme" in box.run("activity").stdout)
    assert "the guard refused a test call" in box.run("doctor").stdout

    kill_daemon(box)
    assert "builtin-harness-control" in refusal_of(box, "interlinked disable")
    eventually(lambda: box.status()["running"])


def test_a_trivial_agent_is_refused_while_the_install_is_broken(box, site):
    box.run("enable", "--clients", "acme").check_returncode()
    box.run("harness", "stop")
    delete(box.bin.parent)
    assert "harness-install-broken" in refusal_of(box, "ls")
