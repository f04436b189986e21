"""`interlinked check` and `interlinked harness checks`, with no daemon."""

import json

import pytest

from tests.helpers import GOOD, TYPE_ERROR


@pytest.fixture
def project(box):
    box.add_python_project()
    box.commit({"shop/old.py": TYPE_ERROR, "main.py": "from shop.cart import total\n\ntotal([1])\n"})
    return box


def found(box, *arguments, **options):
    run = box.run("check", "--json", *arguments, **options)
    return run.returncode, [(each["file"], each["line"], each["check"]) for each in json.loads(run.stdout)["findings"]]


def test_by_default_only_the_changes_count(project):
    assert (project.run("check").returncode, project.run("check").stdout) == (0, "No file to check.\n")
    project.write({"shop/old.py": "\n" + TYPE_ERROR})
    assert found(project) == (0, [])
    project.write({"shop/cart.py": GOOD.replace("list", "set"), "shop/new.py": "import os\n"})
    expected = (1, [("main.py", 3, "python_typecheck"), ("shop/new.py", 1, "ruff_lint")])
    assert found(project, cwd=project.project / "shop") == expected
    assert project.run("check", cwd=project.project / "shop").stdout.startswith("../main.py:3: [interlinked:python_")
    project.git("checkout", "-b", "topic")
    project.commit({})
    assert (found(project), found(project, "--base", "main")) == ((0, []), expected)


def test_a_named_path_is_checked_whole(project):
    assert found(project, "shop") == (1, [("shop/old.py", 1, "python_typecheck")])
    assert found(project, "main.py") == (0, [])


@pytest.mark.parametrize("arguments", [("absent.py",), ("..",), ("--base", "absent"), ("--base", "--help-me")])
def test_bad_usage(arguments, project):
    run = project.run("check", *arguments)
    assert (run.returncode, arguments[-1].strip(".") in run.stderr) == (2, True)


def test_what_could_not_run_exits_3_in_every_format(project):
    (project.project / ".venv/bin/ruff").unlink()
    text, sarif = project.run("check", "main.py"), project.run("check", "--sarif", "main.py")
    assert (text.returncode, sarif.returncode, "NOT CHECKED: ruff_lint" in text.stdout) == (3, 3, True)
    assert json.loads(sarif.stdout)["runs"][0]["invocations"][0]["executionSuccessful"] is False


def test_sarif(project):
    project.write({"a b.py": "import os  # interlinked: defer ruff_lint -- soon\n"})
    run = project.run("check", "--format", "sarif")
    (result,) = json.loads(run.stdout)["runs"][0]["results"]
    assert (run.returncode, result["ruleId"], result["suppressions"]) == (0, "ruff_lint/F401", [{"kind": "inSource"}])
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a%20b.py", "uriBaseId": "PROJECT"},
        "region": {"startLine": 1},
    }


def test_which_checks_are_on_and_why(project):
    project.configure(quality_checks={"python_typecheck": {"enabled": False}, "semgrep": {"timeout_ms": 9}})
    project.write({"a.ts": ""})
    rows = json.loads(project.run("harness", "checks", "--json").stdout)["checks"]
    reasons = {row["id"]: (row["on"], row["why"]) for row in rows}
    assert reasons["ruff_lint"] == (True, "pyproject.toml configures ruff")
    assert reasons["python_typecheck"] == (False, "quality_checks.python_typecheck.enabled is false")
    assert reasons["typescript"] == (False, "it needs a tsconfig.json that includes the file")
    assert reasons["cargo_check"] == (False, "the project has no such files")
    assert reasons["semgrep"][1].startswith("it is opt-in")
    assert reasons["nan_comparison"] == (True, "refuses the write")


def test_a_change_in_a_repository_inside_the_project(project):
    project.write({"inner/a.py": "import os\n"})
    project.git("init", "inner")
    assert ("inner/a.py", 1, "ruff_lint") in found(project)[1]
