"""The same behaviour from both relays, the native one under the sanitizers."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import threading

import pytest

from interlinked_harness.agents.registry import FOLDER_VARIABLES
from interlinked_harness.core.project.locations import launcher_file
from interlinked_harness.hook import relay
from interlinked_harness.hook.launcher import install_launcher, relay_in_use
from tests.helpers import ROOT, install_copy, require
from tests.sandbox import Sandbox, shared

# Only ever text for the guard, whose refusal shows that the hook has judged the whole payload by itself.
CALL = json.dumps({"padding": "x" * 300_000, "tool_name": "Bash", "tool_input": {"command": "git reset --hard"}})


@pytest.fixture
def sanitized():
    require(shutil.which("cc"), "a C compiler")
    flags = ["-std=c11", "-Wall", "-Wextra", "-Werror", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    command = ["cc", *flags, "-o", "relay-native", ROOT / "interlinked_harness/hook/relay.c"]
    return shared.folder("relay", lambda folder: subprocess.run(command, cwd=folder, check=True)) / "relay-native"


@pytest.fixture(params=["python", "native"])
def hooked(request, tmp_path, monkeypatch):
    box = Sandbox(tmp_path, "a long name " * 12)
    program = request.getfixturevalue("sanitized") if request.param == "native" else tmp_path / "missing"
    monkeypatch.setattr("interlinked_harness.hook.launcher.NATIVE_RELAY", program)
    install_launcher()
    assert relay_in_use() == request.param
    return box


def run(box, payload, *options, cwd=None):
    command = [launcher_file(), "--runner", "claude-code", "--event", "PreToolUse", *options]
    done = subprocess.run(command, cwd=cwd or box.project, env=box.env, input=payload, capture_output=True, check=False)
    return done.returncode, done.stdout, done.stderr


@contextlib.contextmanager
def daemon_saying(reply, folder):
    """With no reply it stays silent until the relay hangs up. Gives the requests that it gets."""
    requests = []

    def serve():
        with contextlib.suppress(OSError):
            while True:
                with listening.accept()[0] as client, client.makefile("rb") as stream:
                    head = stream.readline().decode().split()
                    requests.append((*head[:-1], stream.read(int(head[-1]))))
                    client.sendall(reply if reply is not None else stream.read())

    folder.mkdir(parents=True, exist_ok=True)
    with socket.socket(socket.AF_UNIX) as listening:
        with contextlib.chdir(folder):
            listening.bind("harness.sock")
        listening.listen()
        threading.Thread(target=serve, daemon=True).start()
        yield requests
        listening.shutdown(socket.SHUT_RDWR)
    (folder / "harness.sock").unlink()


def test_bytes_go_there_and_back(hooked):
    text, state = os.urandom(200_000), hooked.home / ".local/state/interlinked"
    state.mkdir(parents=True, exist_ok=True)
    sender = f"{relay.build_id()}@{state.stat().st_ino:x}"
    with daemon_saying(b"...3 200000 2\n" + text + b"\0e", hooked.project / ".interlinked") as requests:
        for payload in (b"", b"{}", text, text * 100):
            assert run(hooked, payload, "--scope", "user") == (3, text, b"\0e")
            assert requests.pop() == (relay.PROTOCOL, sender, "claude-code/user", "PreToolUse", payload)


def test_the_project_is_found_from_a_subfolder_a_worktree_or_the_sessions_start(hooked):
    hooked.commit({"a/b/c.txt": ""})
    hooked.git("worktree", "add", "../linked")
    with daemon_saying(b"0 2 0\nok", hooked.project / ".interlinked"):
        assert {run(hooked, b"", cwd=hooked.project / each)[1] for each in ("a/b", "../linked/a")} == {b"ok"}
        hooked.env["CLAUDE_PROJECT_DIR"] = str(hooked.project / "a")
        assert run(hooked, b"", cwd="/")[1] == b"ok"
    state = hooked.home / ".local/state/interlinked"
    with daemon_saying(b"0 5 0\nspare", state / "sockets" / hooked.project.relative_to("/")):
        assert run(hooked, b"")[1] == b"spare"


@pytest.mark.parametrize("runner", ["claude-code", "copilot-cli", "cursor"])
def test_each_agents_own_variable_leads_to_the_project(hooked, runner):
    variable = f"{runner.partition('-')[0].upper()}_PROJECT_DIR"
    environment = hooked.env | dict.fromkeys(FOLDER_VARIABLES, "/") | {variable: str(hooked.project)}
    # A launcher that was written by the first release runs the Python relay like this, and names no variable.
    code = "import sys; sys.path.append(sys.argv.pop(1)); import relay; sys.path.pop(); relay.main()"
    as_released = [sys.executable, "-IS", "-c", code, os.path.dirname(relay.__file__)]
    with daemon_saying(b"0 2 0\nok", hooked.project / ".interlinked"):
        for program in ([launcher_file()], as_released):
            command = [*program, "--runner", runner, "--event", "PreToolUse"]
            done = subprocess.run(command, cwd=hooked.home, env=environment, input=b"", capture_output=True, check=True)
            assert done.stdout == b"ok"


@pytest.mark.parametrize(
    "reply", [None, b"", b"0 9 0\nshort", b"0 1 0\nlong", b"0 18446744073709551615 2\nx", b"256 0 0\n"]
)
def test_without_a_whole_reply_the_hook_judges_by_itself_and_asks_no_second_time(hooked, reply):
    with daemon_saying(reply, hooked.project / ".interlinked") as requests:
        code, said, errors = run(hooked, CALL.encode())
    assert (code, b"builtin-git-reset-hard" in said, errors, len(requests)) == (0, True, b"", 1)


@pytest.mark.parametrize("reply", [b"0 0 0", b"0 -1 3\nok", b"0  2 0\nok", b"256 0 0\n", b"9" * 30 + b" 0 0\n"])
def test_a_reply_with_a_malformed_first_line_is_no_reply(reply, box):
    with daemon_saying(reply, box.project / ".interlinked") as requests, contextlib.chdir(box.project):
        assert (relay.exchange(str(box.project), "claude-code", "Stop", b""), len(requests)) == (None, 1)


def test_a_native_relay_that_cannot_run_is_not_installed(box):
    (install_copy(box)[1] / "interlinked_harness/hook/relay-native").write_bytes(b"\x7fELF for another machine")
    box.run("enable", "--clients", "claude").check_returncode()
    assert (box.status()["relay"], box.propose("git reset --hard").decision) == ("python", "deny")


@pytest.mark.parametrize("hooked", ["native"], indirect=True)
def test_damaged_settings_leave_it_to_the_launcher_and_without_that_the_call_is_refused(hooked):
    settings = launcher_file().with_suffix(".settings")
    whole = settings.read_bytes()
    with daemon_saying(b"0 2 0\nok", hooked.project / ".interlinked"):
        for damaged in (b"", whole[:-1], whole[: whole.index(b"\0") + 1], b"\0" * 5000, b"x" * 100_000):
            settings.write_bytes(damaged)
            assert run(hooked, b"{}") == (0, b"ok", b"")
    launcher_file().with_suffix(".sh").unlink()
    code, _, errors = run(hooked, CALL.encode())
    assert (code, b"interlinked enable" in errors) == (2, True)


def test_with_no_daemon_or_too_large_a_payload(hooked):
    assert b"builtin-git-reset-hard" in run(hooked, CALL.encode())[1]
    code, said, errors = run(hooked, b" " * (40 << 20))
    assert (code, b"harness-unreadable-call" in said, errors) == (0, True, b"")
