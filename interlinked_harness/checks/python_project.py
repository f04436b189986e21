"""Whether a Python project uses a tool, and from which folder."""

import re
from pathlib import Path

from interlinked_harness.project.files import folders_up, read_text

_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py", "Pipfile", "tox.ini", ".pre-commit-config.yaml")


def folder_using(tool: str, config_files: tuple[str, ...], file: Path, tree: Path) -> Path | None:
    """The nearest folder that configures the tool; failing that, the nearest that depends on it."""
    folders = list(folders_up(file.parent, tree))
    section = re.compile(rf"^\s*\[+(tool\.)?{tool}[].-]", re.M)
    for folder in folders:
        has_section = any(section.search(read_text(folder / name)) for name in ("pyproject.toml", "setup.cfg"))
        if has_section or any((folder / name).is_file() for name in config_files):
            return folder
    mention = re.compile(rf"^[^#\n]*?(?<![\w./-]){tool}(?![\w./-])", re.M | re.I)
    for folder in folders:
        manifests = (*(folder / name for name in _MANIFESTS), *folder.glob("*requirements*.txt"))
        is_installed = any((folder / environment / "bin" / tool).exists() for environment in (".venv", "venv"))
        if is_installed or any(mention.search(read_text(manifest)) for manifest in manifests):
            return folder
    return None
