"""Python imports that name a project module which is not there."""

import re
from collections.abc import Iterator
from pathlib import Path

import tree_sitter

from interlinked_harness.project.files import folders_up, read_text
from interlinked_harness.syntax.source import captures, line_of, text_of

_STATEMENTS = "[(import_statement) (import_from_statement)] @statement"
_CATCHES_IMPORT_ERROR = re.compile(r"except\s*:|ImportError|ModuleNotFoundError|\b(Base)?Exception\b")
# A package that does any of this can supply names that no file shows.
_DYNAMIC = re.compile(r"__getattr__|__path__|sys\.modules|sys\.meta_path|declare_namespace|globals\(\)")
_STAR_IMPORT = re.compile(r"import\s*\*")
_MODULE_FILES = (".py", ".pyi", ".pyx", ".so", ".*.so", ".pyd")
# Attributes, globals, generators and abstract methods; and ignores, which mypy judges for the whole module at once.
_SEEN_OUTSIDE = re.compile(
    rb"\b(?:self|cls)\.\w+ *[:=,][^\n(]{0,200}(?<==)|\b(?:as|for) (?:self|cls)\."
    rb"|\b(?:global|yield|import|pass|NotImplementedError)\b|\n *\.\.\.|^\.\.\.|# *(?:type|mypy):"
)


def unresolved_imports(path: Path, tree: Path) -> Iterator[tuple[int, str]]:
    for statement in captures("python", _STATEMENTS, read_text(path)):
        if statement.has_error or _is_guarded(statement):
            continue
        names = [text_of(name.child_by_field_name("name") or name) for name in statement.children_by_field_name("name")]
        source = re.sub(r"[\s\\]", "", text_of(statement.child_by_field_name("module_name")))
        for module, members in [(source, names)] if source else [(name, []) for name in names]:
            yield from ((line_of(statement), missing) for missing in _missing(module, members, path, tree))


def _is_guarded(node: tree_sitter.Node) -> bool:
    while node.parent is not None:
        node = node.parent
        guards = [child for child in node.children if child.type in ("except_clause", "with_clause")]
        if any(_CATCHES_IMPORT_ERROR.search(text_of(guard).partition("\n")[0]) for guard in guards):
            return True
    return False


def _missing(module: str, members: list[str], importer: Path, tree: Path) -> list[str]:
    names = [name for name in module.split(".") if name]
    level = len(module) - len(module.lstrip("."))
    if level:
        starts = list(importer.parents[level - 1 : level])
    else:
        # Only a regular package proves that the name is the project's, and not a dependency's.
        roots = (root for folder in folders_up(importer.parent, tree) for root in (folder, folder / "src"))
        starts = [root for root in roots if _init_of(root / names[0]) and not _init_of(root)]
    verdicts = [_missing_below(start, names, members, module) for start in starts]
    return min(verdicts, key=len, default=[])


def _missing_below(folder: Path, names: list[str], members: list[str], module: str) -> list[str]:
    for name in names:
        if _has_module_file(folder, name):
            return []
        if not (folder / name).is_dir():
            return [] if _DYNAMIC.search(_init_text(folder)) else [module]
        folder /= name
    init = _init_text(folder)
    if _DYNAMIC.search(init) or _STAR_IMPORT.search(init):
        return []
    known = set(re.findall(r"\w+", init))
    absent = (name for name in members if name not in known and not name.startswith("__"))
    separator = "." if names else ""
    return [
        module + separator + name for name in absent if not (_has_module_file(folder, name) or (folder / name).is_dir())
    ]


def _has_module_file(folder: Path, name: str) -> bool:
    return not _init_of(folder / name) and any(next(folder.glob(name + ending), None) for ending in _MODULE_FILES)


def _init_of(folder: Path) -> Path | None:
    return next((path for path in (folder / "__init__.py", folder / "__init__.pyi") if path.is_file()), None)


def _init_text(folder: Path) -> str:
    init = _init_of(folder)
    return read_text(init) if init else ""


def surface_of(text: str) -> list[bytes]:
    """What other modules can see of this one: all but the bodies that can define nothing."""
    source, pieces, position = text.encode(errors="replace"), [], 0
    for body in captures("python", "(function_definition body: (_) @body)", text):
        line_end = source.find(b"\n", body.end_byte)
        end = len(source) if line_end < 0 else line_end
        if body.start_byte >= position and not (body.has_error or _SEEN_OUTSIDE.search(source, body.start_byte, end)):
            pieces.append(source[position : body.start_byte])
            position = end
    return [*pieces, source[position:]]
