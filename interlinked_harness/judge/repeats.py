"""An event that reaches us by several routes is judged once.

Copilot CLI and Cursor run Claude Code's hooks as well as their own, and some agents run both a project's hook and the
user's. No route is told to stay silent, since the other may not be running: the first to arrive is answered.
"""

import contextlib
import fcntl
import hashlib
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.answers import Answer, Verdict
from interlinked_harness.core.events import Event
from interlinked_harness.core.project.locations import Project

KEPT_S = 60.0


class Heard(Struct):
    routes: list[str]
    again: Answer = Answer()  # for the routes that are still to come

    def admits(self, route: str) -> bool:
        """What comes by the same route again is another event, however alike."""
        is_repeat = route not in self.routes
        self.routes.append(route)
        return is_repeat


def key_of(event: Event, rewritten: dict[str, object] | None = None) -> str | None:
    if event.unreadable or not PROVIDERS[event.agent.provider].can.repeats_events:
        return None
    call = event.call and (event.call.common_name, rewritten or event.call.arguments)
    call_id = event.call_id if PROVIDERS[event.agent.provider].can.number_calls.does else ""
    parts = (event.agent.key, event.phase.name, event.mark, event.continued, call_id, call)
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def keys_after(event: Event, answer: Answer) -> list[str]:
    """The next hook may be shown the call as we have rewritten it."""
    return [key for key in {key_of(event), key_of(event, answer.rewritten)} if key]


def said_again(event: Event, answer: Answer) -> Answer:
    """A refusal stands, whichever hook the agent listens to."""
    is_refused = event.phase.gates_a_call and answer.verdict is Verdict.BLOCK
    return Answer(Verdict.BLOCK, answer.reason, answer.rule_id) if is_refused else Answer()


def once_among_hooks(event: Event, route: str, project: Project, respond: Callable[[], Answer]) -> Answer:
    """With no daemon each route is a process of its own, and they meet at a locked file."""
    if (key := key_of(event)) is None:
        return respond()
    with _locked(project, key):
        if (earlier := left_by_a_hook(project, key, route)) is not None:
            return earlier
        answer = respond()
        with contextlib.suppress(OSError):
            for each in keys_after(event, answer):
                _file(project, each).write_bytes(msgspec.json.encode(Heard([route], said_again(event, answer))))
        return answer


def left_by_a_hook(project: Project, key: str, route: str) -> Answer | None:
    file = _file(project, key)
    with contextlib.suppress(OSError, msgspec.DecodeError):
        heard = msgspec.json.decode(file.read_bytes(), type=Heard)
        if heard.admits(route) and time.time() - file.stat().st_mtime < KEPT_S:
            file.write_bytes(msgspec.json.encode(heard))
            return heard.again
        file.write_bytes(b"")
    return None


@contextlib.contextmanager
def _locked(project: Project, key: str) -> Iterator[None]:
    """On a full disk it locks nothing, and the event is judged twice."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            project.make_state()
            project.heard_folder.mkdir(exist_ok=True)
            fcntl.flock(stack.enter_context(open(_file(project, key), "ab")), fcntl.LOCK_EX)
            for entry in os.scandir(project.heard_folder):
                if time.time() - entry.stat().st_mtime > 10 * KEPT_S:
                    os.unlink(entry)
        yield


def _file(project: Project, key: str) -> Path:
    return project.heard_folder / key
