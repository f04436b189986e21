"""Prettier, oxfmt and Black, which must accuse only what the project's own run would."""

import json
import shutil

import pytest
from msgspec import structs

from interlinked_harness.checks.catalog import BUILT_IN, request_for
from interlinked_harness.checks.compare import run_check
from interlinked_harness.checks.duplicates import duplicates_among
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.reach import coverage_of
from interlinked_harness.checks.tools.black import BLACK
from interlinked_harness.checks.tools.prettier import OXFMT, PRETTIER
from interlinked_harness.core.changes.values import Baseline
from interlinked_harness.core.config.schema import Settings
from interlinked_harness.core.jobs import NotChecked
from interlinked_harness.core.project.locations import Project
from tests.checking import edit, introduced

PRETTIERS_CACHE = "node_modules/.cache/prettier/.prettier-cache"
CONFIGS = {
    "prettier": {".prettierrc": "semi: false", ".prettierignore": "left/\n", PRETTIERS_CACHE: "{}"},
    "oxfmt": {".oxfmtrc.json": '{"semi": false, "ignorePatterns": ["left/**"]}'},
    "black": {"pyproject.toml": "[tool.black]\nextend-exclude = '^/left/'\n"},
}


def scripts(**commands):
    return json.dumps({"scripts": commands})


@pytest.mark.parametrize("program", CONFIGS)
def test_one_process_finds_what_the_edits_left_unformatted(program, using, stand_in):
    kind = "py" if program == "black" else "js"
    # `i` is what the name `[id]` would match as a glob.
    older = dict.fromkeys((f"[id].{kind}", f"i.{kind}"), "a  = 1\nb = 2\n")
    project = using(program, "node", files=CONFIGS[program] | older)
    log = project.home / "starts"
    log.touch()
    stand_in(program, f'echo >> "{log}"; exec "{shutil.which(program)}" "$@"')
    changes = {
        f"[id].{kind}": "a  = 1\nb = 2\nc  = 3\n",
        f"--new; $(x).{kind}": "a = 1\nb  = 2\n",
        f"good.{kind}": "a = 1\n",
        f"left/out.{kind}": "a  = 1\n",
    }
    assert introduced(edit(project, f"{program}_format", changes)) == [
        (f"[id].{kind}", 3, "format"),
        (f"--new; $(x).{kind}", 2, "format"),
    ]
    assert log.read_text() == "\n\n"  # once for the files as they are, and once as they were
    outcome = edit(project, f"{program}_format", {f"good.{kind}": "a = 1\nb = = 2\n"}, looks_back=False)
    assert [(each.line, each.halts) for each in outcome.older] == [(2, True)]


@pytest.mark.parametrize(
    ("program", "config"),
    [
        ("prettier", {".prettierrc": '{"plugins": ["absent"]}'}),
        ("oxfmt", {".oxfmtrc.json": '{"semi": 3}'}),
        ("black", {"pyproject.toml": "[tool.black]\nexclude = '('\n"}),
    ],
)
def test_a_broken_config_is_not_checked(program, config, using):
    name = "a.py" if program == "black" else "a.js"
    assert isinstance(edit(using(program, "node", files=config), f"{program}_format", {name: "a\n"}), NotChecked)


def test_a_package_is_formatted_with_its_own_options_and_from_its_own_folder(using):
    script = scripts(fix="prettier -w .", check="prettier --check . --no-semi --ignore-path ../../.gitignore")
    project = using("prettier", "node", files={"apps/web/package.json": script, ".gitignore": "apps/web/made.js\n"})
    changes = {"apps/web/a.js": "a = 1\nb = 2;\n", "apps/web/made.js": "a  = 1\n"}
    assert introduced(edit(project, "prettier_format", changes)) == [("a.js", 2, "format")]


def test_a_change_of_config_is_blamed_only_for_what_it_unformats(using):
    project = using("prettier", "node", files={".prettierrc": "semi: false", "a.js": "a = 1;\n", "b.js": "b  = 1\n"})
    tree = str(project.project)
    request = request_for(BUILT_IN["prettier_format"], tree, tree, dict.fromkeys((f"{tree}/a.js", f"{tree}/b.js")))
    earlier = {f"{tree}/.prettierrc": Baseline(b"{}")}
    outcome = run_check(structs.replace(request, earlier_configs=earlier), Project(project.project), project.home)
    assert introduced(outcome) == [("a.js", 1, "format")]


