"""Read and resolve Rust's imports: `mod`, `use` and paths that start at a crate.

Each path is followed as far as it names a file.
"""

import contextlib
import os
import re
import tomllib
from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node

from interlinked_harness.core.project.files import read_text
from interlinked_harness.core.syntax.package_json import table
from interlinked_harness.core.syntax.source import captures, grouped_by_name, line_of, text_of
from interlinked_harness.graph.files import Files, parent_of
from interlinked_harness.graph.outline import Import, Link, Outline, Resolution

_WANTED = """
(use_declaration argument: (_) @used)
(mod_item) @module
(call_expression function: (scoped_identifier) @path)
(scoped_type_identifier) @path
"""
_MODULE_PATH = re.compile(r"[a-z_]\w*(?:::\w+)*")
_ROOTS = ("lib.rs", "main.rs", "build.rs")
_FOLDERS_OF_ROOTS = ("bin", "tests", "examples", "benches")


def outline_of(path: str, text: str) -> Outline:
    lines: dict[str, int] = {}
    inline: list[Node] = []  # the `mod name { … }` blocks around the node
    for node in captures("rust", _WANTED, text):
        inline = [each for each in inline if each.end_byte > node.start_byte]
        if node.type == "mod_item" and node.child_by_field_name("body"):
            inline.append(node)
            continue
        inner = [text_of(each.child_by_field_name("name")) for each in inline]
        for head, *rest in (each.split("::") for each in _paths(node)):
            start = {"self": ["self", *inner], "super": ["self", *inner, head]}.get(head, [head])
            lines.setdefault("::".join((*start, *rest)), line_of(node))
    # Modules of one crate may use each other freely, so none of this makes a cycle.
    return Outline(tuple(Import(name, line, is_lazy=True) for name, line in lines.items()), is_open=True)


def declarations_in(path: str, text: str) -> dict[str, list[Node]]:
    return grouped_by_name(captures("rust", "(_ (visibility_modifier) name: (_)) @declared", text))


def _paths(top: Node) -> Iterator[str]:
    if top.type == "mod_item":
        yield f"self::{text_of(top.child_by_field_name('name'))}"
        return
    pending = [("", top)]
    while pending:
        prefix, node = pending.pop()
        if node.type == "scoped_use_list":
            pending.append((f"{prefix}{text_of(node.child_by_field_name('path'))}::", node.children[-1]))
        elif node.type == "use_list":
            pending += ((prefix, each) for each in node.named_children)
        elif found := _MODULE_PATH.match((prefix + text_of(node)).removeprefix("::")):
            yield found[0].removesuffix("::self")


class RustResolver:
    def __init__(self, files: Files) -> None:
        self._files = files

    def resolve(self, importer: str, via: Import) -> Resolution:
        head, *names = via.specifier.split("::")
        start: str | None
        if head == "crate":
            start = self._crate_root(importer)
        elif head == "self" or self._module_file(f"{_folder_of(importer)}/{head}"):
            start = importer
            if head != "self":
                names.insert(0, head)
        else:
            start = self._libraries.get(head)
        if start is None:
            return Resolution()
        top = _folder_of(start)
        place, file = os.path.normpath("/".join((top, *(".." if name == "super" else name for name in names)))), None
        while len(place) > len(self._files.tree) and place != top and not (file := self._module_file(place)):
            place = parent_of(place)
        file = file or start
        return Resolution((Link(file, via),) if file in self._files.paths and file != importer else ())

    def _module_file(self, place: str) -> str | None:
        first = self._files.first
        return first(place, (".rs",)) or next(filter(None, (first(f"{place}/{n}") for n in ("mod.rs", *_ROOTS))), None)

    def _crate_root(self, file: str) -> str | None:
        if _is_root(file):
            return file
        roots = (self._files.first(f"{up}/{name}") for up in self._files.folders_up(parent_of(file)) for name in _ROOTS)
        return next(filter(None, roots), None)

    @cached_property
    def _libraries(self) -> dict[str, str]:
        found = {}
        for path in sorted(self._files.manifests["Cargo.toml"]):
            with contextlib.suppress(tomllib.TOMLDecodeError, RecursionError):
                manifest = tomllib.loads(read_text(path))
                library = {"path": "src/lib.rs", "name": table(manifest, "package").get("name")} | table(
                    manifest, "lib"
                )
                found[str(library["name"]).replace("-", "_")] = os.path.normpath(f"{parent_of(path)}/{library['path']}")
        return found


def _is_root(file: str) -> bool:
    *_, above, folder, name = f"//{file}".split("/")
    return name in _ROOTS or (folder in _FOLDERS_OF_ROOTS and (above == "src") == (folder == "bin"))


def _folder_of(module: str) -> str:
    """Return the folder that holds a module's submodules."""
    return parent_of(module) if _is_root(module) or module.endswith("/mod.rs") else module.removesuffix(".rs")
