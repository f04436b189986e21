"""make, Vitest and the project's lint script. `edit` proves that none of them wrote in the project."""

import ctypes
import json
import subprocess
import sys

import pytest

from interlinked_harness.checks.findings import Checked, NotApplicable
from interlinked_harness.core.jobs import NotChecked
from scripts.sandbox import OWN_BIN
from tests.checking import edit, introduced
from tests.helpers import NODE_MODULES

MAKEFILE = "shop: main.o price.o\n\t$(CC) -o $@ $^\n\t$(MAKE) -C extra\n"
MAIN = '#include "price.h"\nint main(void) { return price(); }\n'


@pytest.fixture
def c_project(using):
    files = {
        "Makefile": MAKEFILE,
        "main.c": MAIN,
        "price.h": "int price(void);\n",
        "price.c": "int price(void) { return 0; }\n",
        "extra/Makefile": "all:\n\t$(CC) -c ./*.c\n",
        "extra/extra.c": "int extra;\n",
    }
    return using("make", "cc", files=files)


@pytest.mark.parametrize("built", [False, True])
def test_make_finds_what_a_header_broke_and_no_older_error(built, c_project):
    if built:
        subprocess.run(["make"], cwd=c_project.project, capture_output=True, check=True)
    assert edit(c_project, "c_compile", {"main.c": f"{MAIN}\n"}) == Checked()
    c_project.write({"price.c": "int price(void) { return gone; }\n"})
    outcome = edit(c_project, "c_compile", {"price.h": "int price(int);\n"})
    assert (introduced(outcome), len(outcome.older)) == ([("main.c", 2, "")], 1)


def test_make_follows_folders_and_the_linker(c_project):
    name = "--fix x; $(y).c"
    outcome = edit(c_project, "c_compile", {"main.c": f"{MAIN}\n", f"extra/{name}": "int a = gone;\n"})
    assert [each.path for each in outcome.introduced] == [f"{c_project.project}/extra/{name}"]
    assert introduced(edit(c_project, "c_compile", {"price.c": "int other;\n"})) == [("Makefile", 0, "link")]
    assert introduced(edit(c_project, "c_compile", {"price.c": None})) == [("Makefile", 0, "link")]


@pytest.mark.parametrize("makefile", ["all:\n\tfalse\n", "nonsense\n", 'all:\n\ttouch "{}/written"\n'])
def test_a_makefile_that_fails_or_reaches_out_is_not_checked(makefile, c_project):
    c_project.write({"Makefile": makefile.format(c_project.project)})
    assert isinstance(edit(c_project, "c_compile", {"main.c": f"{MAIN}\n"}), NotChecked)


def spec(module, *expectations):
    tests = "".join(f"test('{each}', () => {{ expect({each}).toBe(true); }});\n" for each in expectations)
    return f"import {{ expect, test }} from 'vitest';\nimport {{ value }} from '{module}';\n{tests}"


@pytest.fixture
def js_project(using):
    project = using("node", "vitest", "eslint", files={"package.json": '{"devDependencies": {"vitest": "*"}}'})
    (project.project / "node_modules").mkdir()
    (project.project / "node_modules/vitest").symlink_to(NODE_MODULES / "vitest")
    return project


def test_vitest_runs_the_files_own_tests_and_its_importers(js_project):
    odd = "--fix x; $(y)"
    snapshot = "test('snapshot', () => { expect(1).toMatchSnapshot(); });\n"
    js_project.write(
        {
            "src/price.ts": "export const value = 1;\n",
            "src/price.test.ts": spec("./price", "value === 1", "value < 0") + snapshot,
            f"src/{odd}.ts": "export { value } from './price.js';\n",
            f"tests/{odd}.spec.ts": spec(f"../src/{odd}", "value < 2"),
            "src/far.test.ts": spec(f"./{odd}", "value < 2"),  # it takes the export through a barrel
            "src/double.ts": f"import {{ value as half }} from './{odd}';\nexport const value = 2 * half;\n",
            "src/farther.test.ts": spec("./double", "value < 4"),
        }
    )
    outcome = edit(js_project, "affected_tests", {"src/price.ts": "export const value = 2;\n"})
    assert sorted(introduced(outcome)) == [
        (name, 3, "failed") for name in (f"{odd}.spec.ts", "far.test.ts", "farther.test.ts", "price.test.ts")
    ]
    outcome = edit(js_project, "affected_tests", {"src/price.ts": None}, max_dependent_tests=0)
    assert (introduced(outcome), outcome.introduced[0].halts) == ([("price.test.ts", 0, "not-run")], True)


def test_vitest_with_no_tests_or_a_broken_config(js_project):
    assert edit(js_project, "affected_tests", {"a.ts": "export const value = 1;\n"}) == NotApplicable()
    js_project.write({"vitest.config.mjs": "]]"})
    assert isinstance(edit(js_project, "affected_tests", {"a.test.ts": spec("./a", "true")}), NotChecked)


