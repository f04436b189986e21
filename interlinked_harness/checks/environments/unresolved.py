"""Reports NOT CHECKED when a type checker has run without the project's installed packages.

It would not be enough to hide the import errors. Names from a failed import have no type, so the checker misses some
real errors and reports some false ones.
"""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from interlinked_harness.checks.dependencies import node_imports, python_imports
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import CannotCheck, Inspection
from interlinked_harness.core.project.files import folders_up
from interlinked_harness.core.project.listing import own_files
from interlinked_harness.core.syntax.profiles import PYTHON

# As mypy, pyright and ty call them.
_PYTHON_CODES = ("import", "import-not-found", "import-untyped", "reportMissingImports", "unresolved-import")
_PYTHON_MODULE = re.compile(r'(?:module named|installed for|Import|imported module) ["`](\w[\w.]*)')
_TYPESCRIPT_CODES = ("TS2307", "TS2792", "TS2688", "TS2882")
_NODE_PACKAGE = re.compile(r"'((?:@[\w.-]+/)?\w[\w.-]*)[/']")


def refuse_without_python_packages(findings: list[Finding], inspection: Inspection) -> None:
    """Raise CannotCheck if an import may have failed only because the project's environment was not found."""
    environment = inspection.installation.python
    if environment and environment.is_certain:
        return
    failed = list(_failed_python_imports(findings, inspection))
    if not failed:
        return
    folders = list(folders_up(inspection.folder, inspection.tree))
    undeclared = python_imports.unknown({package for _, package in failed}, "", folders, ())
    for finding, package in failed:
        is_declared, lacks_stubs = package not in undeclared, finding.code == "import-untyped"
        if environment is None:
            # In a file that was not edited, a failed import suggests the wrong Python only if the package is declared.
            if Path(finding.path) in inspection.files or (is_declared and not lacks_stubs):
                raise CannotCheck(
                    f"the project's Python environment was not found, so `{package}` cannot be imported "
                    "(activate it before you start the agent, or link it as .venv)"
                )
        elif is_declared and not (lacks_stubs and any(environment.prefix.glob(f"lib/python*/*/{package}*"))):
            raise CannotCheck(
                f"`{package}` cannot be imported in the active environment, {environment.prefix} "
                "(install the project's dependencies there, or start the agent in the project's own)"
            )


def _failed_python_imports(findings: list[Finding], inspection: Inspection) -> Iterator[tuple[Finding, str]]:
    """Yield each failed import that another environment could have provided, with its top package."""
    named = ((each, _PYTHON_MODULE.search(each.message)) for each in findings if each.code in _PYTHON_CODES)
    failed = [(each, name[1]) for each, name in named if name]
    if not failed:
        return
    files = own_files(str(inspection.tree))
    packages = _top_packages(files, inspection)
    present = _module_paths(files, inspection)
    lost = _module_paths([*map(str, inspection.gone), *inspection.origins.values()], inspection)
    for finding, module in failed:
        package = module.partition(".")[0]
        # One of the project's own modules that is not on disk is missing in any environment.
        path = f"/{module.replace('.', '/')}/"
        is_missing = (package in packages or path in lost) and path not in present
        if not is_missing and package not in sys.stdlib_module_names:
            yield finding, package


def _top_packages(files: list[str], inspection: Inspection) -> set[str]:
    """Name the project's own packages. A folder within one, such as `shop/celery`, does not stand for `celery`."""
    folders = {Path(file).parent for file in files if file.endswith(PYTHON)}
    marked = {Path(file).parent for file in files if file.endswith("/__init__.py")}
    tops = (each for each in marked if marked.isdisjoint(each.parents))
    roots = (inspection.folder, inspection.folder / "src")
    return {each.name for each in (*tops, *(each for each in folders if each.parent in roots))}


def _module_paths(files: list[str], inspection: Inspection) -> str:
    """List Python files as lines such as `/src/shop/cart/`, in which a module can be looked for at any depth."""
    names = (os.path.splitext(inspection.name_of(file))[0] for file in files if file.endswith(PYTHON))
    return "\n".join(f"/{name}/" for name in names)


def refuse_without_node_packages(findings: list[Finding], inspection: Inspection) -> None:
    """Raise CannotCheck if a declared package is missing because the compiler can see no installed package at all."""
    named = (_NODE_PACKAGE.search(each.message) for each in findings if each.code in _TYPESCRIPT_CODES)
    packages = {name[1] for name in named if name}
    if not packages:
        return
    installation, folders = inspection.installation, list(folders_up(inspection.folder, inspection.tree))
    if installation.yarn_manifest:
        # Only the TypeScript that Yarn has patched can read its packages.
        if installation.yarn_programs and (installation.yarn_programs / "tsc").exists():
            return
        fix = "run `yarn install`, with typescript among the dependencies"
    elif any((folder / "node_modules").is_dir() for folder in folders):
        return
    else:
        fix = "install the project's dependencies in this checkout"
    if declared := node_imports.declared(packages, folders):
        raise CannotCheck(f"the project's packages were not found, so `{min(declared)}` cannot be imported ({fix})")
