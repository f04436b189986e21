"""Keeps this machine's files out of the packages that a project builds, without changing a file that git tracks.

Packers do not read git's `info/exclude`, so each gets an ignore file that it does read:

- npm reads a `.npmignore` in any folder, and never packs one. A `.gitignore` there would do for npm too, but an agent
  may go by it when it looks for its plugins and skills.
- hatchling reads only the top folder's `.gitignore`, which is the project's, and its `.hgignore`.
"""

import contextlib
import tomllib
from collections.abc import Collection, Iterator
from pathlib import Path

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import read_text, replace_file
from interlinked_harness.core.project.manifest import Manifest
from interlinked_harness.core.syntax.package_json import PackageJson, table

NPM_IGNORE, HATCH_IGNORE = ".npmignore", ".hgignore"

_HEADER = "# Written by `interlinked enable`, to keep this machine's files out of packages.\n"


def local_files(record: Manifest) -> list[str]:
    """List the agents' files that exist for this machine alone."""
    names = []
    for client, footprint in record.clients.items():
        if client in PROVIDERS:
            name = PROVIDERS[client].setup.project_file
            if footprint.created_file or ".local." in name:
                names.append(name)
    return [*names, *record.skills]


def keep_out_of_packages(root: Path, names: Collection[str]) -> list[str]:
    """Write the ignore files that the project's packers need, and return their names. The person's own are kept."""
    written = []
    for file, text in _wanted(root, names):
        if _is_free(file):
            replace_file(file, text.encode(), 0o644)
            written.append(str(file.relative_to(root)))
    return written


def keep_out_of_a_worktrees_packages(tree: Path, names: Collection[str]) -> None:
    """Write those ignore files in a linked worktree that git hides already, as it does the main checkout's."""
    for file, text in _wanted(tree, names):
        if _is_free(file) and git.ignored(str(tree), [str(file)]):
            replace_file(file, text.encode(), 0o644)


def remove_ignore_file(file: Path) -> None:
    if read_text(file).startswith(_HEADER) and not git.may_be_tracked(file):
        file.unlink()


def gaps(root: Path, names: Collection[str]) -> Iterator[tuple[Path, list[str]]]:
    """Yield each ignore file that falls short, with the lines that the person must add, or none if we can mend it."""
    for file, text in _wanted(root, names):
        present = read_text(file)
        if _is_free(file):
            if present != text:
                yield file, []
            continue
        theirs = file.with_name(".gitignore") if file.name == HATCH_IGNORE else file
        listed = {line.strip().strip("/") for line in f"{present}\n{read_text(theirs)}".splitlines()}
        if missing := [line for line in text.splitlines() if line.startswith("/") and line.strip("/") not in listed]:
            yield theirs, missing


def _wanted(root: Path, names: Collection[str]) -> Iterator[tuple[Path, str]]:
    has_npm, has_hatchling = _npm_packs_hidden_folders(root), _is_built_by_hatchling(root)
    if not has_npm and not has_hatchling:
        return
    present = [name for name in sorted(names) if (root / name).exists() and not git.may_be_tracked(root / name)]
    if has_hatchling:
        lines = "".join(f"/{name}\n" for name in (".interlinked/", *present))
        if has_npm:
            lines += "".join(f"/{Path(name).with_name(NPM_IGNORE)}\n" for name in present)
        yield root / HATCH_IGNORE, f"{_HEADER}syntax: glob\n{lines}"
    if has_npm:
        for path in (root / name for name in present):
            # Once a folder has a .npmignore, npm no longer reads its .gitignore.
            shadowed = read_text(path.with_name(".gitignore"))
            yield path.with_name(NPM_IGNORE), f"{_HEADER}{shadowed}\n/{path.name}\n"


def _is_free(file: Path) -> bool:
    """Return True if we may write this file: there is none, or it is ours."""
    if file.is_symlink():
        return False
    return not file.exists() or (read_text(file).startswith(_HEADER) and not git.may_be_tracked(file))


def _npm_packs_hidden_folders(root: Path) -> bool:
    text = read_text(root / "package.json")
    if not text:
        return False
    listed = PackageJson(text).fields.get("files")
    if not isinstance(listed, list):
        return True
    return any(str(each).removeprefix("./").lstrip("/")[:1] in ("", ".", "*") for each in listed)


def _is_built_by_hatchling(root: Path) -> bool:
    with contextlib.suppress(tomllib.TOMLDecodeError):
        backend = table(tomllib.loads(read_text(root / "pyproject.toml")), "build-system").get("build-backend")
        return str(backend).startswith("hatchling")
    return False
