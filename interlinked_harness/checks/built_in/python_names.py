"""Syntax errors and undefined names in Python, found by pyflakes, for a project that does not use ruff."""

import ast
import contextlib
import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

from msgspec import structs

from interlinked_harness.checks.check import Check, Past
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import CannotCheck, Inspection
from interlinked_harness.checks.syntax.excuses import is_template, may_be_meant
from interlinked_harness.checks.syntax.source import Source, as_text, read_source
from interlinked_harness.checks.syntax.stars import supply_of
from interlinked_harness.checks.tools import python_types
from interlinked_harness.core.project import git
from interlinked_harness.core.syntax.profiles import PYTHON
from interlinked_harness.core.syntax.source import parse
from interlinked_harness.graph.python.outline import DYNAMIC

_GUESS = 0.8
_LARGEST = 2 << 20
_UNDEFINED = "F821"
_NEWER_BUILTINS = ("PythonFinalizationError", "ImportCycleError", "frozendict", "sentinel")
# Python 2, gettext, notebooks, Sphinx and some runners give these to a file that does not import them.
_OFTEN_SUPPLIED = re.compile(
    r"unicode|basestring|long|xrange|unichr|raw_input|reload|execfile|file|buffer|cmp|_|n?p?gettext|get_ipython"
    r"|display|spark|dbutils|tags|c|get_config|snakemake|reveal_type|profile|__\w+__"
)
_OTHER_LANGUAGE = re.compile(r"#!.*\b(?:ruby|perl|node|python2|xonsh)\b")
_SILENCED_LINE = re.compile(
    r"#.*(?:\bnoqa(?!:)|\bF(?:821|405)\b|undefined-variable|\bE0602\b|\b(?:type|pyright|ty): *ignore)", re.I
)
_SILENCED_FILE = re.compile(
    r"^# *(?:(?:flake8|ruff)[:=] *noqa(?!:)|.*\bF(?:821|405)\b|pylint:.*undefined-variable)", re.I | re.M
)
# Type parameters, f-strings and t-strings, `except A, B`, lazy imports, and unpacking in a comprehension.
_MAY_BE_NEWER = re.compile(
    r"""\b(?:def|class) +\w+ *\[|\btype +\w+ *[=[]|\b(?:r?[ft]|[ft]r)["']|\bexcept\b.*,|\blazy +(?:import|from)\b"""
    r"|[({[] *\*.*\bfor\b",
    re.I,
)
_CELL = re.compile(r"^# *(?:%%|In ?\[|<codecell>|COMMAND -)", re.M)
# IPython's `%magic`, `!command` and `name?`, and a `%%magic` with the rest of its cell.
_MAGIC = re.compile(r"^%%\w.*(?:\n(?!# *%%).*)*|^([ \t]*(?:\w+ *= *)?)(?:(?:%|!!? ?)[\w./].*|[\w.]+\?\??$)", re.M)


def _parsed(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def _undefined(module: ast.Module, path: Path) -> list[tuple[int, str, bool]]:
    """Return each use of a name that the file does not define: its line, the name, and whether a star may supply it."""
    from pyflakes import checker, messages  # only a worker needs it

    with warnings.catch_warnings(action="ignore"):
        said = checker.Checker(module, path.name, builtins=_NEWER_BUILTINS, withDoctest=False).messages
    unknown = (each for each in said if isinstance(each, messages.UndefinedName | messages.ImportStarUsage))
    return sorted({(each.lineno, each.message_args[0], isinstance(each, messages.ImportStarUsage)) for each in unknown})


def _syntax_findings(path: Path, source: Source, error: SyntaxError) -> Iterator[Finding]:
    """Report a syntax error, unless the project's Python may be newer than ours and accept the file."""
    line = error.lineno or 1
    if _OTHER_LANGUAGE.match(source.text) or is_template(source.name, source.text, line, is_data=False):
        return
    rejected = "".join(source.text.split("\n")[line - 1 : line])
    may_be_newer = "f-string" in error.msg or _MAY_BE_NEWER.search(rejected)
    is_rejected_by_both = parse("python", source.text).has_error
    if may_be_newer and not (is_rejected_by_both and "never closed" in error.msg):
        version = f"{sys.version_info.major}.{sys.version_info.minor}"
        raise CannotCheck(f"Python {version}, which runs the harness, cannot read line {line}; it may be newer syntax")
    message = f"This is not valid Python: {error.msg}."
    is_certain = is_rejected_by_both or isinstance(error, IndentationError)
    if is_certain and not may_be_meant(source.name, is_data=False):
        yield Finding(str(path), line, "", message, halts=True)
    else:
        yield Finding(str(path), line, "", message, score=_GUESS)


def _name_findings(path: Path, source: Source, module: ast.Module) -> Iterator[Finding]:
    """Report the undefined names. One that something may define at run time is reported only as a guess."""
    if path.suffix.lower() == ".pyi":  # a stub is never run, and may use a name before it defines it
        return
    lines = ["", *re.split(r"\r|\n", source.text)]
    undefined = [each for each in _undefined(module, path) if not _SILENCED_LINE.search(lines[each[0]])]
    if not undefined or _SILENCED_FILE.search(source.text):
        return
    uses, supply = _uses(module), supply_of(module, path, source.inspection)
    builtins = _made_builtin(source.inspection, {name for _, name, _ in undefined})
    is_plain = not (
        DYNAMIC.search(source.text) or "NameError" in source.text or may_be_meant(source.name, is_data=False)
    )
    for line, name, is_starred in undefined:
        if (line, name) not in uses:  # it stands in a quoted annotation, which may be mere text
            continue
        is_unknown = is_starred and not supply.is_whole
        # Settings take their constants from files that may exist only where they are deployed.
        if (is_starred and name in supply.names) or (is_unknown and name.isupper()):
            continue
        doubt = ", unless a star import supplies it" if is_unknown else ""
        finding = Finding(str(path), line, _UNDEFINED, f"Undefined name `{name}`{doubt}")
        may_be_bound = uses[line, name] or name in builtins or _OFTEN_SUPPLIED.fullmatch(name)
        is_in_doubt = is_unknown or (is_starred and not supply.is_sure)
        yield finding if is_plain and not (may_be_bound or is_in_doubt) else structs.replace(finding, score=_GUESS)


def _uses(module: ast.Module) -> dict[tuple[int, str], bool]:
    """Map each name in the code, with its line, to whether something nearby may bind it.

    pyflakes does not follow loops and branches, so it misses a name that an earlier round of a loop has bound.
    """
    declared = {ast.unparse(each.target) for each in module.body if isinstance(each, ast.AnnAssign)}
    declared |= {each.id for each in ast.walk(module) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Del)}
    uses: dict[tuple[int, str], bool] = {}
    for statement in module.body:
        names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
        bound = {node.id for node in names if isinstance(node.ctx, ast.Store)}
        uses |= {(node.lineno, node.id): node.id in bound or node.id in declared for node in names}
    return uses


