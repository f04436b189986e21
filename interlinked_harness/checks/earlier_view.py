"""The project as it was before an edit, for any tool to run in, without touching the project.

The view is a private copy of the path from `/` down to each edited file. Everything beside that
path is a symlink to the real thing, so its cost does not grow with the project.
"""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from msgspec import structs

from interlinked_harness.checks.findings import Finding, NotApplicable
from interlinked_harness.checks.inspection import CannotCheck, Inspection

Found = TypeVar("Found", list[Finding], list[Finding] | NotApplicable)


def in_view(inspection: Inspection, inspect: Callable[[Inspection], Found]) -> Found:
    """Run `inspect` in a view of the project that has the inspection's overlay written to disk.

    Without an overlay, it runs in the project itself.
    """
    if not inspection.overlay:
        return inspect(inspection)
    top = Path(tempfile.mkdtemp(prefix="earlier", dir=inspection.scratch))
    _build(top, inspection.folder, inspection.overlay)
    return look_under(top, replace(inspection, overlay={}), inspect)


def look_under(top: Path, inspection: Inspection, inspect: Callable[[Inspection], Found]) -> Found:
    """Run `inspect` in a copy of the project in which the folder `top` stands for `/`.

    Paths in the findings and errors are translated back to the real project's.
    """
    view = str(top)
    files = tuple(copy for file in inspection.files if (copy := Path(f"{view}{file}")).exists())
    tree, folder = Path(f"{view}{inspection.tree}"), Path(f"{view}{inspection.folder}")
    try:
        found = inspect(replace(inspection, view=view, tree=tree, folder=folder, files=files))
    except CannotCheck as error:
        raise CannotCheck(str(error).replace(view, "")) from error
    if isinstance(found, NotApplicable):
        return found
    return [
        structs.replace(each, path=each.path.removeprefix(view), message=each.message.replace(view, ""))
        for each in found
    ]


def _build(top: Path, folder: Path, contents: Mapping[str, bytes | None]) -> None:
    """Create the view under `top`: real folders down to each edited file, and symlinks for the rest.

    `contents` gives each edited file's earlier bytes, or None if it was not there.
    """
    files = {Path(path): content for path, content in contents.items()}
    wanted = {
        folder,
        *folder.parents,
        *(parent for path in files if files[path] is not None for parent in path.parents),
    }
    copied = wanted | {parent for path in files for parent in path.parents if parent.is_dir()}
    links = dict(_workspace_links(folder, copied))
    copied |= {parent for link in links for parent in link.parents}
    for real in sorted(copied):
        copy = Path(f"{top}{real}")
        copy.mkdir(exist_ok=True)
        with contextlib.suppress(FileNotFoundError, PermissionError):
            for name in os.listdir(real):
                if real / name not in copied and real / name not in files:
                    (copy / name).symlink_to(f"{top}{links[real / name]}" if real / name in links else real / name)
    for path, content in files.items():
        if content is not None:
            Path(f"{top}{path}").write_bytes(content)


def _workspace_links(folder: Path, copied: set[Path]) -> Iterator[tuple[Path, Path]]:
    """Yield each symlink in node_modules that points at a copied folder, with its target.

    A workspace's packages import each other through node_modules, which would lead out of the view.
    """
    nested = (*folder.glob("*/node_modules"), *folder.glob("*/*/node_modules"))
    for modules in (*(each / "node_modules" for each in copied), *nested):
        if not modules.is_symlink() and "node_modules" not in modules.parent.parts:
            links = (link for link in (*modules.glob("*"), *modules.glob("@*/*")) if link.is_symlink())
            yield from ((link, target) for link in links if (target := Path(os.path.realpath(link))) in copied)
