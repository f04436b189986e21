"""Helpers for finding what in an agent's own configuration would make it skip our hooks.

Only `status` and `doctor` ask that, so the parsers are imported on use: the hook loads this module with the agents.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from interlinked_harness.agents.fields import table
from interlinked_harness.agents.provider import Installed
from interlinked_harness.core.project.files import real_place


def read_json(file: Path) -> Mapping[str, Any]:
    """Read a settings file, which may have comments. One that is missing or broken counts as empty."""
    from interlinked_harness.core.project.files import read_text
    from interlinked_harness.core.syntax import jsonc

    try:
        return table(jsonc.loads(read_text(file)))
    except (OSError, ValueError, RecursionError):
        return {}


def read_toml(file: Path) -> Mapping[str, Any]:
    """Read a settings file. One that is missing counts as empty, and one that is broken raises ValueError."""
    import tomllib

    from interlinked_harness.core.project.files import read_text

    return tomllib.loads(read_text(file))


def untrusted(title: str) -> str:
    """Say that an agent does not trust the project's folder, and what to do about it."""
    return (
        f"{title} does not trust this folder, so it skips the hooks. "
        "Start it here and trust the folder, or install the hooks for all projects: interlinked enable --scope user"
    )


def are_in_project(root: Path, hooks: list[Installed]) -> bool:
    """Return True if the hooks are in the project's settings. Those in the user's own need no trust in a folder."""
    return root != Path.home() and hooks[0].file.is_relative_to(root)


def main_checkout(tree: Path) -> Path:
    """Return the main checkout of a linked worktree, and any other folder as it is."""
    from interlinked_harness.core.project import git

    main, is_linked, _ = git.git_dir(str(tree)).partition("/.git/worktrees/")
    return Path(real_place(main)) if is_linked else tree


def switched_off(files: Iterable[Path]) -> str:
    """Say which file sets "disableAllHooks", if one does. The first file that has the key decides."""
    for file in files:
        if (is_off := read_json(file).get("disableAllHooks")) is not None:
            return f'{file} sets "disableAllHooks". Remove that key' if is_off else ""
    return ""


def is_trusted(root: Path, decisions: Mapping[str, bool]) -> bool:
    """Return the decision for the project's folder, or else for the nearest folder above it that has one."""
    real = {Path(real_place(folder)): each for folder, each in decisions.items() if "\0" not in folder}
    return next((real[folder] for folder in (root, *root.parents) if folder in real), False)


def strings_in(value: object) -> list[str]:
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []
