"""Load, start and stop a project's service through systemd or launchd."""

import os
import re
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

from interlinked_harness.core.project.files import read_text
from interlinked_harness.core.project.locations import Project, xdg_folder
from interlinked_harness.core.service import definitions
from interlinked_harness.core.text import one_line

_TIMEOUT_S = 30.0
_HOOKS_TIMEOUT_S = 2.0


class ManagerFailed(Exception):
    pass


class Service(ABC):
    manager: str

    def __init__(self, project: Project) -> None:
        self.project = project
        # The folder's name is for people; the state's name tells it from any other project.
        self.name = f"interlinked-{re.sub(r'[^A-Za-z0-9]+', '_', project.root.name)[:40]}-{project.state.name}"

    @property
    @abstractmethod
    def file(self) -> Path: ...

    @abstractmethod
    def definition(self, command: Sequence[str], environment: Mapping[str, str]) -> bytes: ...

    @abstractmethod
    def load(self) -> None:
        """Load the service's current definition file, and start the service now and at each login."""

    @abstractmethod
    def unload(self) -> None: ...

    @abstractmethod
    def start(self) -> None:
        """Start the service without waiting for it, since the caller may be a hook."""

    @abstractmethod
    def stop(self) -> None: ...

    def _run(self, *command: str, timeout_s: float = _TIMEOUT_S) -> None:
        # An agent may give its hooks no runtime folder, which is where the manager's socket is.
        environment = {"XDG_RUNTIME_DIR": f"/run/user/{os.getuid()}"} | dict(os.environ)
        try:
            run = subprocess.run(
                command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout_s, check=False
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise ManagerFailed(f"{command[0]} could not be run: {error}") from error
        if run.returncode:
            raise ManagerFailed(f"`{' '.join(command)}` failed: {one_line(run.stderr.decode(errors='replace'))}")


class Systemd(Service):
    manager = "systemd"

    @property
    def file(self) -> Path:
        return xdg_folder("XDG_CONFIG_HOME", ".config") / f"systemd/user/{self.name}.service"

    def definition(self, command: Sequence[str], environment: Mapping[str, str]) -> bytes:
        return definitions.unit(self.project, command, environment)

    def load(self) -> None:
        self._run("systemctl", "--user", "daemon-reload")
        self._ask("enable")
        self._ask("restart")

    def unload(self) -> None:
        self._ask("disable", "--now")

    def start(self) -> None:
        self._ask("start", "--no-block", timeout_s=_HOOKS_TIMEOUT_S)

    def stop(self) -> None:
        self._ask("stop")

    def _ask(self, *words: str, timeout_s: float = _TIMEOUT_S) -> None:
        self._run("systemctl", "--user", *words, f"{self.name}.service", timeout_s=timeout_s)


class Launchd(Service):
    manager = "launchd"

    @property
    def file(self) -> Path:
        return Path.home() / f"Library/LaunchAgents/{self.name}.plist"

    def definition(self, command: Sequence[str], environment: Mapping[str, str]) -> bytes:
        return definitions.plist(self.project, self.name, command, environment)

    def load(self) -> None:
        self.unload()
        self._run("launchctl", "bootstrap", f"gui/{os.getuid()}", str(self.file))

    def unload(self) -> None:
        """Unload the service and wait until it is gone, since `launchctl bootout` returns before it has finished."""
        if self._is_loaded():
            self._run("launchctl", "bootout", self._target)
        deadline = time.monotonic() + _TIMEOUT_S
        while self._is_loaded() and time.monotonic() < deadline:
            time.sleep(0.1)

    def start(self) -> None:
        self._run("launchctl", "kickstart", self._target, timeout_s=_HOOKS_TIMEOUT_S)

    def stop(self) -> None:
        self._run("launchctl", "kill", "TERM", self._target)

    @property
    def _target(self) -> str:
        return f"gui/{os.getuid()}/{self.name}"

    def _is_loaded(self) -> bool:
        try:
            self._run("launchctl", "print", self._target)
        except ManagerFailed:
            return False
        return True


MANAGERS: dict[str, type[Systemd | Launchd]] = {each.manager: each for each in (Systemd, Launchd)}
THIS_SYSTEMS = Launchd.manager if sys.platform == "darwin" else Systemd.manager


def installed_service(project: Project) -> Service | None:
    kind = MANAGERS.get(read_text(project.service_file))
    return kind(project) if kind else None
