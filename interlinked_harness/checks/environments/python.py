"""Finds a project's Python environment.

No manager is run: each takes up to a second to start, may not be on our PATH, and may create what it does not find.
Instead we look where each keeps its environments. Poetry, Pipenv and Hatch name them by a digest of the project's path.
"""

import base64
import hashlib
import os
import re
import sys
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from interlinked_harness.checks.environments.shell import Shell
from interlinked_harness.core.project.files import read_text

_CONDA_NAME = re.compile(r"""^name:\s*["']?([\w.-]+)""", re.M)
# Each kind of folder: its variable, its default on Linux, and its default on macOS.
_USER_FOLDERS = {
    "cache": ("XDG_CACHE_HOME", ".cache", "Library/Caches"),
    "config": ("XDG_CONFIG_HOME", ".config", "Library/Application Support"),
    "data": ("XDG_DATA_HOME", ".local/share", "Library/Application Support"),
}


class PythonEnvironment(NamedTuple):
    prefix: Path
    source: str  # what led to it, for a person to read
    is_certain: bool = True  # False for one that is only active in the shell, and so may be another project's

    @property
    def variables(self) -> dict[str, str]:
        """The variables that activating it would set. ty, for one, finds the environment by them."""
        if (self.prefix / "pyvenv.cfg").is_file():
            return {"VIRTUAL_ENV": str(self.prefix)}
        if (self.prefix / "conda-meta").is_dir():
            return {"CONDA_PREFIX": str(self.prefix), "CONDA_DEFAULT_ENV": self.prefix.name}
        return {}


def find(folders: Sequence[Path], shell: Shell) -> PythonEnvironment | None:
    """Return the environment of the project that has these folders, which are given nearest first."""
    existing = (each for each in _candidates(folders, shell) if os.path.isfile(each.prefix / "bin/python"))
    first = next(existing, None)
    if first is None or first.is_certain:
        return first
    is_its_own = any(each.is_certain and each.prefix == first.prefix for each in existing)
    return first._replace(is_certain=is_its_own or _belongs_to(first.prefix, folders))


def _belongs_to(prefix: Path, folders: Sequence[Path]) -> bool:
    """Tell whether an environment lies in the project, or has the project installed in it from its folder."""
    if any(prefix.is_relative_to(folder) for folder in folders):
        return True
    origins = "".join(map(read_text, prefix.glob("lib/python*/site-packages/*.dist-info/direct_url.json")))
    return any(f'"{folder.as_uri()}"' in origins for folder in folders)


def _candidates(folders: Sequence[Path], shell: Shell) -> Iterator[PythonEnvironment]:
    for folder in folders:
        if (chosen := shell.get("UV_PROJECT_ENVIRONMENT")) and os.path.exists(folder / "uv.lock"):
            yield PythonEnvironment(folder / chosen, "UV_PROJECT_ENVIRONMENT")
        if interpreter := read_text(folder / ".pdm-python").strip():
            yield PythonEnvironment((folder / interpreter).parent.parent, "PDM")
        yield from (PythonEnvironment(folder / name, "the project") for name in (".venv", "venv"))
    # Poetry and Pipenv also prefer an active environment to their own.
    if active := shell.get("VIRTUAL_ENV"):
        yield PythonEnvironment(Path(active), "VIRTUAL_ENV", is_certain=False)
    # Many shells activate conda's `base` as they start, whatever the project.
    if (active := shell.get("CONDA_PREFIX")) and shell.get("CONDA_DEFAULT_ENV") != "base":
        yield PythonEnvironment(Path(active), "CONDA_PREFIX", is_certain=False)
    managers = {"Poetry": _poetry, "Pipenv": _pipenv, "Hatch": _hatch, "conda": _conda, "pyenv": _pyenv}
    for folder in folders:
        for name, prefixes in managers.items():
            yield from (PythonEnvironment(prefix, name) for prefix in prefixes(folder, shell))
        yield from (PythonEnvironment(folder / name, "the project") for name in ("env", ".env"))


