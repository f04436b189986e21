"""Tools run in the project's own environment, wherever that is, and give no verdict without it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from interlinked_harness.checks.environments import python, shell
from interlinked_harness.checks.environments.installation import Installation
from interlinked_harness.checks.warm import keeper
from interlinked_harness.core.jobs import NotChecked
from interlinked_harness.core.project.locations import Project
from tests.checking import edit, introduced
from tests.helpers import NODE_MODULES, ROOT, require

TY = ROOT / "tests/tools/.venv/bin/ty"
MANIFEST = '[project]\nname = "shop"\ndependencies = ["coins"]\n'
SITE = f"lib/python3.{sys.version_info.minor}/site-packages"
TSCONFIG = json.dumps({"compilerOptions": {"strict": True, "lib": ["es5"], "types": [], "skipLibCheck": True}})


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def script(path, text):
    write(path, f"#!/bin/sh\n{text}\n").chmod(0o755)


def environment_at(prefix):
    real = Path(sys.executable).resolve()
    write(prefix / "pyvenv.cfg", f"home = {real.parent}\nversion = 3.{sys.version_info.minor}.0\n")
    (prefix / SITE).mkdir(parents=True)
    (prefix / "bin").mkdir()
    (prefix / "bin/python").symlink_to(real)
    return prefix


def installation_of(box, tree=None, **variables):
    return Installation(Project(box.project), tree or box.project, tree or box.project, variables)


# The files, the shell's variables, and where the environment is. `~` is the home folder, and `#` the path's digest.
LAYOUTS = {
    "active": ({}, {"VIRTUAL_ENV": "~/any"}, "any"),
    "active conda": ({}, {"CONDA_PREFIX": "~/any", "CONDA_DEFAULT_ENV": "any"}, "any"),
    "uv": ({"uv.lock": "", ".venv/bin/python": ""}, {"UV_PROJECT_ENVIRONMENT": "~/any"}, "any"),
    "pdm": ({".pdm-python": "~/any/bin/python\n"}, {}, "any"),
    "poetry": ({}, {}, ".cache/pypoetry/virtualenvs/shop-#-py3.12"),
    "poetry, moved": ({"poetry.toml": '[virtualenvs]\npath = "~/all"\n'}, {}, "all/shop-#-py3.12"),
    "poetry's choice": (
        {"../all/envs.toml": '[shop-#]\nminor = "3.9"\n', "../all/shop-#-py3.12/bin/python": ""},
        {"POETRY_VIRTUALENVS_PATH": "~/all"},
        "all/shop-#-py3.9",
    ),
    "pipenv": ({"Pipfile": ""}, {}, ".local/share/virtualenvs/shop-#"),
    "pipenv, moved": ({"Pipfile": ""}, {"WORKON_HOME": "~/all"}, "all/shop-#"),
    "pipenv, with no Pipfile": ({".venv": "~/any\n"}, {}, "any"),
    "hatch": ({}, {"XDG_DATA_HOME": "~/data"}, "data/hatch/env/virtual/shop/#/shop"),
    "hatch, moved": ({"hatch.toml": '[envs.default]\npath = "~/any"\n'}, {}, "any"),
    "conda": (
        {"environment.yml": "name: shop\n", "../.conda/environments.txt": "~/base\n~/envs/shop\n"},
        {"CONDA_PREFIX": "~/base", "CONDA_DEFAULT_ENV": "base"},
        "envs/shop",
    ),
    "pyenv": ({".python-version": "shop\n"}, {}, ".pyenv/versions/shop"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_environment_outside_the_project_is_found(layout, awkward, monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    files, variables, place = LAYOUTS[layout]
    digest = python._digest(awkward.project / "Pipfile" if "Pipfile" in files else awkward.project)

    def filled(text):
        return text.replace("~", str(awkward.home)).replace("#", digest)

    prefix = environment_at(awkward.home / filled(place))
    environment_at(awkward.home / "base")
    environment_at(awkward.home / ".cache/pypoetry/virtualenvs/shop-AAAAAAAA-py3.12")  # another clone's
    awkward.write({"pyproject.toml": MANIFEST} | {filled(name): filled(text) for name, text in files.items()})
    found = installation_of(awkward, **{name: filled(value) for name, value in variables.items()})
    assert (found.program_folders[0], found.python.is_certain) == (prefix / "bin", "active" not in layout)


def test_a_worktree_uses_the_main_checkouts_environment_and_nobody_the_daemons(awkward, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", str(environment_at(awkward.home / "other")))
    assert "VIRTUAL_ENV" not in installation_of(awkward).variables()
    prefix = environment_at(awkward.project / ".venv")
    assert installation_of(awkward, awkward.home / "linked").variables()["VIRTUAL_ENV"] == str(prefix)


def test_only_the_variables_that_locate_tools_are_recorded(awkward):
    project, variables = Project(awkward.project), {"VIRTUAL_ENV": "/any", "API_TOKEN": "private"}
    with subprocess.Popen([shutil.which("cat")], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=variables) as hook:
        os.write(hook.stdin.fileno(), b".")
        hook.stdout.read(1)
        shell.record(project, str(awkward.project), hook.pid)
    shell.record(project, str(awkward.project), hook.pid)  # it has ended
    assert shell.recorded(project, str(awkward.project)) == {"VIRTUAL_ENV": "/any"}


def test_an_import_error_is_proven_only_in_the_projects_environment(awkward, monkeypatch):
    require(TY.exists(), "ty, from `make tools`")
    (awkward.home / "bin").mkdir()
    shutil.copy(TY, awkward.home / "bin")  # or it would take the environment that it is installed in
    monkeypatch.setenv("PATH", f"{awkward.home}/bin:{awkward.env['PATH']}")
    awkward.write({"pyproject.toml": f"{MANIFEST}[tool.ty]\n", "shop/__init__.py": "", "shop/celery/a.py": ""})

    def importing(module):
        awkward.write({"main.py": ""})
        return edit(awkward, "python_typecheck", {"main.py": f"import {module}\n"})

    error = [("main.py", 1, "import-not-found")]
    for module in ("coins", "celery.schedules"):
        assert "environment was not found" in importing(module).cause
    assert introduced(importing("shop.absent")) == error
    prefix = environment_at(awkward.home / "any")
    monkeypatch.setenv("VIRTUAL_ENV", str(prefix))
    assert "in the active environment" in importing("coins").cause
    assert introduced(importing("invented")) == error
    write(prefix / SITE / "shop-1.dist-info/direct_url.json", json.dumps({"url": awkward.project.as_uri()}))
    assert introduced(importing("coins")) == error
    write(prefix / SITE / "coins.py")
    assert introduced(importing("coins")) == []


@pytest.mark.parametrize(
    ("tool", "output"),
    [
        (
            "mypy",
            'a.py:1: error: Cannot find implementation or library stub for module named "coins"  [import-not-found]',
        ),
        ("mypy", 'a.py:1: error: Library stubs not installed for "coins"  [import-untyped]'),
        (
            "pyright",
            '{"generalDiagnostics": [{"file": "a.py", "severity": "error", "rule": "reportMissingImports", '
            '"message": "Import \\"coins\\" could not be resolved"}]}',
        ),
    ],
)
def test_each_checkers_import_error_is_known(tool, output, awkward):
    awkward.write({"pyproject.toml": f"{MANIFEST}[tool.{tool}]\n"})
    script(awkward.project / ".venv/bin/node", "")
    script(awkward.project / ".venv/bin" / tool, f"cat <<'END'\n{output}\nEND\nexit 1")
    assert "so `coins` cannot be imported" in edit(awkward, "python_typecheck", {"a.py": "import coins\n"}).cause


def compiler(path, name):
    """A stand-in that reports its own name as an error, and has no server that works."""
    report = f"""echo "$PWD/a.ts"; if grep -q BAD a.ts; then echo "a.ts(1,1): error TS2322: {name}"; fi"""
    script(path, f'case "$1" in --lsp) exit 1;; esac; {report}')


@pytest.mark.parametrize(
    ("scripts", "installed", "chosen"),
    [
        ({}, ("tsc", "tsgo"), "tsc"),
        ({"test": "tsc -p . && vitest", "perf": "tsgo --diagnostics"}, ("tsc", "tsgo"), "tsc"),
        ({"typecheck": "tsgo --noEmit", "build": "tsc"}, ("tsc", "tsgo"), "tsgo"),
        ({}, ("tsgo",), "tsgo"),
    ],
)
def test_the_compiler_is_the_projects_and_needs_no_server(scripts, installed, chosen, awkward):
    awkward.write({"tsconfig.json": "{}", "package.json": json.dumps({"scripts": scripts}), "a.ts": ""})
    for name in installed:
        compiler(awkward.project / "node_modules/.bin" / name, name)
    assert [each.message for each in edit(awkward, "typescript", {"a.ts": "BAD\n"}).introduced] == [chosen]


@pytest.mark.parametrize("files", [{}, {".pnp.cjs": "throw 1;"}])
def test_typescript_without_the_projects_packages_is_not_checked(files, awkward, monkeypatch):
    awkward.write({"tsconfig.json": "{}", "package.json": '{"dependencies": {"@a/coins": "1"}}', **files})
    script(awkward.home / "bin/tsc", """echo "a.ts(1,1): error TS2307: Cannot find module '@a/coins/gold'." """)
    monkeypatch.setenv("PATH", f"{awkward.home}/bin:{awkward.env['PATH']}")
    assert "so `@a/coins` cannot be imported" in edit(awkward, "typescript", {"a.ts": "\n"}).cause


def test_typescript_is_found_through_yarns_manifest(awkward):
    require(shutil.which("node") and (NODE_MODULES / "typescript").exists(), "typescript, from `make tools`")
    manifest = f"""module.exports = {{
      setup() {{}},
      findPackageLocator: () => ({{}}),
      getPackageInformation: () => ({{packageDependencies: new Map([["absent"], ["typescript"]])}}),
      resolveToUnqualified: (name) => {json.dumps(str(NODE_MODULES))} + "/" + name,
    }};"""
    awkward.write({".pnp.cjs": manifest, "tsconfig.json": TSCONFIG, "a.ts": "export {};\n"})
    outcome = edit(awkward, "typescript", {"a.ts": "export const a: number = '';\n"})
    assert (introduced(outcome), len(keeper._kept)) == ([("a.ts", 1, "TS2322")], 1)


@pytest.mark.parametrize(
    ("lines", "chosen"),
    [
        ("go 1.21", "installed"),
        ("go 1.23", "1.23rc1"),
        ("go 1.23.0", "1.23.4"),
        ("go 1.21\ntoolchain go1.24.1", "1.24.1"),
        ("go 1.21\ntoolchain go1.24.2", "installed"),
        ("go 1.25.0", "installed"),
    ],
)
def test_go_uses_a_cached_toolchain_and_fetches_none(lines, chosen, awkward, monkeypatch):
    modules = awkward.home / "modules"
    failing = 'echo "error: {} $GOTOOLCHAIN $GOPROXY" >&2; exit 1'
    answers = f"printf '%s\\n' go1.22.5 {modules} linux amd64; exit"
    script(awkward.home / "bin/go", f'case "$1" in env) {answers};; esac; {failing.format("installed")}')
    for version in ("1.23rc1", "1.23.4", "1.24.1"):
        script(modules / f"golang.org/toolchain@v0.0.1-go{version}.linux-amd64/bin/go", failing.format(version))
    write(modules / "golang.org/toolchain@v0.0.1-go1.25.0.linux-amd64/bin/go")  # half unpacked
    monkeypatch.setenv("PATH", f"{awkward.home}/bin:{awkward.env['PATH']}")
    awkward.write({"go.mod": f"module shop\n\n{lines}\n"})
    outcome = edit(awkward, "go_build", {"a.go": "package shop\n"})
    assert isinstance(outcome, NotChecked)
    assert outcome.cause.endswith(f"{chosen} local off")
