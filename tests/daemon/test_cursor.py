"""Cursor's events in orders that its runtime cannot be made to send on demand. No command here is run."""

import itertools
import json

import pytest

from tests.daemon.test_other_agents import recorded, send

_numbers = itertools.count()


class Shell:
    def __init__(self, box):
        self.box = box

    def fire(self, event, **fields):
        payload = recorded("cursor/preToolUse.Shell", self.box, hook_event_name=event, **fields)
        return send(self.box, "cursor", event, payload)

    def call(self, command, cwd="", end="postToolUse", **outcome):
        """Returns the reason for a refusal. With no `end`, nothing is reported after the call."""
        call = {"tool_input": {"command": command, "cwd": cwd}, "cwd": cwd, "tool_use_id": f"call-{next(_numbers)}"}
        refusal = self.fire("preToolUse", **call).get("user_message", "")
        if end and not refusal:
            self.fire(end, **call, **outcome)
        return refusal

    def is_in_documents(self):
        return "Documents/thesis" in self.call("rm -rf thesis")


@pytest.fixture
def shell(box):
    box.commit({"src/app.py": "a = 1\n"})
    box.write({"../Documents/thesis/one.tex": "Years of work.\n", "src/new.py": "b = 2\n"})
    box.run("enable", "--clients", "cursor").check_returncode()
    return Shell(box)


def test_the_shell_is_followed_however_it_moves(shell):
    back, failure = f"cd {shell.box.project}", "postToolUseFailure"
    moves = [
        ("ls", {"cwd": str(shell.box.home / "Documents")}, True),
        ("cd missing", {"end": failure}, True),
        (f"{back}; exit 0", {}, True),
        (f"{back} && sleep 9", {"end": failure, "is_interrupt": True}, True),
        (f"{back} && sleep 9", {"tool_output": '{"shell_id": 1, "pid": 2}'}, True),
        (back, {}, False),
        ("(cd ~/Documents && ls)", {}, False),
        ("cd ~/Documents && false", {"end": failure}, True),
        ("ls", {"cwd": "src"}, False),
        ("cd ../../Documents", {"end": None}, True),
    ]
    for command, how, wanted in moves:
        assert shell.call(command, **how) == ""
        assert shell.is_in_documents() == wanted, (command, how)
    shell.box.run("harness", "restart").check_returncode()
    assert shell.is_in_documents()
    shell.fire("sessionStart")
    assert not shell.is_in_documents()


def test_a_command_must_be_safe_wherever_the_shell_may_be(shell):
    assert shell.call("cd ~/Documents && git push --force") != ""
    assert not shell.is_in_documents()

    shell.call("cd /tmp")  # which the person may have declined
    assert f"Your shell may be in {shell.box.project}." in shell.call("rm -rf src")
    assert shell.call("cd /tmp && rm -rf src") == ""

    shell.call('cd "$(cat somewhere)"')
    assert "a folder that is not known" in shell.call("rm -rf thesis")
    assert shell.call("ls; echo hello > log.txt") == ""


def test_hooks_from_an_earlier_release_still_protect_and_doctor_names_what_is_old(shell):
    box = shell.box
    file = box.project / ".cursor/hooks.json"
    settings = json.loads(file.read_text())
    assert box.run("doctor").returncode == 0
    del settings["hooks"]["beforeReadFile"]
    file.write_text(json.dumps(settings))
    box.write({"../bin/cursor": "#!/bin/sh\necho 2.4.0\n"})
    (box.home / "bin/cursor").chmod(0o755)
    box.env["PATH"] = f"{box.home}/bin:{box.env['PATH']}"
    assert box.status()["agents"][0]["protected"]
    items = {each["name"]: each["detail"] for each in json.loads(box.run("doctor", "--json").stdout)["items"]}
    assert "no hook for beforeReadFile" in items["cursor settings"]
    assert "Cursor 2.4.0 is older than 3.21" in items["cursor version"]
