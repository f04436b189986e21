"""Runs the type checkers that read components as well as TypeScript: vue-tsc, svelte-check and `astro check`.

Each runs in a copy of the project, since each generates files, in node_modules too.
"""

import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import msgspec

from interlinked_harness.checks.check import Check, Past, Setup, Site
from interlinked_harness.checks.confining import run_confined
from interlinked_harness.checks.environments.unresolved import refuse_without_node_packages
from interlinked_harness.checks.findings import Finding, NotApplicable
from interlinked_harness.checks.inspection import SEEN, Inspection, Run
from interlinked_harness.checks.own_runs import runs_in
from interlinked_harness.checks.private_copy import in_full_copy
from interlinked_harness.checks.reading import explained, failure
from interlinked_harness.checks.result_cache import Look
from interlinked_harness.checks.tools import tsc
from interlinked_harness.checks.tools.typescript import SETUP, may_be_compiled
from interlinked_harness.checks.usage import nearest
from interlinked_harness.core.project.files import folders_up, read_text
from interlinked_harness.core.syntax.profiles import JS, TS, has_type
from interlinked_harness.shell.options import Options

_CONFIGS = ("tsconfig.json", "jsconfig.json")
_SCRIPTS = (*TS, *JS, ".json")
_CONTENT = (".md", ".mdx", ".mdoc")
_SVELTE_VALUED = "--tsconfig --config --workspace --ignore --compiler-warnings --diagnostic-sources"
_SVELTE_FLAGS = "--no-tsconfig --fail-on-warnings --tsgo"
# With CI set, Astro does not offer to install what is missing.
_UNATTENDED = {"CI": "true", "ASTRO_TELEMETRY_DISABLED": "1", "ASTRO_DISABLE_UPDATE_CHECK": "true"}
_ASTRO_DIAGNOSTIC = re.compile(r"^(\S.*):(\d+):\d+ - (?:error|warning)(?: ([^:\n]*))?: (.*(?:\n  .*)*)", re.M)


class _Manifest(msgspec.Struct, rename="camel"):
    dependencies: dict[str, object] = {}
    dev_dependencies: dict[str, object] = {}


class _Position(msgspec.Struct):
    line: int


class _SvelteDiagnostic(msgspec.Struct):
    type: str
    filename: str
    start: _Position
    message: str
    code: int | str | None = None


def _depends_on(package: str, folder: Path) -> bool:
    try:
        manifest = msgspec.json.decode(read_text(folder / "package.json"), type=_Manifest)
    except msgspec.DecodeError:
        return False
    return package in manifest.dependencies | manifest.dev_dependencies


def _sign_in(folder: Path, command: str, package: str) -> Path | None:
    program, *verb = command.split()
    runs = (run.source for run in runs_in(folder, program) if list(run.args[: len(verb)]) == verb)
    return folder / "package.json" if _depends_on(package, folder) else next(runs, None)


def _locate_vue(file: Path, tree: Path) -> Site | None:
    if site := nearest("tsconfig.json", file=file, tree=tree):
        has_other = _locate_svelte(file, tree) or _locate_astro(file, tree)
        for folder in folders_up(site.folder, site.folder if has_other else tree):
            if sign := _sign_in(folder, "vue-tsc", "vue-tsc"):
                return Site(site.folder, f"{os.path.relpath(sign, tree)} has vue-tsc", "vue-tsc")
            if any(runs_in(folder, "tsc")):  # a package of plain TypeScript, in a workspace that also has Vue
                break
    return None


def _locate(command: str, package: str, framework: str, file: Path, tree: Path) -> Site | None:
    """Find the file's own project, if it uses the command. A folder with a tsconfig of its own is another project."""
    if site := nearest("package.json", *_CONFIGS, file=file, tree=tree):
        is_framework = _depends_on(framework, site.folder) or any(site.folder.glob(f"{framework}.config.*"))
        for folder in folders_up(site.folder, tree if is_framework else site.folder):
            if sign := _sign_in(folder, command, package):
                return Site(site.folder, f"{os.path.relpath(sign, tree)} has {command}", command.split()[0])
    return None


_locate_svelte = partial(_locate, "svelte-check", "svelte-check", "svelte")
_locate_astro = partial(_locate, "astro check", "@astrojs/check", "astro")


