"""JavaScript imports of the wrong thing."""

import os
from collections.abc import Iterator
from pathlib import Path

from tree_sitter import Node

from interlinked_harness.checks.dependencies.node_imports import undeclared
from interlinked_harness.checks.inline import javascript as js
from interlinked_harness.checks.inline.js_script import Script, script_of
from interlinked_harness.checks.inline.pattern import Pattern, Sample, Scope, SourceFile
from interlinked_harness.core.project.files import folders_up
from interlinked_harness.core.syntax.source import text_of
from interlinked_harness.graph.javascript.resolver import PACKAGE


def _imports(script: Script) -> Iterator[tuple[Node, str]]:
    for statement in script.file.nodes("import_statement", "export_statement", "import_require_clause"):
        if not statement.has_error and (specifier := js.string_value(js.field(statement, "source"))):
            yield statement, specifier
    for call in script.calls("require", "import"):
        given = js.arguments(call)
        if given and not js.receiver(call) and (specifier := js.string_value(given[0])):
            yield call, specifier


def _self_imports(file: SourceFile) -> Iterator[Node]:
    stem, ending = os.path.splitext(file.path)
    names = (file.path, stem, stem + ending.replace("ts", "js").replace("jsx", "js"))
    for node, specifier in _imports(script_of(file)):
        target = os.path.normpath(os.path.join(os.path.dirname(file.path), specifier))
        is_own = target in names and not specifier.endswith("/")
        is_own |= f"{target}/index" == stem and not any(os.path.isfile(target + kind) for kind in js.SCRIPTS)
        # `* as self` is the way to name a module's own namespace.
        if not (is_own and specifier.startswith(".")) or node.type == "call_expression" or "* as" in text_of(node):
            continue
        if not any(os.path.isfile(stem + kind) for kind in js.SCRIPTS if kind != ending):
            yield node


def _undeclared_imports(file: SourceFile) -> list[Node]:
    if ".stories." in file.name:
        return []
    script = script_of(file)
    wanted = [
        (node, package[0])
        for node, specifier in _imports(script)
        if (package := PACKAGE.match(specifier)) and not script.is_in_try(node)
    ]
    folders = list(folders_up(Path(file.path).parent, Path(file.path.removesuffix(file.name))))
    missing = set(undeclared({name for _, name in wanted}, folders))
    return [node for node, name in wanted if name in missing]


def _in_package(text: str, *beside: tuple[str, str]) -> Sample:
    manifest = '{"name": "app", "dependencies": {"@acme/ui": "1"}, "devDependencies": {"@types/estree": "1"}}'
    return Sample("src/sample.ts", f"{text}\n", (("package.json", manifest), *beside))


PATTERNS = (
    Pattern(
        id="self_import",
        file_types=js.SCRIPTS,
        find=_self_imports,
        message="This module imports itself. Use the name directly, or correct the path.",
        flags=(
            "import { ownExport } from './sample';",
            "export * from '../src/sample.js'",
            Sample("src/index.ts", "import { a } from '.'"),
        ),
        ignores=(
            "import { a } from './sample/a'; import b from 'sample'; import './sample.css'",
            "import * as self from './sample'; export * as Sample from './sample'",
            Sample("src/a.tsx", "import { a } from './a'", (("src/a.ts", ""),)),
            Sample("src/a.d.ts", "import { a } from './a'"),
        ),
        weight=0.85,
    ),
    Pattern(
        id="extraneous_deps",
        file_types=js.SCRIPTS,
        find=_undeclared_imports,
        message="No package.json declares this package. Add it as a dependency, or use one that is declared.",
        flags=(
            _in_package("import 'left-pad';", ("node_modules/left-pad/index.js", "")),
            _in_package("const a = require('@acme/db/client')"),
        ),
        ignores=(
            _in_package("import '@acme/ui/a'; import 'app/a'; import type { A } from 'estree'"),
            _in_package("import 'fs/promises'; import 'node:test'; import '@/a'; import '#a'; import 'virtual:a'"),
            _in_package("try { require('fsevents') } catch { poll() }"),
            _in_package("import '@lib/a'", ("tsconfig.json", '{"compilerOptions": {"paths": {"@lib/*": ["x/*"]}}}')),
            _in_package("import 'shared/a'", ("vite.config.ts", "export default { alias: { shared: '../x' } }")),
            _in_package("import 'utils/a'", ("src/utils/a.ts", "")),
            "import 'left-pad'",
        ),
        scope=Scope.SOURCE,  # tests and stories are not shipped, and a workspace lends them its tools
        weight=0.7,
    ),
)
