"""The variables of the shell that an agent was started from, as far as they say where tools are installed.

The daemon outlives the shell that started it, and a service has none, so its own variables may be anybody's. A hook
inherits the agent's. The daemon reads them from the hook's process, and leaves them in a file for its workers.
"""

import contextlib
import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

import msgspec

from interlinked_harness.core.project.files import read_text, replace_file
from interlinked_harness.core.project.locations import Project

Shell = dict[str, str]

# Only these are stored, since any other variable may hold a secret.
VARIABLES = (
    *("PATH", "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "WORKON_HOME", "PIPENV_CUSTOM_VENV_NAME", "PYENV_ROOT"),
    *("CONDA_PREFIX", "CONDA_DEFAULT_ENV", "CONDA_ENVS_PATH", "MAMBA_ROOT_PREFIX", "HATCH_DATA_DIR"),
    *("POETRY_CACHE_DIR", "POETRY_CONFIG_DIR", "POETRY_VIRTUALENVS_PATH"),
    *("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"),
)


def own() -> Shell:
    return _relevant(os.environ)


def record(project: Project, tree: str, hook_pid: int) -> None:
    """Note the shell of the agent that is now at work in `tree`. A hook that has already ended changes nothing."""
    import psutil

    with contextlib.suppress(psutil.Error, OSError):
        shell = own() if hook_pid == os.getpid() else _relevant(psutil.Process(hook_pid).environ())
        file, content = _file(project, tree), msgspec.json.encode(shell)
        if shell and read_text(file).encode() != content:
            replace_file(file, content)


def recorded(project: Project, tree: str) -> Shell | None:
    """Return the shell of the agent that last worked in `tree`, or else in the main checkout, if any is known."""
    for each in (tree, str(project.root)):
        with contextlib.suppress(msgspec.DecodeError, OSError):
            return msgspec.json.decode(read_text(_file(project, each)), type=Shell)
    return None


def _relevant(variables: Mapping[str, str]) -> Shell:
    # A value that is not UTF-8 is not printable, and could not be sent to a worker.
    return {name: value for name in VARIABLES if (value := variables.get(name)) and value.isprintable()}


def _file(project: Project, tree: str) -> Path:
    return project.state / "shells" / hashlib.sha256(os.fsencode(tree)).hexdigest()[:16]