def checker_of(package: Path, tree: Path) -> Callable[[Inspection], Look] | None:
    """Return what checks a package's components in a copy of the project, if anything does."""
    for locate, look in ((_locate_astro, _astro), (_locate_svelte, _svelte), (_locate_vue, _vue)):
        if (site := locate(package / "package.json", tree)) and site.folder == package:
            return look
    return None


def _inspect(look: Callable[[Inspection], Look], inspection: Inspection) -> Look:
    """Run one of the three checkers in a copy of the project, if it would read any of the edited files."""
    edited = (*inspection.files, *inspection.gone)
    if edited and not inspection.overlay and not any(_may_be_read(file, inspection, look) for file in edited):
        return NotApplicable()
    found = in_full_copy(inspection, look)
    if isinstance(found, NotApplicable):
        return found
    refuse_without_node_packages(found, inspection)
    # Astro takes other frameworks' components. Their checkers would repeat its errors, and cannot import its own.
    is_second = checker_of(inspection.folder, inspection.tree) not in (look, None)
    return [each for each in found if each.halts or not (is_second and has_type(each.path, _SCRIPTS))]


def _may_be_read(file: Path, inspection: Inspection, look: Callable[[Inspection], Look]) -> bool:
    if has_type(file.name, _CONTENT):
        return file.is_relative_to(inspection.folder / "src")
    # The other two read their JavaScript configs, and need no tsconfig.
    return (look is not _vue and has_type(file.name, JS)) or may_be_compiled(file, inspection)


def _vue(copy: Inspection) -> Look:
    found = tsc.inspect(copy, copy.program("vue-tsc", "npm install --save-dev vue-tsc"))
    if SEEN in copy.notes:
        copy.notes[SEEN] = [path.removeprefix(os.path.realpath(copy.view)) for path in copy.notes[SEEN]]
    return found


def _svelte(copy: Inspection) -> list[Finding]:
    program, fix = copy.program("svelte-check", "npm install --save-dev svelte-check"), "check Svelte's config"
    if _depends_on("@sveltejs/kit", copy.folder):
        # SvelteKit 3 generates this package, which the copy would share with the project.
        if (generated := copy.folder / "node_modules/$app").is_symlink():
            generated.unlink()
        sync = run_confined(copy, [copy.program("svelte-kit", "install the dependencies"), "sync"], _UNATTENDED)
        if sync.exit_code != 0:
            return _stopped(sync, copy, fix)
    findings, own = [], _own_options(copy, "svelte-check", _SVELTE_VALUED) or [Options(())]
    for options in own:
        passed = _passed_on(options, f"{_SVELTE_VALUED} {_SVELTE_FLAGS}")
        run = run_confined(copy, [program, "--output=machine-verbose", *passed], _UNATTENDED)
        if not re.search(r"^\d+ COMPLETED ", run.stdout, re.M):
            raise failure(run, fix)
        said = (run.json(_SvelteDiagnostic, each) for each in re.findall(r"^\d+ (\{.*)", run.stdout, re.M))
        workspace = options.value("--workspace") or "."
        found = [
            Finding(copy.path_of(f"{workspace}/{each.filename}"), each.start.line + 1, _code(each.code), each.message)
            for each in said
            if each.type == "ERROR" or options.has("--fail-on-warnings")
        ]
        # A component that does not parse is reported again, with no code, by the part that checks its types.
        coded = {(each.path, each.line, each.message) for each in found if each.code != "-1"}
        found = [each for each in found if each.code != "-1" or (each.path, each.line, each.message) not in coded]
        findings += explained(run, found, fix)
    return _with_other_configs(findings, copy, own)


def _astro(copy: Inspection) -> list[Finding]:
    program = copy.program("astro", "npm install --save-dev astro @astrojs/check")
    fix = "check Astro's config, and that @astrojs/check and typescript are installed"
    options = next(iter(_own_options(copy, "astro", "--tsconfig --minimumFailingSeverity", "check")), Options(()))
    level = options.value("--minimumFailingSeverity") or "error"
    argv = [program, "check", f"--minimumSeverity={level}", *_passed_on(options, "--tsconfig")]
    run = run_confined(copy, argv, _UNATTENDED)
    if not re.search(r"^Result \(\d+ files?\)", run.plain_output, re.M):
        return _stopped(run, copy, fix)
    found = [
        Finding(copy.path_of(file), int(line), _code(code), message)
        for file, line, code, message in _ASTRO_DIAGNOSTIC.findall(run.plain_output)
    ]
    return _with_other_configs(explained(run, found, fix), copy, [options])


