"""Read and write a project's paused state, which may have an end time."""

import contextlib
from datetime import UTC, datetime

import msgspec
from msgspec import Struct

from interlinked_harness.core.project.files import replace_file
from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.text import one_line


class Pause(Struct, frozen=True):
    until: float | None = None
    reason: str = ""

    @property
    def notice(self) -> str:
        end = f" until {datetime.fromtimestamp(self.until, UTC).astimezone():%a %H:%M}" if self.until else ""
        why = f" ({one_line(self.reason, 100)})" if self.reason else ""
        return f"Paused{end}{why}: nothing is guarded or checked. To resume: interlinked enable"


def current(project: Project, now: float) -> Pause | None:
    try:
        content = project.pause_file.read_bytes()
    except OSError:
        return None
    pause = Pause()  # an empty file is a pause with no end
    with contextlib.suppress(msgspec.DecodeError):
        pause = msgspec.json.decode(content, type=Pause)
    return pause if pause.until is None or now < pause.until else None


def begin(project: Project, pause: Pause) -> None:
    project.make_state()
    project.pause_file.touch()  # it needs no room, so a full disk can still be paused
    replace_file(project.pause_file, msgspec.json.encode(pause))
