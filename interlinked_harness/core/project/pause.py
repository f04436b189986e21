"""Read and write a project's paused state, which may have an end time."""

import contextlib
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from interlinked_harness.core.project.files import replace_file
from interlinked_harness.core.project.locations import Project, pause_for_all_file
from interlinked_harness.core.text import one_line


class Pause(Struct, frozen=True):
    until: float | None = None
    reason: str = ""
    is_for_all: bool = False  # it was begun for every project at once

    @property
    def notice(self) -> str:
        end = f" until {datetime.fromtimestamp(self.until, UTC).astimezone():%a %H:%M}" if self.until else ""
        why = f" ({one_line(self.reason, 100)})" if self.reason else ""
        command = "interlinked enable --all" if self.is_for_all else "interlinked enable"
        return f"Paused{end}{why}: nothing is guarded or checked. To resume: {command}"


def current(project: Project, now: float) -> Pause | None:
    own = _read(project.pause_file, now)
    return own or (None if project.manifest_file.exists() else _read(pause_for_all_file(), now))


def _read(file: Path, now: float) -> Pause | None:
    try:
        content = file.read_bytes()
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


def begin_for_all(pause: Pause) -> None:
    """Pause every project that is not enabled."""
    pause_for_all_file().parent.mkdir(0o700, parents=True, exist_ok=True)
    replace_file(pause_for_all_file(), msgspec.json.encode(msgspec.structs.replace(pause, is_for_all=True)))
