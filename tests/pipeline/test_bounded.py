"""What the front leaves to workers and threads, and that an answer loses nothing by it. Commands are only text here."""

import contextlib
import json
from pathlib import Path

import msgspec
import pytest

from interlinked_harness.agents.abridging import abridged
from interlinked_harness.agents.payload import read_event
from interlinked_harness.agents.registry import BY_EITHER_NAME, PROVIDERS
from interlinked_harness.core.events import Event
from interlinked_harness.core.jobs import QUEUE_FULL
from interlinked_harness.core.store import store
from interlinked_harness.pipeline import flow
from interlinked_harness.pipeline.pools import READING_POOL
from tests.helpers import TOKEN

FILLER = "an ordinary line\n" * 70_000
RECORDED = sorted(
    path for path in Path(__file__).parents[1].rglob("payloads/*/*.json") if path.parent.name in BY_EITHER_NAME
)


def query(middle):
    rows = [{"sql": "SELECT 1"}, *({"number": each} for each in range(12_000))]
    return {"tool_name": "mcp__postgres__query", "tool_input": {"batch": [*rows, {"sql": middle}, *rows]}}


@pytest.fixture
def front(plain, monkeypatch):
    """A project whose front fails if it decodes a payload itself."""
    monkeypatch.delattr(flow, "read_event")
    return plain


def test_what_is_abridged_for_the_front_is_still_judged(front):
    assert front.event("PreToolUse", **query("SELECT 2"), tool_use_id="same").stdout == ""
    # By another route it would be a repeat of the first, if only the abridged arguments were compared.
    payload = front.payload("PreToolUse", **query("DROP TABLE users"), tool_use_id="same")
    request = flow.HookRequest(PROVIDERS["claude"], "claude-code/user", "PreToolUse", payload, 0, str(front.project))
    assert b"DROP TABLE users" in front.runner.complete(front.pipeline.handle(request)).output.stdout


def test_calls_that_differ_only_in_what_is_abridged_get_different_codes(front, monkeypatch):
    handle = front.runner.handle
    monkeypatch.setattr(front.runner, "handle", lambda job: handle(job) if job.pool is READING_POOL else QUEUE_FULL)
    front.configure(ask_mode="deny")
    codes = {front.event("PreToolUse", **query(each)).told.split()[-1] for each in ("SELECT 2", "SELECT 3")}
    assert len(codes) == 2


@pytest.mark.parametrize(
    "output", [f"{TOKEN}\n{FILLER}\ud83c", {"lines": [FILLER, FILLER, TOKEN]}], ids=["start", "end"]
)
def test_both_ends_of_a_large_output_are_scanned(front, output):
    call = {"tool_name": "Bash", "tool_input": {"command": "cat log"}, "tool_response": output}
    assert "output_secrets" in front.event("PostToolUse", **call).told


def test_the_front_decodes_a_payload_that_no_worker_can(plain, monkeypatch):
    handle = plain.runner.handle
    monkeypatch.setattr(plain.runner, "handle", lambda job: QUEUE_FULL if job.pool is READING_POOL else handle(job))
    assert plain.propose("git push --force", description=FILLER).decision == "deny"


def test_an_event_comes_back_from_the_worker_as_it_was():
    assert RECORDED
    for path in RECORDED:
        event = read_event(BY_EITHER_NAME[path.parent.name], "", path.read_bytes(), "/")
        assert msgspec.msgpack.decode(msgspec.msgpack.encode(abridged(event)), type=Event) == event, path


@pytest.mark.parametrize(
    "value", [[FILLER] * 5, list(range(500_000)), json.loads("[" * 500 + "]" * 500), 2**64 - 1, [float("nan"), 10**30]]
)
def test_an_abridged_event_is_small_whatever_its_shape(value):
    payload = json.dumps({"tool_name": "mcp__a__b", "tool_input": {"x": value}}).encode()
    event = abridged(read_event(PROVIDERS["claude"], "PreToolUse", payload, "/"))
    assert event.is_abridged
    assert len(msgspec.msgpack.encode(event)) < 1_001_000


def test_no_file_is_read_in_a_write_transaction(plain, monkeypatch):
    begin, read_bytes, reads, under_way = store.transaction, Path.read_bytes, set(), []

    @contextlib.contextmanager
    def transaction(db):
        with begin(db):
            under_way.append(db)
            yield
            under_way.pop()

    def read(path):
        if path.suffix == ".py" and path.is_relative_to(plain.project):
            reads.add("inside" if under_way else "outside")
        return read_bytes(path)

    monkeypatch.setattr(store, "transaction", transaction)
    monkeypatch.setattr(Path, "read_bytes", read)
    monkeypatch.setattr("interlinked_harness.core.project.files.Stamp.is_older_than", lambda *_: False)
    for number in range(2):
        plain.edit("a.py", f"a = {number}\n")
    for command, ends in ("./generate", True), ("sed -i s/a/b/ a.py", False):
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": command}
        plain.event("PreToolUse", **call)
        plain.write({"a.py": f"a = {command!r}\n"})
        plain.event("PostToolUse" if ends else "Stop", **call)
    assert reads == {"outside"}