def _poetry(folder: Path, shell: Shell) -> Iterator[Path]:
    if not os.path.exists(folder / "pyproject.toml"):
        return
    config_folder = Path(shell.get("POETRY_CONFIG_DIR") or _user_folder("config", shell) / "pypoetry")
    configs = (folder / "poetry.toml", config_folder / "config.toml")

    def setting(variable: str, *keys: str) -> str:
        return next(filter(None, (shell.get(variable), *(_setting(config, *keys) for config in configs))), "")

    cache = setting("POETRY_CACHE_DIR", "cache-dir") or str(_user_folder("cache", shell) / "pypoetry")
    template = setting("POETRY_VIRTUALENVS_PATH", "virtualenvs", "path") or "{cache-dir}/virtualenvs"
    home = folder / os.path.expanduser(template.replace("{cache-dir}", cache).replace("{project-dir}", str(folder)))
    # There is one for each version of Python. `poetry env use` notes its choice in envs.toml.
    found = sorted(home.glob(f"*-{_digest(folder)}-py*"), key=os.path.getmtime, reverse=True)
    for prefix in found:
        name, _, version = prefix.name.rpartition("-py")
        if _setting(home / "envs.toml", name, "minor") == version:
            yield prefix
    yield from found


def _pipenv(folder: Path, shell: Shell) -> Iterator[Path]:
    # Newer releases also work from a pyproject.toml.
    manifests = [each for each in (folder / "Pipfile", folder / "pyproject.toml") if os.path.exists(each)]
    if not manifests:
        return
    default = Path(shell.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "virtualenvs"  # on macOS too
    home = folder / os.path.expanduser(shell.get("WORKON_HOME") or default)
    if name := read_text(folder / ".venv").strip():  # as a file, it holds a path or a name
        yield (folder if "/" in name else home) / name
    if name := shell.get("PIPENV_CUSTOM_VENV_NAME", ""):
        yield home / name
    for manifest in manifests:
        yield from sorted(home.glob(f"*-{_digest(manifest)}*"))


def _hatch(folder: Path, shell: Shell) -> Iterator[Path]:
    """Yield Hatch's `default` environment. Its others are for one task each, and may lack the dependencies."""
    manifest = folder / "pyproject.toml"
    if not os.path.exists(manifest):
        return
    keys = ("envs", "default", "path")
    if path := _setting(folder / "hatch.toml", *keys) or _setting(manifest, "tool", "hatch", *keys):
        yield folder / path
    config = _user_folder("config", shell) / "hatch/config.toml"
    data = shell.get("HATCH_DATA_DIR") or _setting(config, "dirs", "data") or _user_folder("data", shell) / "hatch"
    home = folder / os.path.expanduser(_setting(config, "dirs", "env", "virtual") or Path(data, "env/virtual"))
    yield from (each / each.parent.name for each in home.glob(f"*/{_digest(folder)}"))


def _conda(folder: Path, shell: Shell) -> Iterator[Path]:
    named = _CONDA_NAME.search(read_text(folder / "environment.yml") or read_text(folder / "environment.yaml"))
    if not named:
        return
    homes = [Path(each) for each in shell.get("CONDA_ENVS_PATH", "").split(os.pathsep) if each]
    homes += (Path(shell[name], "envs") for name in ("MAMBA_ROOT_PREFIX", "CONDA_PREFIX") if name in shell)
    yield from (home / named[1] for home in homes)
    # conda, mamba and micromamba all list here each environment that they create.
    known = map(Path, read_text(Path.home() / ".conda/environments.txt").splitlines())
    yield from (prefix for prefix in known if prefix.name == named[1])


def _pyenv(folder: Path, shell: Shell) -> Iterator[Path]:
    """Yield the environment that .python-version names. More often it names a bare Python, which is none."""
    for name in read_text(folder / ".python-version").split()[:1]:
        prefix = Path(shell.get("PYENV_ROOT") or Path.home() / ".pyenv", "versions", name)
        if os.path.exists(prefix / "pyvenv.cfg"):
            yield prefix


def _digest(path: Path) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(bytes(path)).digest()).decode()[:8]


def _user_folder(kind: str, shell: Shell) -> Path:
    """Find a folder as platformdirs would in the agent's shell. platformdirs itself reads only our own variables."""
    variable, on_linux, on_macos = _USER_FOLDERS[kind]
    if sys.platform == "darwin":
        return Path.home() / on_macos
    return Path(shell.get(variable) or Path.home() / on_linux)


def _setting(file: Path, *keys: str) -> str:
    """Read a string from a TOML file. It is empty if the file, or the key, is missing or malformed."""
    try:
        value: object = tomllib.loads(read_text(file))
    except (tomllib.TOMLDecodeError, OSError):
        return ""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""
