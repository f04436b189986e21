import json
import random

import pytest

from interlinked_harness.agents.payload import read_event
from interlinked_harness.agents.registry import BY_EITHER_NAME, PROVIDERS
from interlinked_harness.core.events import (
    ApplyPatch,
    EditFile,
    Fetch,
    Phase,
    ReadFile,
    Replacement,
    RunShell,
    Several,
    WriteFile,
)
from interlinked_harness.hook import relay
from tests.helpers import ROOT

FOLDERS = ("gemini-cli", "copilot-cli", "cursor", "pi", "opencode")
RECORDED = sorted(path for folder in FOLDERS for path in (ROOT / "tests/payloads" / folder).iterdir())
KINDS = {"Bash": RunShell, "Write": WriteFile, "Edit": EditFile, "Read": ReadFile, "apply_patch": ApplyPatch}


def route_of(path):
    name = path.stem.removeprefix("claude-format.").removeprefix("v2.tool.")
    event = name.split(".")[: 2 if path.parent.name == "opencode" else 1]
    return BY_EITHER_NAME["claude" if path.name.startswith("claude") else path.parent.name], ".".join(event)


def call(provider, tool, arguments, cwd="/p"):
    provider = PROVIDERS[provider]
    text = json.dumps(provider.shell_call("one", str(cwd), "ls")).replace('{"command": "ls"}', json.dumps(arguments))
    shell = next(name for name in provider.tools.names_of("Bash") if f'"{name}"' in text)
    return read_event(provider, provider.gate, text.replace(f'"{shell}"', f'"{tool}"', 1).encode(), "/")


def test_every_recorded_payload_is_read_as_its_real_callers(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/app.py").touch()
    assert len(RECORDED) > 130
    for path in RECORDED:
        raw = path.read_text().replace("/home/dev/project", str(tmp_path)).encode()
        event = read_event(*route_of(path), raw, str(tmp_path))
        assert (event.agent.provider, event.unreadable) == (BY_EITHER_NAME[path.parent.name].name, ""), path
        assert (bool(event.agent.session), event.cwd) == (True, str(tmp_path)), path
        if event.call and event.call.common_name in KINDS:
            assert isinstance(event.call.intent, KINDS[event.call.common_name]), path
        if event.call and ("mcp" in path.name.lower()):
            assert event.call.common_name.startswith("mcp__"), path
            assert event.call.common_name.endswith("__ping"), path


def test_a_damaged_payload_is_still_a_call_to_judge():
    rng = random.Random(7)
    calls = [path for path in RECORDED if route_of(path)[1] == route_of(path)[0].gate]
    for _ in range(3000):
        path = rng.choice(calls)
        payload = holder = json.loads(path.read_bytes())
        while isinstance(holder.get(key := rng.choice(list(holder))), dict) and holder[key] and rng.random() < 0.8:
            holder = holder[key]
        holder[key] = rng.choice((None, "", 1, [], {}, [None], [[]], "\0", "{", "%00", "file://", "@", {"a": []}))
        event = read_event(*route_of(path), json.dumps(payload).encode(), "/")
        assert event.phase is Phase.BEFORE_TOOL or key == "hook_event_name"
        assert event.call or event.unreadable or key == "hook_event_name"


@pytest.mark.parametrize(
    ("provider", "tool", "arguments", "intent"),
    [
        ("pi", "read", {"path": "@.env", "file_path": "decoy"}, ReadFile(".env")),
        ("pi", "read", {"path": "file:///p/%2Eenv"}, ReadFile("/p/.env")),
        (
            "pi",
            "edit",
            {"path": "a", "edits": [{"oldText": "b", "newText": ""}]},
            EditFile("a", (Replacement("b", ""),)),
        ),
        ("gemini", "read_file", {"file_path": "@/%2Eenv"}, ReadFile(".env")),
        (
            "gemini",
            "web_fetch",
            {"prompt": "https://a/1 and http://b"},
            Several((Fetch("https://a/1"), Fetch("http://b"))),
        ),
        ("gemini", "grep_search", {"pattern": ".", "dir_path": ".env"}, ReadFile(".env", is_partial=True)),
        ("opencode", "task", {"prompt": "Go.", "command": "/review"}, None),
        ("opencode", "write", {"filePath": "a", "content": ""}, WriteFile("a", "")),
        ("copilot", "write_bash", {"shellId": "1", "input": "ls"}, RunShell("ls")),
        (
            "copilot",
            "rg",
            {"pattern": ".", "paths": ["a", ".env"], "output_mode": "content"},
            Several((ReadFile("a", is_partial=True), ReadFile(".env", is_partial=True))),
        ),
    ],
)
def test_a_call_means_what_its_agent_would_do(provider, tool, arguments, intent):
    event = call(provider, tool, arguments)
    assert (event.unreadable, event.call.intent) == ("", intent)


def test_a_command_is_judged_in_the_folder_that_it_names():
    assert call("opencode", "bash", {"command": "ls", "workdir": "../q"}).cwd == "/q"
    assert call("gemini", "run_shell_command", {"command": "ls", "dir_path": "src"}).cwd == "/p/src"
    assert call("pi", "bash", {"command": "ls", "workdir": "/tmp"}).cwd == "/p"


def test_a_call_whose_target_is_in_doubt_is_refused(tmp_path):
    assert "contradicts" in call("opencode", "write", {"filePath": "a", "path": ".env", "content": ""}).unreadable
    edit = {"file_path": "settings.json", "old_string": "a", "new_string": "b"}
    assert "full path" in call("gemini", "replace", edit, tmp_path).unreadable


def test_the_relay_knows_every_gate():
    assert {provider.gate for provider in PROVIDERS.values()} <= set(relay.GATES)