def test_oxfmt_leaves_alone_what_git_ignores(using):
    project = using("oxfmt", "node", files={".oxfmtrc.json": "{}", ".gitignore": "made/\n"})
    outcome = edit(project, "oxfmt_format", dict.fromkeys(("a.js", "made/b.js"), "a  = 1\n"))
    assert introduced(outcome) == [("a.js", 1, "format")]


HOOKS = "exclude: ^old/\nrepos:\n- hooks:\n  - id: {}\n    {}\n"
WORKFLOW = "jobs:\n  a:\n    defaults: {run: {working-directory: web}}\n    steps:\n    - run: npx prettier -c src\n"


@pytest.mark.parametrize(
    ("formatter", "files", "reached", "left"),
    [
        (
            PRETTIER,
            {"package.json": scripts(a='prettier -c "src/**/*.{js,ts}"')},
            "src/a.ts src/b/a.js",
            "a.ts src/a.md",
        ),
        (PRETTIER, {"package.json": scripts(a="prettier -c src/**/*.js"), "src/b/a.js": ""}, "src/b/a.js", "src/a.js"),
        (PRETTIER, {"package.json": scripts(a="tsc && prettier -l . '!docs/**'")}, "a.md", "docs/a.md"),
        (PRETTIER, {"package.json": scripts(a="cd web && prettier -c '**/*.(js|md)'")}, "web/a.md", "a.md web/a.ts"),
        (PRETTIER, {"package.json": scripts(a="prettier -c $(git ls-files)")}, "a.md b/a.ts", ""),
        (PRETTIER, {"package.json": '{"lint-staged": {"*.css": ["prettier -w"]}}'}, "a.css b/a.css", "a.ts"),
        (PRETTIER, {".prettierrc": "", "apps/a/package.json": scripts(a="prettier -c .")}, "apps/a/a.md", "a.md"),
        (PRETTIER, {".prettierrc": "", "apps/a/package.json": "{}"}, "apps/a/a.md a.md", ""),
        (PRETTIER, {".github/workflows/a.yml": WORKFLOW}, "web/src/a.ts", "src/a.ts web/a.ts"),
        (
            PRETTIER,
            {".pre-commit-config.yaml": HOOKS.format("prettier", "types_or: [yaml]")},
            "a.yml",
            "old/a.yml a.js",
        ),
        (OXFMT, {"package.json": scripts(a="oxfmt -c b.json '!made/**'")}, "a.ts", "made/a.ts"),
        (
            BLACK,
            {"Makefile": "SRC = lib tests\na:\n\t@uv run black -l 99 \\\n\t$(SRC)\n"},
            "lib/a.py tests/a.py",
            "a.py",
        ),
        (BLACK, {"tox.ini": "[testenv]\ncommands =\n  python -m black {posargs:lib}\n"}, "lib/a.py", "a.py"),
        (BLACK, {"pyproject.toml": "[tool.pdm.scripts]\na = 'black --exclude /b/ lib'"}, "lib/a.py", "a.py lib/b/a.py"),
        (
            BLACK,
            {".pre-commit-config.yaml": HOOKS.format("black", "files: lib/")},
            "lib/build/a.py",
            "old/lib/a.py a.py",
        ),
        (BLACK, {"pyproject.toml": "[tool.black]\nforce_exclude = '_pb2'"}, "a.py", "a_pb2.py build/a.py"),
        (BLACK, {"pyproject.toml": "[tool.black]\nexclude = '''\n/( b | c )/$\n'''"}, "build/a.py", "b/d/a.py"),
    ],
)
def test_which_files_the_project_formats(formatter, files, reached, left, awkward):
    awkward.write(files)
    names = f"{reached} {left}".split()
    assert [name for name in names if formatter.covers(awkward.project / name, awkward.project)] == reached.split()


def test_a_coverage_line_names_a_formatter_only_for_the_files_that_it_gets(awkward):
    awkward.write({"package.json": scripts(a="prettier -c '*.css'"), "a.css": "", "a.js": ""})
    lines = {each.language: each.summary for each in coverage_of(str(awkward.project), Settings())}
    assert (lines["CSS"], lines["JavaScript"]) == ("prettier", "syntax only")


def test_a_syntax_error_is_told_once_and_not_as_a_mere_warning():
    formatter = ("prettier_format", Finding("a.json", 2, "syntax", "The formatter cannot parse this.", halts=True))
    parser = ("syntax", Finding("a.json", 2, "", "Expecting a value", halts=True))
    assert duplicates_among([formatter, parser]) == {formatter[1]}
    assert duplicates_among([formatter]) == set()
