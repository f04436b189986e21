"""Stored approvals and made-up call ids hash the `repr` of an intent, so it must stay as the first release had it."""

import pytest

from interlinked_harness.agents.toolbox import _made_up_id
from interlinked_harness.core import events
from interlinked_harness.core.events import Agent, Event, Phase, Replacement, ToolCall
from interlinked_harness.core.pace import Pace, Place
from interlinked_harness.effects.calls import effects_of
from interlinked_harness.guard.refusals import _digest

TEXT = 'it\'s "caf\u00e9"\n\t\\'
INTENTS = {
    "shell": events.RunShell("sudo rm -rf 'a b' && echo caf\u00e9"),
    "write": events.WriteFile("a.py", TEXT),
    "edit": events.EditFile("a.py", (Replacement("a", TEXT), Replacement("b", "", everywhere=True))),
    "insert": events.InsertText("a.ipynb", TEXT),
    "patch": events.ApplyPatch("*** Begin Patch\n*** Delete File: a.py\n*** End Patch\n"),
    "delete": events.DeleteFile("a.py"),
    "read": events.ReadFile("a.py", is_partial=True),
    "fetch": events.Fetch("https://example.com/?a=1"),
    "worktree": events.CreateWorktree(),
    "several": events.Several((events.ReadFile("a.py"), events.Fetch("https://example.com"))),
    "none": None,
    "send out": events.SendOut(("a.py",)),
    "discard": events.Discard("a worktree's changes"),
}
# Each pair was computed by the first release: the digest of an approval, and a made-up id.
RELEASED = {
    "shell": ("20e2c1738229e47acd43fb7ed265f867ecbd0b0e30c3a3d5ea59487c6b6314a0", "~29b2de45b4bb/04df1ce7ca97"),
    "write": ("11f499d5b3f3507fda6651ef6be703d71385ccab23c35384e34bd1d2bb4e20be", "~50c3f5ab0a93/70fb08ec4503"),
    "edit": ("c1748ce24e5f0bae76b6ef388fbdb587716811fbda95a303c0ac3ca34ea205bd", "~50c3f5ab0a93/f18a7608075f"),
    "insert": ("6a421255060fd03acb779aad932676f3ca677b7d7cdf7e94a190ff43c1f2b98e", "~b86e8a2d17da/c29009188bb7"),
    "patch": ("97373f1ee3cdd0b0b739ae6f42b24613e029de4cde52c62fb35782beb7e1bf99", "~2f9ed6ddc1c5/bf8297e7efe0"),
    "delete": ("02c0ab6245f0fe49b86fad938aae7c4879423d56acfeeeafab2e7aba1975026b", "~50c3f5ab0a93/4e0c1c27681e"),
    "read": ("6613c250f5da4f65b4194d47ea3e124c88ddb7fbba277d699c0176576eca1df5", "~50c3f5ab0a93/a68698c1ef4e"),
    "fetch": ("6046965827b822134f36c1e2b900ec615643273e7cbb9b81e897064e45b43fe9", "~cc5d2100936f/e50178314824"),
    "worktree": ("5371f281dea7c0e22748519ab932ff03a5730d1460bb18d8808e981d6b3cac1d", "~5d205d885d5c/1ff31ce207fc"),
    "several": ("547da54adc4ec77e58641fcd75c847dae6f34f5ca4aad16e1b911197ccea8e24", "~7888cc5ae560/881ab71091fa"),
    "none": ("a2e3453a90e62c5f2ca90ae209d0fd5e9672857ecb1cc27803a813bdaef08dfb", "~006148ef4410/dc937b598926"),
    # These kinds came later, and are pinned as they first were.
    "send out": ("bfc2484ebb35560c84c877aabbdd01417704481dc80b6bf21142abf301ad6f6e", "~50c3f5ab0a93/8a65407c3662"),
    "discard": ("c55d1820b990abd6deaf8e226c38ee9f4c1391207221b25f33160a94c1844cf6", "~483511d167e5/a434f5759fb7"),
}


def digests_of(intent):
    call = ToolCall("1", "Tool" if intent else "mcp__files__drop", intent, {"b": [1, None], "a": TEXT})
    event = Event(Agent("claude", "s"), "PreToolUse", Phase.BEFORE_TOOL, "/nowhere", call)
    return _digest(event, effects_of(call, event.cwd, Pace(Place.KILLABLE))), _made_up_id(call.name, intent)


@pytest.mark.parametrize("name", INTENTS)
def test_a_call_has_the_digests_that_the_release_gave_it(name):
    assert digests_of(INTENTS[name]) == RELEASED[name]


def test_every_kind_of_intent_is_pinned():
    assert {type(each) for each in INTENTS.values() if each} == set(events.Intent.__args__)