def _own_options(copy: Inspection, program: str, valued: str, *verb: str) -> list[Options]:
    """List the options of the project's own runs, once for each config that they check."""
    runs = (run for run in runs_in(copy.folder, program) if run.folder == copy.folder and run.args[: len(verb)] == verb)
    distinct: dict[tuple[str, ...], Options] = {}
    for options in (Options(run.args, valued) for run in runs):
        distinct.setdefault((_config_of(options), options.value("--workspace") or ""), options)
    return list(distinct.values())


def _config_of(options: Options) -> str:
    named = options.value("--tsconfig", "-p", "--project") or "tsconfig.json"
    return "" if options.has("--no-tsconfig") else os.path.normpath(named)


def _passed_on(options: Options, names: str) -> Iterator[str]:
    return (f"{name}={value}" if value else name for name, value in options.given if name in names.split())


def _with_other_configs(findings: list[Finding], copy: Inspection, checked: list[Options]) -> list[Finding]:
    """Add the errors in the configs that the project leaves to plain `tsc`, such as one for vite.config.ts."""
    configs = set(map(_config_of, _own_options(copy, "tsc", "-p --project")))
    others = sorted(each for each in configs - set(map(_config_of, checked)) if (copy.folder / each).is_file())
    more = [finding for config in others for finding in tsc.compile_config(copy, config)[0]]
    known = {(each.path, each.line, each.code) for each in findings}
    return [*dict.fromkeys(findings), *(each for each in more if (each.path, each.line, each.code) not in known)]


def _code(code: int | str | None) -> str:
    return re.sub(r"^(?:ts\()?(\d+)\)?$", r"TS\1", str(code or "").strip())


def _stopped(run: Run, copy: Inspection, fix: str) -> list[Finding]:
    """Blame a failure to generate types on the edited file that it names, such as a page with bad front matter."""
    error = failure(run, fix)
    if named := [file for file in copy.files if os.path.relpath(file, copy.folder) in run.plain_output]:
        complaint = str(error).partition(f"({fix}): ")[2]
        return [Finding(str(named[0]), 0, "sync", re.sub(r"^[\d:]+ ", "", complaint), halts=True)]
    raise error


def _setup_with(*configs: str) -> Setup:
    def applies(config: Path, folder: Path) -> bool:
        is_json = config.suffix == ".json"
        return SETUP.applies(config, folder) if is_json and config.name != "jsconfig.json" else config.parent == folder

    return Setup((*SETUP.configs, *configs), applies, SETUP.install_records)


CHECKS = (
    Check(
        id="vue_tsc",
        description="`vue-tsc`, in place of `typescript`",
        file_types=(".vue", *_SCRIPTS),
        locate=_locate_vue,
        needs="a tsconfig.json, and vue-tsc as a dependency or in a script",
        inspect=partial(_inspect, _vue),
        setup=SETUP,
        timeout_ms=120_000,
        past=Past.OVERLAY,
        whole_folder=True,
    ),
    Check(
        id="svelte_check",
        description="`svelte-check`, in place of `typescript`",
        file_types=(".svelte", *_SCRIPTS),
        locate=_locate_svelte,
        needs="svelte-check as a dependency or in a script",
        inspect=partial(_inspect, _svelte),
        setup=_setup_with("svelte.config.*"),
        timeout_ms=120_000,
        past=Past.OVERLAY,
        whole_folder=True,
    ),
    Check(
        id="astro_check",
        description="`astro check`, in place of `typescript`",
        file_types=(".astro", *_SCRIPTS, *_CONTENT),
        locate=_locate_astro,
        needs="@astrojs/check as a dependency, or a script that runs `astro check`",
        inspect=partial(_inspect, _astro),
        setup=_setup_with("astro.config.*"),
        timeout_ms=120_000,
        past=Past.OVERLAY,
        whole_folder=True,
    ),
)
