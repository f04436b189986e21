"""Each check against its real tool, with no daemon in between."""

import json
import shutil

import pytest

from interlinked_harness.checks.catalog import BUILT_IN
from interlinked_harness.checks.compare import run_check
from interlinked_harness.checks.findings import CheckRequest, NotApplicable
from interlinked_harness.core.changes.values import Baseline
from interlinked_harness.core.jobs import NotChecked
from interlinked_harness.core.project.locations import Project
from tests.checking import edit, introduced
from tests.helpers import GOOD, NODE_MODULES, TOKEN, TYPE_ERROR, require
from tests.sandbox import Sandbox

TSCONFIG = {"compilerOptions": {"strict": True, "lib": ["es5"], "types": [], "skipLibCheck": True}, "include": ["src"]}


@pytest.fixture
def project(awkward):
    awkward.add_python_project()
    return awkward


@pytest.fixture(params=["typescript", "typescript7"])
def ts_project(project, request):
    require(shutil.which("node") and (NODE_MODULES / request.param).exists(), "node and TypeScript from `make test`")
    project.commit({"tsconfig.json": json.dumps(TSCONFIG), "src/a.ts": "export const a: number = 1;\n"})
    (project.project / "node_modules/.bin").mkdir(parents=True)
    (project.project / "node_modules/.bin/tsc").symlink_to(NODE_MODULES / request.param / "bin/tsc")
    return project


@pytest.mark.parametrize(
    ("after", "lines"),
    [
        ("\n\nimport os\nos.sep\nx = 1\nprint(gone)\ny = 2\n", []),  # moved down
        ("x = 1\nprint('now', gone)\ny = 2\n", []),  # rewritten where it stands
        ("x = 1\r\nprint(gone)\r\ny = 2\r\n", []),
        ("\ufeffx = 1\nprint( gone )\ny = 2\n", []),
        ("x = 1; print(\n    gone); y = 2\n", []),  # only laid out anew
        ("print(gone)\nx = 1\nprint(gone)\ny = 2\n", [1]),  # a twin above the older one
        ("x = 1\ny = 2\nz = 3\nw = [gone]\nv = 4\n", [4]),  # one fixed, and its like added elsewhere
    ],
)
def test_only_what_the_edit_introduced(after, lines, project):
    project.write({"a.py": "x = 1\nprint(gone)\ny = 2\n"})
    assert introduced(edit(project, "ruff_lint", {"a.py": after})) == [("a.py", line, "F821") for line in lines]


@pytest.mark.parametrize("name", ["--fix.py", "@list.py", "a b; touch $(x) 'é'.py"])
def test_a_file_name_stays_one_argument(name, project):
    assert introduced(edit(project, "ruff_lint", {name: "gone\n"})) == [(name, 1, "F821")]
    assert introduced(edit(project, "python_typecheck", {name: TYPE_ERROR})) == [(name, 1, "assignment")]
    assert introduced(edit(project, "own", {name: "BAD\n"}, command="! grep -Hn BAD")) == [(name, 1, "")]


def test_ruff_never_fixes(project):
    project.commit({"ruff.toml": 'fix = true\nlint.select = ["F"]\n'})
    assert introduced(edit(project, "ruff_lint", {"a.py": "import os\n"})) == [("a.py", 1, "F401")]
    assert (project.project / "a.py").read_text() == "import os\n"


def test_mypy_sees_same_size_edits_within_one_second(project):
    for _ in range(3):
        assert introduced(edit(project, "python_typecheck", {"shop/cart.py": "count: int = 1234567\n"})) == []
        assert introduced(edit(project, "python_typecheck", {"shop/cart.py": TYPE_ERROR})) == [
            ("cart.py", 1, "assignment")
        ]


def test_importing_a_module_does_not_make_its_errors_new(project):
    project.write({"shop/old.py": TYPE_ERROR})
    assert introduced(edit(project, "python_typecheck", {"shop/cart.py": f"from shop import old\n{GOOD}"})) == []


def test_mypy_keeps_to_the_files_that_the_project_checks(project):
    project.commit({"mypy.ini": "[mypy]\nexclude = legacy\n", "main.py": "from shop.cart import total\ntotal([1])\n"})
    assert edit(project, "python_typecheck", {"shop/legacy.py": TYPE_ERROR}) == NotApplicable()
    project.commit({"mypy.ini": "[mypy]\nfiles = main.py\n"})
    assert introduced(edit(project, "python_typecheck", {"tests/a.py": TYPE_ERROR})) == []
    outcome = edit(project, "python_typecheck", {"shop/cart.py": GOOD.replace("list[int]", "set[int]") + TYPE_ERROR})
    assert sorted(introduced(outcome)) == [("cart.py", 3, "assignment"), ("main.py", 2, "arg-type")]


