"""What the agents' real programs cannot be made to do on demand."""

import json
import subprocess
import sys

import pytest

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.hook.launcher import hook_command
from tests.helpers import GOOD, ROOT, TYPE_ERROR, delete, install_copy, kill_daemon
from tests.scenarios import RULES


def recorded(name, box, **fields):
    text = (ROOT / f"tests/payloads/{name}.json").read_text().replace("/home/dev/project", str(box.project))
    return json.loads(text) | fields


def send(box, provider, event, payload, *, for_user=False, cwd=None, **variables):
    command = hook_command(PROVIDERS[provider], event, for_user=for_user)
    run = subprocess.run(
        ["/bin/sh", "-c", command],
        cwd=cwd or box.project,
        env=box.env | variables,
        input=json.dumps(payload),
        capture_output=True,
        text=True,
        check=True,
    )
    return json.loads(run.stdout.splitlines()[-1]) if run.stdout else {}


@pytest.fixture
def everyone(box):
    box.add_python_project()
    box.do_without_dmypy()
    box.configure(post_tool_wait_ms=60_000, rules=RULES)
    box.run("enable", "--clients", "all").check_returncode()
    return box


def test_calls_with_no_id_and_hooks_outside_the_project(everyone):
    box = everyone

    def gemini(event, tool, arguments, **fields):
        payload = recorded("gemini-cli/BeforeTool.write_file", box, hook_event_name=event, **fields)
        return json.dumps(send(box, "gemini", event, payload | {"tool_name": tool, "tool_input": arguments}))

    # The person changes the content in the approval dialog, and the old error is still not the agent's.
    box.commit({"shop/cart.py": GOOD + TYPE_ERROR})
    write = {"file_path": "@shop/cart.py", "content": GOOD + TYPE_ERROR + "a = 1\n"}
    gemini("BeforeTool", "write_file", write)
    write["content"] += "b: str = 2\n"
    box.write({"shop/cart.py": write["content"]})
    heard = gemini("AfterTool", "write_file", write)
    assert (heard.count("Incompatible types"), "predate" in heard) == (1, False)

    # Context after a failed tool would be dropped, so the warning takes the error's place.
    assert gemini("BeforeTool", "run_shell_command", {"command": "cat warned"}) == "{}"
    failure = {"llmContent": "It failed.", "error": {"message": "It failed."}}
    heard = json.loads(gemini("AfterTool", "run_shell_command", {"command": "cat warned"}, tool_response=failure))
    assert (heard["decision"], heard["reason"].startswith("It failed.\n[interlinked:mind]")) == ("deny", True)

    payload = recorded(
        "cursor/preToolUse.Shell", box, tool_name="Delete", tool_input={"path": ".interlinked/guard-rules.json"}
    )
    reply = send(box, "cursor", "preToolUse", payload, for_user=True, cwd=box.home, CURSOR_PROJECT_DIR=str(box.project))
    assert (reply["permission"], f"deleting {box.project}/.interlinked/" in reply["user_message"]) == ("deny", True)
    payload |= {"tool_name": "Write", "tool_input": {"file_path": ".interlinked/guard-rules.json", "content": "{}"}}
    reply = send(box, "cursor", "preToolUse", payload, for_user=True, cwd=box.home, CURSOR_PROJECT_DIR=str(box.project))
    assert "builtin-harness-files" in reply["user_message"]

    # The same payload by the same route is a new call, so an approval takes effect.
    payload = recorded("copilot-cli/preToolUse.bash", box, toolArgs='{"command": "git reset --hard"}')
    code = send(box, "copilot", "preToolUse", payload)["permissionDecisionReason"].split()[-1]
    box.run("allow", code).check_returncode()
    assert [send(box, "copilot", "preToolUse", payload, for_user=each) for each in (False, True)] == [{}, {}]
    assert send(box, "copilot", "preToolUse", payload)["permissionDecision"] == "deny"


def test_with_a_broken_install_each_agent_is_refused_in_its_own_words(box):
    venv = install_copy(box)[0]
    box.run("enable", "--clients", "all").check_returncode()
    kill_daemon(box)
    delete(venv)
    for provider in PROVIDERS.values():
        call = provider.shell_call("one", str(box.project), "touch a")
        refusal = json.dumps(send(box, provider.name, provider.gate, call))
        assert ('"deny"' in refusal, "harness-install-broken" in refusal) == (True, True), provider.name
        shell = next(name for name in ("Bash", *provider.tools.names_of("Bash")) if f'"{name}"' in json.dumps(call))
        read = json.loads(json.dumps(call).replace(f'"{shell}"', f'"{provider.read_tools[0]}"'))
        for passing in (read, provider.shell_call("one", str(box.project), "interlinked doctor")):
            wanted = {"permission": "allow"} if provider.name == "cursor" else {}
            assert send(box, provider.name, provider.gate, passing) == wanted, provider.name
    assert send(box, "cursor", "beforeReadFile", recorded("cursor/beforeReadFile", box)) == {"permission": "allow"}


def test_an_agent_that_runs_without_the_hooks_is_found(box):
    def start(folder):
        (box.project / folder).mkdir(exist_ok=True)
        command = ["gemini", "-c", "import sys; sys.stdin.read()"]
        return subprocess.Popen(command, executable=sys.executable, cwd=box.project / folder, stdin=subprocess.PIPE)

    def problem():
        (agent,) = box.status()["agents"]
        assert agent["protected"] == (agent["problem"] is None)
        return agent["problem"]

    box.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    with start("") as early:
        box.run("enable", "--clients", "gemini").check_returncode()
        assert f"(pid {early.pid}) was started before the hooks were added" in problem()
    with start("src"):
        assert "was started in src/" in problem()
        assert box.run("doctor").returncode == 1
    assert problem() is None
    box.write({"../.gemini/settings.json": '// mine\n{"hooksConfig": {"disabled": ["interlinked"]}}'})
    assert "switches the hooks off" in problem()
