"""Writes the program that agents run for each hook. Its path never changes, whatever is installed behind it.

That program is the native relay where there is one, and otherwise the launcher, an sh script. The native relay hands
over to the launcher on any trouble, so the launcher is always written beside it too.
"""

import contextlib
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from interlinked_harness.agents.provider import Provider
from interlinked_harness.core.project.files import read_text, replace_file
from interlinked_harness.core.project.locations import (
    LAUNCHER_IN_HOME,
    broken_install_pause_file,
    launcher_file,
    user_state_dir,
)
from interlinked_harness.hook import relay
from interlinked_harness.hook.launcher_script import default_last, launcher_script

OUR_COMMAND = re.compile(rf'"\$HOME/{re.escape(LAUNCHER_IN_HOME)}" --runner [\w-]+ --event [\w.]+(?: --scope user)?')

NATIVE_RELAY = Path(relay.__file__).with_name("relay-native")

_BAD_USAGE = 2


def hook_command(provider: Provider, event: str, *, for_user: bool = False) -> str:
    """Return the command for an agent's settings.

    It is the same on every machine, so it may stand in a file that git tracks.
    """
    command = f'"$HOME/{LAUNCHER_IN_HOME}" --runner {provider.runner} --event {event}'
    if for_user and provider.setup.marks_user_scope:
        command += " --scope user"
    return command


def install_launcher() -> None:
    script = launcher_script()
    # The hook's own file comes last, since an agent may run it at any moment.
    replace_file(launcher_file().with_suffix(".sh"), script, 0o700)
    replace_file(launcher_file().with_suffix(".settings"), _settings())
    replace_file(launcher_file(), _native_relay() or script, 0o700)
    broken_install_pause_file().unlink(missing_ok=True)


def installed_python_and_relay() -> tuple[str, str] | None:
    """Return the Python and the relay that the launcher runs, or None if either is gone.

    They belong to another install than ours if `enable` was last run from there.
    """
    values = dict(re.findall(r"^(python|relay)=(.+)$", read_text(_script_in_use()), re.M))
    paths = [path for name in ("python", "relay") for path in shlex.split(values.get(name, ""))]
    return (paths[0], paths[1]) if len(paths) == 2 and all(Path(path).exists() for path in paths) else None


def relay_in_use() -> str:
    """Say which relay the hook runs: "native" or "python". A package built without a compiler has no native one."""
    if _script_in_use() != launcher_file():
        return "native"
    # The first release's hook was always the script, which named a native relay to start.
    named = shlex.split("".join(re.findall(r"^native=(.+)$", read_text(launcher_file()), re.M)))
    return "native" if named and os.access(named[0], os.X_OK) else "python"


def _native_relay() -> bytes | None:
    """Return the native relay's program, if this install has one that has just been seen to run.

    One that could not run would end the hook with no refusal.
    """
    with contextlib.suppress(OSError):
        if subprocess.run([NATIVE_RELAY], stdin=subprocess.DEVNULL, check=False).returncode == _BAD_USAGE:
            return NATIVE_RELAY.read_bytes()
    return None


def _settings() -> bytes:
    """Return the content of `hook.settings`, which `relay.c` describes. The bridges read its first field."""
    fields = [str(user_state_dir()), sys.executable, relay.__file__, f"{relay.PACKAGE}/__init__.py"]
    for provider in default_last():
        for name in (provider.name, provider.runner):
            fields += (name, provider.variables.project_folder)
    return b"".join(os.fsencode(field) + b"\0" for field in fields)


def _script_in_use() -> Path:
    """Return the sh launcher that a hook would run. It is the hook's own file unless that is the native relay."""
    try:
        with launcher_file().open("rb") as program:
            is_native = program.read(2) not in (b"#!", b"")
    except FileNotFoundError:
        is_native = False
    return launcher_file().with_suffix(".sh") if is_native else launcher_file()