def test_a_huge_file_is_not_read_and_the_others_are_still_checked(project):
    with open(project.project / "huge.py", "wb") as file:
        file.truncate(33 << 20)
    files = {str(project.project / name): Baseline() for name in ("huge.py", "small.py")}
    project.write({"small.py": "print(undefined)\n"})
    request = CheckRequest("ruff_lint", str(project.project), str(project.project), files, 60)
    outcome = run_check(request, Project(project.project), project.home)
    assert (introduced(outcome), outcome.gap) == ([("small.py", 1, "F821")], "huge.py is larger than 32 MB")


def test_an_older_finding_whose_measurement_changes_is_not_new(project):
    project.commit({"ruff.toml": 'lint.select = ["E501"]\n', "a.py": f"x = 1\ny = {'1 + ' * 40}1\n"})
    assert introduced(edit(project, "ruff_lint", {"a.py": f"x = 1\ny = {'1 + ' * 30}1\n"})) == []


def test_a_commands_lines_without_a_number_count_too(project):
    project.write({"a.txt": "TODO\n"})
    command = """f() { grep -Hn TODO "$1"; grep -q BAD "$1" && echo "$1: bad"; echo "took 0.$$s"; false; }; f"""
    assert introduced(edit(project, "own", {"a.txt": "TODO\nBAD\n"}, command=command)) == [("a.txt", 0, "")]


def test_a_broken_command_is_not_blamed_on_a_new_file(project):
    outcome = edit(project, "own", {"a.txt": "x"}, command='echo "no such module, after 0.$$s"; false')
    assert (introduced(outcome), outcome.older[0].halts) == ([], True)


def test_two_modules_of_one_name(project):
    outcome = edit(project, "python_typecheck", {"a/main.py": GOOD, "b/main.py": TYPE_ERROR})
    assert introduced(outcome) == [("main.py", 1, "assignment")]


@pytest.mark.parametrize(
    ("files", "used"),
    [
        ({"pyproject.toml": "[project]\nname = 'ruffle'\n# ruff\n"}, False),
        ({"pyproject.toml": "[dependency-groups]\ndev = ['Ruff>=0.5']\n"}, True),
        ({"requirements-dev.txt": "\ufeffruff==0.5\r\n"}, True),
        ({"pkg/.ruff.toml": ""}, True),
    ],
)
def test_a_check_is_on_when_the_project_uses_its_tool(files, used, tmp_path):
    box = Sandbox(tmp_path)
    box.write(files)
    assert (BUILT_IN["ruff_lint"].locate(box.project / "pkg/a.py", box.project) is not None) is used


@pytest.mark.parametrize("check", ["ruff_lint", "python_typecheck"])
@pytest.mark.parametrize("script", [None, "echo '{not json'", "echo boom >&2; exit 2", "kill -SEGV $$"])
def test_a_missing_or_broken_tool_is_not_checked(check, script, project, monkeypatch):
    monkeypatch.setenv("PATH", str(project.home))
    for tool in (project.project / ".venv/bin").iterdir():
        tool.unlink()
        if script:
            tool.write_text(f"#!/bin/sh\n{script}\n")
            tool.chmod(0o755)
    outcome = edit(project, check, {"shop/cart.py": GOOD + "\n"})
    assert isinstance(outcome, NotChecked)
    assert ("pip install" in outcome.cause) is (script is None)


def test_a_command_that_is_missing_or_late_is_not_checked(project):
    assert "127" in edit(project, "own", {"a.txt": "x"}, command="no-such-linter").cause
    assert "timeout_ms" in edit(project, "own", {"a.txt": "y"}, command="sleep 60; :", timeout_s=0.1).cause


def test_a_tools_output_is_redacted(project):
    outcome = edit(project, "own", {"a.txt": f"BAD {TOKEN}\n"}, command="! grep -Hn BAD")
    assert [each.message for each in outcome.introduced] == ["BAD [REDACTED]"]


def test_tsc_reports_new_errors_in_any_file_and_no_older_ones(ts_project):
    ts_project.write(
        {"src/b.ts": "import { a } from './a';\nexport const b: number = a;\nexport const old: string = 1;\n"}
    )
    assert introduced(edit(ts_project, "typescript", {"src/new.ts": "export const c = 3;\n"})) == []
    assert introduced(edit(ts_project, "typescript", {"src/a.ts": "export const a = 'one';\n"})) == [
        ("b.ts", 2, "TS2322")
    ]


