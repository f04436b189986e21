import json
import random

import pytest

from interlinked_harness.agents.payload import read_event
from interlinked_harness.agents.registry import BY_EITHER_NAME, PROVIDERS
from interlinked_harness.core.answers import Answer, Verdict
from interlinked_harness.core.events import ApplyPatch, Phase, RunShell
from tests.helpers import ROOT

RECORDED = sorted(path for name in ("claude-code", "codex") for path in (ROOT / "tests/payloads" / name).glob("*.json"))
each_provider = pytest.mark.parametrize("provider", [PROVIDERS["claude"], PROVIDERS["codex"]], ids=["claude", "codex"])


def reply(provider, name, answer):
    payload = json.dumps({"hook_event_name": name, "tool_name": "Bash", "tool_input": {"command": "ls"}})
    encoded = provider.encode(read_event(provider, name, payload.encode(), "/"), answer)
    assert (encoded.exit_code, encoded.stderr) == (0, b"")
    return json.loads(encoded.stdout) if encoded.stdout else None


def test_every_recorded_payload_is_read():
    assert len(RECORDED) > 90
    for path in RECORDED:
        recorded = json.loads(path.read_bytes())
        event = read_event(BY_EITHER_NAME[path.parent.name], "", path.read_bytes(), "/")
        assert (event.name, event.unreadable, event.cwd) == (recorded["hook_event_name"], "", recorded["cwd"]), path
        assert (event.agent.session, event.agent.agent_id) == (recorded["session_id"], recorded.get("agent_id", ""))
        if kind := {"Bash": RunShell, "Monitor": RunShell, "apply_patch": ApplyPatch}.get(recorded.get("tool_name")):
            assert event.call.intent == kind(recorded["tool_input"]["command"])


def test_a_damaged_payload_is_still_a_call_to_judge():
    rng = random.Random(3)
    calls = [path for path in RECORDED if path.name.startswith("PreToolUse")]
    for _ in range(2000):
        path = rng.choice(calls)
        raw = bytearray(path.read_bytes())
        at = rng.randrange(len(raw))
        raw[at : at + rng.choice((1, 8, 9999))] = rng.choice((b"", b'"', b"\xff", b"\\ud83d", b"null", b"[", b"\0"))
        event = read_event(BY_EITHER_NAME[path.parent.name], "PreToolUse", bytes(raw), "/")
        assert event.phase is Phase.BEFORE_TOOL or b'"tool_name"' not in raw
        assert event.phase is not Phase.BEFORE_TOOL or event.call or event.unreadable


@each_provider
def test_abstaining_prints_nothing(provider):
    assert {reply(provider, name, Answer()) for name in provider.hooks if name != "WorktreeCreate"} == {None}


@each_provider
def test_exact_shapes(provider):
    block = Answer(Verdict.BLOCK, "why")
    assert reply(provider, "PreToolUse", block) == {
        "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": "why",
        }
    }
    assert reply(provider, "PermissionRequest", block) == {
        "hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "deny", "message": "why"}}
    }
    assert reply(provider, "PostToolUse", Answer(context=("news",))) == {
        "hookSpecificOutput": {"hookEventName": "PostToolUse", "additionalContext": "news"}
    }
    assert reply(provider, "Stop", block) == {"decision": "block", "reason": "why"}
    assert reply(provider, "Stop", Answer(context=("news",), notices=("note",))) == {"systemMessage": "note"}


@each_provider
def test_long_context_stays_under_the_size_that_reaches_the_model(provider):
    body = reply(provider, "PostToolUse", Answer(context=("x" * 50_000,)))
    assert len(body["hookSpecificOutput"]["additionalContext"]) < 10_000
