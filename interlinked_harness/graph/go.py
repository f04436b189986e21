"""Read and resolve Go's imports. They refer to packages, so a link's target is a folder."""

import re
from functools import cached_property

from tree_sitter import Node

from interlinked_harness.core.project.files import read_text
from interlinked_harness.core.syntax.source import captures, grouped_by_name, line_of, text_of
from interlinked_harness.graph.files import Files, parent_of
from interlinked_harness.graph.outline import Import, Link, Outline, Resolution

_OWN_PACKAGE = "."
_DECLARED = "[(function_declaration) (method_declaration) (type_spec)] @declared"
_MODULE = re.compile(r'^\s*module\s+"?([^\s"]+)', re.M)


def outline_of(path: str, text: str) -> Outline:
    paths = captures("go", "(import_spec path: (_) @path)", text)
    imports = [Import(text_of(node)[1:-1], line_of(node)) for node in paths]
    if path.endswith("_test.go"):
        imports.append(Import(_OWN_PACKAGE, 1, is_lazy=True))
    return Outline(tuple(imports), is_open=True)


def declarations_in(path: str, text: str) -> dict[str, list[Node]]:
    named = grouped_by_name(captures("go", _DECLARED, text))
    return {name: nodes for name, nodes in named.items() if name[:1].isupper()}


class GoResolver:
    def __init__(self, files: Files) -> None:
        self._files = files

    def resolve(self, importer: str, via: Import) -> Resolution:
        if via.specifier == _OWN_PACKAGE:
            return Resolution((Link(parent_of(importer), via),))
        module = via.specifier
        while module and module not in self._modules:
            module = parent_of(module)
        folder = self._modules[module] + via.specifier[len(module) :] if module else ""
        return Resolution((Link(folder, via),) if folder and self._files.has_folder(folder) else ())

    @cached_property
    def _modules(self) -> dict[str, str]:
        manifests = sorted(self._files.manifests["go.mod"], key=len, reverse=True)
        return {named[1]: parent_of(path) for path in manifests if (named := _MODULE.search(read_text(path)))}
