"""The paths of a project's config and state files, and of the harness's per-user files."""

import contextlib
import hashlib
import os
import sys
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from interlinked_harness.core.project.files import real_place

STATE_VARIABLE = "INTERLINKED_STATE_DIR"
SOCKET_NAME = "harness.sock"
# Not XDG_DATA_HOME: an agent started from a desktop may lack the variables of the shell that ran `enable`.
LAUNCHER_IN_HOME = ".local/share/interlinked/hook"


def xdg_folder(variable: str, default: str) -> Path:
    """Return one of the XDG base folders. They apply on macOS too, where platformdirs would choose others."""
    named = os.environ.get(variable, "")
    return Path(named) if os.path.isabs(named) else Path.home() / default


def earlier_mac_folder() -> Path | None:
    """Where the first release kept a Mac user's config, state and models."""
    return Path.home() / "Library/Application Support/interlinked" if sys.platform == "darwin" else None


def user_state_dir() -> Path:
    """Return the folder of the user's state.

    State that the first release stored on a Mac stays where it is, since installed hooks and services name it.
    """
    if named := os.environ.get(STATE_VARIABLE):
        return Path(named)
    earlier = earlier_mac_folder()
    if earlier and any(os.path.exists(earlier / name) for name in ("projects", "install.json")):
        return earlier
    return _usual_state_dir()


def _usual_state_dir() -> Path:
    return xdg_folder("XDG_STATE_HOME", ".local/state") / "interlinked"


def user_model_dir(name: str) -> Path:
    """Return the folder of a downloaded model. One that the first release downloaded is not fetched again."""
    usual, earlier = xdg_folder("XDG_DATA_HOME", ".local/share") / "interlinked" / name, earlier_mac_folder()
    return earlier / name if earlier and (earlier / name).is_dir() and not usual.is_dir() else usual


def user_config_file() -> Path:
    return xdg_folder("XDG_CONFIG_HOME", ".config") / "interlinked/guard-rules.local.json"


def credentials_file() -> Path:
    return user_config_file().with_name("credentials.json")


def user_manifest_file() -> Path:
    return user_state_dir() / "install.json"


def launcher_file() -> Path:
    return Path.home() / LAUNCHER_IN_HOME


def broken_install_pause_file() -> Path:
    return user_state_dir() / "pause-while-broken"


class Project(Struct, frozen=True, dict=True):
    """A main checkout and its linked worktrees. `root` is a real path."""

    root: Path

    LOCK_FILE = "daemon.lock"
    ROOT_FILE = "project"  # holds the project's path, since the state folder is named by a hash

    @cached_property
    def folder(self) -> Path:
        return self.root / ".interlinked"

    @cached_property
    def state(self) -> Path:
        """Return the project's state folder.

        It is outside the project, so neither `git clean` nor the content of a clone can affect it.
        """
        return user_state_dir() / "projects" / hashlib.sha256(bytes(self.root)).hexdigest()[:16]

    @cached_property
    def home(self) -> str:
        return real_place(Path.home())

    @cached_property
    def data_folders(self) -> tuple[str, ...]:
        """Return the real paths of the folders in which the harness keeps its files."""
        folders = [self.folder, user_state_dir(), user_config_file().parent, launcher_file().parent]
        if earlier := earlier_mac_folder():
            folders += (earlier, _usual_state_dir())
        return tuple(map(real_place, folders))

    @cached_property
    def harness_folders(self) -> tuple[str, ...]:
        """Return the real paths of all the folders that the guard depends on.

        The harness's own code comes last, and is left out if this project is its source checkout.
        """
        code = Path(real_place(__file__)).parents[2]
        return self.data_folders if code.parent == self.root else (*self.data_folders, str(code))

    @property
    def socket(self) -> Path:
        return self.folder / SOCKET_NAME

    @property
    def team_file(self) -> Path:
        return self.folder / "guard-rules.json"

    @property
    def personal_file(self) -> Path:
        return self.folder / "guard-rules.local.json"

    @property
    def pushed_rules_file(self) -> Path:
        return self.state / "pushed-rules.json"

    @property
    def manifest_file(self) -> Path:
        return self.state / "install.json"

    @property
    def service_file(self) -> Path:
        return self.state / "service"

    @property
    def pause_file(self) -> Path:
        return self.state / "paused"

    @property
    def lock_file(self) -> Path:
        return self.state / self.LOCK_FILE

    @property
    def start_attempts_file(self) -> Path:
        return self.state / "start-attempts"

    @cached_property
    def store_file(self) -> Path:
        return self.state / "store.sqlite"

    @cached_property
    def timeline(self) -> Path:
        return self.state / "timeline"

    @property
    def first_checkpoints(self) -> Path:
        """Where the first release kept its checkpoints."""
        return self.state / "checkpoints"

    @property
    def repeats_folder(self) -> Path:
        return self.state / "heard"

    @cached_property
    def work(self) -> Path:
        """Return the folder for caches and private copies, which is usually the state folder.

        It is never in "Application Support", since the space in that name breaks builds.
        """
        if user_state_dir() == earlier_mac_folder():
            return _usual_state_dir() / "work" / self.state.name
        return self.state

    @cached_property
    def caches(self) -> Path:
        return self.work / "cache"

    @property
    def log_file(self) -> Path:
        return self.state / "daemon.log"

    @property
    def stderr_file(self) -> Path:
        return self.state / "stderr.log"

    def last_good_file(self, layer: str) -> Path:
        """Return where a config file's last valid version is kept."""
        return self.state / f"last-good-{layer}.json"

    def make_state(self) -> None:
        user_state_dir().mkdir(0o700, parents=True, exist_ok=True)
        self.state.mkdir(0o700, parents=True, exist_ok=True)
        self.work.mkdir(0o700, parents=True, exist_ok=True)
        with contextlib.suppress(OSError), open(self.state / self.ROOT_FILE, "xb") as file:
            file.write(bytes(self.root))

    def remove_work(self) -> None:
        """Delete the folder of caches and private copies, if it is apart from the state folder."""
        import shutil  # it loads three compression libraries

        if self.work != self.state:
            shutil.rmtree(self.work, ignore_errors=True)

    def make_folder(self) -> None:
        """Create the project's `.interlinked` folder.

        It is not private, since every account's git must reach the team's files. What we put in it is.
        """
        self.folder.mkdir(exist_ok=True)
        if self.folder.is_symlink() or self.folder.stat().st_uid != os.geteuid():
            raise PermissionError(f"{self.folder} must be a real folder that you own")


def shared_daemon() -> Project:
    """Return a placeholder project for the daemon that serves all projects which are not enabled.

    It gives that daemon a lock, a log and a socket, like any other.
    """
    return Project(Path(real_place(user_state_dir())) / "shared")


def pause_for_all_file() -> Path:
    """Return the file that pauses all projects which are not enabled, including those that we have not seen yet."""
    return user_state_dir() / "paused"
