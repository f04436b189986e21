"""The project as it was before an edit, for any tool to run in, without touching the project.

The view is a private copy of the path from `/` down to each edited file. Everything beside that
path is a symlink to the real thing, so its cost does not grow with the project.
"""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.model.findings import Finding, NotApplicable


def in_view(
    inspection: Inspection, inspect: Callable[[Inspection], list[Finding] | NotApplicable]
) -> list[Finding] | NotApplicable:
    """Looks at a view that has the inspection's overlay on disk. The findings name the real project's paths."""
    view = str(inspection.scratch / "earlier")
    _build(Path(view), inspection.folder, inspection.overlay)
    found = inspect(
        replace(
            inspection,
            view=view,
            overlay={},
            tree=Path(f"{view}{inspection.tree}"),
            folder=Path(f"{view}{inspection.folder}"),
            files=tuple(Path(f"{view}{file}") for file in inspection.files),
        )
    )
    if isinstance(found, NotApplicable):
        return found
    return [
        structs.replace(each, path=each.path.removeprefix(view), message=each.message.replace(view, ""))
        for each in found
    ]


def _build(top: Path, folder: Path, contents: Mapping[str, bytes | None]) -> None:
    """`contents` gives each edited file's earlier bytes, or None if it was not there."""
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
    """A workspace's packages import each other through node_modules, which would lead out of the view."""
    nested = (*folder.glob("*/node_modules"), *folder.glob("*/*/node_modules"))
    for modules in (*(each / "node_modules" for each in copied), *nested):
        if not modules.is_symlink() and "node_modules" not in modules.parent.parts:
            links = (link for link in (*modules.glob("*"), *modules.glob("@*/*")) if link.is_symlink())
            yield from ((link, target) for link in links if (target := Path(os.path.realpath(link))) in copied)