def test_a_lint_script_that_fixes_changes_nothing(js_project):
    js_project.write(
        {
            "package.json": json.dumps(
                {"scripts": {"lint": "eslint --fix --cache --cache-location node_modules/.cache/ ."}}
            ),
            "eslint.config.mjs": "export default [{ rules: { 'no-undef': 'error', 'no-var': 'error' } }];\n",
            "old.js": "var a = one;\n",
        }
    )
    name = "--fix x; $(y).js"
    outcome = edit(js_project, "lint_import", {name: "var b = 1;\ntwo;\n"})
    assert (introduced(outcome), len(outcome.older)) == ([(name, 2, "")], 1)


def test_a_lint_target_can_ask_git_and_cannot_write_through_links(using):
    recipe = (
        "echo fixed > link.txt; echo fixed > node_modules/own/a.txt; ! git ls-files -z '*.md' | xargs -0 grep -Hn BAD"
    )
    project = using("make", files={"Makefile": f"lint:\n\t{recipe}\n", "own/a.txt": "", "a.md": "BAD one\n"})
    (project.project / "link.txt").symlink_to(project.project / "own/a.txt")
    (project.project / "node_modules").mkdir()
    (project.project / "node_modules/own").symlink_to("../own")
    assert introduced(edit(project, "lint_import", {"a.md": "BAD one\n\nBAD two\n"})) == [("a.md", 3, "")]
    project.write({"Makefile": "lint:\n\tno-such-linter\n"})
    assert isinstance(edit(project, "lint_import", {"a.md": ""}), NotChecked)


@pytest.mark.parametrize(("later_step", "halts"), [("", False), ("\ttrue\n", True)])
def test_a_failing_lint_step_hides_the_later_ones(later_step, halts, using):
    project = using("make", files={"Makefile": f"lint:\n\t! grep -Hn BAD a.md\n{later_step}"})
    assert [each.halts for each in edit(project, "lint_import", {"a.md": "BAD\n"}).introduced] == [halts]


def test_a_lint_target_cannot_write_in_installed_packages(using):
    has_landlock = sys.platform == "linux" and ctypes.CDLL(None).syscall(444, None, 0, 1) >= 2
    if not has_landlock:  # nothing that CI could install
        pytest.skip("needs a kernel with Landlock")
    writes = "echo x > .venv/new; echo x > node_modules/left/a.js; rm .venv/pyvenv.cfg"
    files = {".venv/pyvenv.cfg": "", "node_modules/left/a.js": ""}
    project = using("make", files={"Makefile": f"lint:\n\t{writes}; mktemp && touch own\n", **files})
    assert edit(project, "lint_import", {"a.md": "text\n"}) == Checked()


def test_pytest_runs_the_tests_that_the_graph_finds(using):
    test = "from shop import price\n\n\ndef test_it():\n    assert price == {}\n"
    files = {"pyproject.toml": "[tool.pytest.ini_options]\n", "src/shop/__init__.py": "from .cart import price\n"}
    tests = {"tests/test_buy.py": test.format(1), "tests/test_old.py": test.format(0), "tests/test_far.py": "1 / 0\n"}
    project = using(files=files | tests | {"src/shop/cart.py": "price = 1\n"})
    (project.project / ".venv/bin").mkdir(parents=True)
    (project.project / ".venv/bin/pytest").symlink_to(OWN_BIN / "pytest")
    outcome = edit(project, "affected_tests", {"src/shop/cart.py": "price = 2\n"})
    assert (introduced(outcome), len(outcome.older)) == ([("test_buy.py", 4, "failed")], 1)
    outcome = edit(project, "affected_tests", {"src/shop/cart.py": "price = 2\nimport gone\n"}, max_dependent_tests=1)
    assert introduced(outcome) == [("test_buy.py", 0, "not-run")]
    assert "No module named 'gone'" in outcome.introduced[0].message


def test_a_test_that_reaches_a_file_through_others_is_run_and_the_limit_is_told(using):
    files = {
        "pyproject.toml": "[tool.pytest.ini_options]\n",
        "src/shop/__init__.py": "from .app import App\n",
        "src/shop/app.py": "from .sessions import DAYS\n\n\nclass App:\n    days = DAYS\n",
        "src/shop/sessions.py": "DAYS = 31\n",
        "example/pyproject.toml": "",
        "example/test_session.py": "import shop\nimport sessions_of_its_own\n",
        "tests/test_about.py": "import shop\n\n\ndef test_name():\n    assert shop.App\n",
        "tests/test_basic.py": "import shop\n\n\ndef test_session():\n    assert shop.App.days == 31\n",
    }
    project = using(files=files)
    (project.project / ".venv/bin").mkdir(parents=True)
    (project.project / ".venv/bin/pytest").symlink_to(OWN_BIN / "pytest")
    outcome = edit(project, "affected_tests", {"src/shop/sessions.py": "DAYS = 1\n"}, max_dependent_tests=1)
    assert introduced(outcome) == [("test_basic.py", 4, "failed")]
    assert "1 more test file may depend on this edit, past the limit of 1" in str(outcome)