def test_tsc_finds_the_config_that_owns_the_file(ts_project):
    root = '// solution\n{"files": [], "references": [{"path": "./tsconfig.app.json"},]}'
    ts_project.commit({"tsconfig.json": root, "tsconfig.app.json": json.dumps(TSCONFIG)})
    assert introduced(edit(ts_project, "typescript", {"src/a.ts": "export const a: number = '';\n"})) == [
        ("a.ts", 1, "TS2322")
    ]
    assert edit(ts_project, "typescript", {"elsewhere.ts": "const a: number = '';\n"}) == NotApplicable()


@pytest.mark.parametrize(
    "obstacle",
    [
        {"src/b.ts": "const = (;\n"},
        {"src/b.ts": "try { }\n"},
        {"tsconfig.json": '{"references": [{"path": "./gone"}]}'},
    ],
)
def test_tsc_says_when_an_older_error_hides_the_rest(obstacle, ts_project):
    ts_project.write(obstacle)
    outcome = edit(ts_project, "typescript", {"src/a.ts": "export const a: number = '';\n"})
    assert bool(introduced(outcome)) != any(each.halts for each in outcome.older)


def test_an_unusual_older_type_error_does_not_stop_tsc(ts_project):
    ts_project.write({"src/b.ts": "export const b = 1;\nb = 2;\n"})
    outcome = edit(ts_project, "typescript", {"src/a.ts": "export const a = 2;\n"})
    assert [(each.code, each.halts) for each in outcome.older] == [("TS2588", False)]


@pytest.mark.parametrize("modules", ["node_modules", "src/app/node_modules"])
def test_tsc_across_the_packages_of_a_workspace(modules, ts_project):
    config = TSCONFIG | {
        "compilerOptions": TSCONFIG["compilerOptions"] | {"module": "esnext", "moduleResolution": "bundler"}
    }
    library = "export const f = (x: number) => x;\n"
    ts_project.write({"tsconfig.json": json.dumps(config), "src/lib/index.ts": library})
    ts_project.write({"src/app/m.ts": "import { f } from '@shop/lib';\nf(1);\n"})
    (ts_project.project / modules / "@shop").mkdir(parents=True)
    (ts_project.project / modules / "@shop/lib").symlink_to(ts_project.project / "src/lib")
    outcome = edit(ts_project, "typescript", {"src/lib/index.ts": library.replace("number", "string")})
    assert introduced(outcome) == [("m.ts", 2, "TS2345")]


def test_tsc_after_a_delete_and_an_edit_that_no_config_includes(ts_project):
    ts_project.write({"src/b.ts": "export { a } from './a';\n"})
    assert introduced(edit(ts_project, "typescript", {"src/a.ts": None, "vite.config.ts": ""})) == [
        ("b.ts", 1, "TS2307")
    ]


@pytest.mark.parametrize(
    ("source", "missing"),
    [
        ("from .gone import x", 1),
        ("from . import gone, cart", 1),
        ("import shop.gone as g, shop.cart", 1),
        ("def f():\n    from shop.gone import x", 1),
        ("from shop.cart import total\nfrom shop import cart\nfrom . import __version__", 0),
        ("import os.path, yaml\nfrom __future__ import annotations", 0),
        ("try:\n    from . import gone\nexcept ImportError:\n    pass", 0),
        ("text = 'from .gone import x'", 0),
    ],
)
def test_python_imports(source, missing, project):
    assert len(introduced(edit(project, "import_resolution", {"shop/new.py": source}))) == missing


@pytest.mark.parametrize(
    ("source", "missing"),
    [
        ("import { a } from './gone';", 1),
        ("export * from '../gone'; const x = require('./gone'); import('./gone');", 3),
        ("import a from '@/gone';", 1),
        ("import './a'; import './a.js'; import type { B } from './lib'; import '@/a'; import './s.css?raw';", 0),
        ("import React from 'react'; import B from './B'; // import './gone'", 0),
    ],
)
def test_typescript_imports(source, missing, project):
    project.write(dict.fromkeys(("src/a.ts", "src/lib/index.tsx", "src/s.css", "src/B.ios.js"), ""))
    project.write(
        {"tsconfig.json": '{"extends": "./base"}', "base.json": '{"compilerOptions": {"paths": {"@/*": ["src/*"]}}}'}
    )
    assert len(introduced(edit(project, "import_resolution", {"src/new.ts": source}))) == missing