def _made_builtin(inspection: Inspection, names: set[str]) -> set[str]:
    """Return those of the names that the project's code or config mentions on one line with `builtins`."""
    kinds = ("*.py", "*.cfg", "*.toml", "*.ini", "*.flake8", "*pylintrc")
    scope = "--untracked" if git.checkout_of(str(inspection.tree)) else "--no-index"
    lines = git.find(inspection.tree, "grep", "-hI", scope, "--fixed-strings", "builtins", "--", *kinds)
    return names.intersection(re.findall(r"\w+", (lines or b"").decode(errors="replace")))


def _as_python(magic: re.Match[str]) -> str:
    """Return what stands in for a notebook's magic, with as many lines."""
    return f"{magic[1] or ''}None" + "\n" * magic[0].count("\n")


def _findings_in(path: Path, source: Source) -> list[Finding]:
    try:
        return list(_name_findings(path, source, _parsed(source.text)))
    except SyntaxError as error:
        if _CELL.search(source.text) and (plain := _MAGIC.sub(_as_python, source.text)) != source.text:
            found = _findings_in(path, source._replace(text=plain))  # a magic may define any name
            return [structs.replace(each, score=_GUESS, halts=False) for each in found]
        return list(_syntax_findings(path, source, error))
    except (ValueError, RecursionError, MemoryError) as error:
        raise CannotCheck(f"{path.name} cannot be parsed: {error}") from error


def _compared(path: Path, inspection: Inspection) -> list[Finding]:
    """Find a file's faults, and mark those that it had before.

    A name that was undefined before counts as older wherever it is used now, since something may well supply it.
    """
    source = read_source(inspection, path, _LARGEST)
    found = _findings_in(path, source)
    if not found or str(path) not in inspection.before:
        return [structs.replace(each, predates=True) for each in found]
    try:
        earlier = _findings_in(path, source._replace(text=as_text(inspection.before[str(path)] or b"")))
    except CannotCheck:
        earlier = []
    known = set(map(_without_line_numbers, earlier))
    return [structs.replace(each, predates=_without_line_numbers(each) in known) for each in found]


def _without_line_numbers(finding: Finding) -> str:
    return re.sub(r"line \d+|, unless .*", "", finding.message)


def _inspect(inspection: Inspection) -> list[Finding]:
    findings: list[Finding] = []
    for path in inspection.files:
        if not (
            inspection.tuning.switches.get("python_typecheck", True) and python_types.locate(path, inspection.tree)
        ):
            findings += _compared(path, inspection)
            continue
        # The type checker tells of syntax errors and of most undefined names, but perhaps later than we could.
        # What it leaves out, as mypy does in a function with no annotations, is known by Stop.
        with contextlib.suppress(CannotCheck):
            found = (each for each in _compared(path, inspection) if not (each.halts and each.predates))
            findings += (structs.replace(each, waits_for_stop=True) for each in found)
    return findings


CHECKS = (
    Check(
        id="python_names",
        description="A syntax error or an [undefined name](checks.md#syntax-and-undefined-names), without ruff",
        file_types=PYTHON,
        inspect=_inspect,
        timeout_ms=10_000,
        past=Past.OWN,
        quick=True,
        yields_to={"ruff_lint": PYTHON},
    ),
)
