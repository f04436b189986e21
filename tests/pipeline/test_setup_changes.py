"""After a change of a tool's config or of the installed packages, Stop reports what the earlier setup did not give."""

import json
import shutil
import sys
import venv

import pytest

from tests.helpers import NODE_MODULES, TYPE_ERROR, require, settle
from tests.sessions import report

UNTYPED = "def untyped(x):\n    return x\n"
USES_PACKAGE = "import lent\n\nlent.size(1)\n"


def during_a_command(box, change):
    call = {"tool_name": "Bash", "tool_input": {"command": "./sync"}, "tool_use_id": "sync"}
    box.event("PreToolUse", **call)
    # The file system's clock is coarse, and could date a change from before the call.
    (box.home / "began").touch()
    settle(box.home / "began")
    change()
    return box.event("PostToolUse", **call).told


def install(box, parameter):
    """Put a package into the project's environment as an installer does: the old folder goes, and a new one comes."""
    folder = box.project / f".venv/lib/python3.{sys.version_info.minor}/site-packages/lent"
    if not folder.exists():
        venv.create(box.project / ".venv", symlinks=True)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    (folder / "py.typed").touch()
    (folder / "__init__.py").write_text(f"def size({parameter}) -> None: ...\n")


def test_a_stricter_config_is_reported_once_and_older_errors_are_not(enabled):
    enabled.commit({"shop/loose.py": UNTYPED + "breakpoint()\n", "shop/older.py": TYPE_ERROR + "print(older)\n"})
    stricter = '[tool.mypy]\ndisallow_untyped_defs = true\n\n[tool.ruff.lint]\nselect = ["F", "T10"]\n'
    assert enabled.edit("pyproject.toml", stricter).told == ""
    stop = enabled.event("Stop")
    assert (stop.decision, "older.py" in stop.told) == ("block", False)
    assert "shop/loose.py:1: Function is missing a type annotation" in stop.told
    assert "shop/loose.py:3: Trace found" in stop.told
    assert "loose.py:1" in enabled.event("Stop", stop_hook_active=True).notice
    assert enabled.event("Stop").stdout == ""


def test_a_harmless_change_of_the_manifest_is_silent(enabled):
    enabled.commit({"shop/older.py": TYPE_ERROR + "print(older)\n"})
    enabled.edit("pyproject.toml", (enabled.project / "pyproject.toml").read_text() + '\n[project]\nname = "shop"\n')
    assert enabled.event("Stop").stdout == ""


@pytest.mark.parametrize(("parameter", "is_broken"), [("text: str", True), ("number: float", False)])
def test_an_upgrade_is_compared_with_the_findings_before_it(enabled, parameter, is_broken):
    install(enabled, "number: int")
    enabled.commit({"shop/older.py": TYPE_ERROR})
    enabled.edit("shop/use.py", USES_PACKAGE)
    assert during_a_command(enabled, lambda: install(enabled, parameter)) == ""
    stop = enabled.event("Stop")
    assert ('shop/use.py:3: Argument 1 to "size"' in stop.told, "older.py" in stop.stdout) == (is_broken, False)
    assert bool(stop.stdout) == is_broken


def test_with_nothing_to_compare_with_errors_are_neither_blamed_nor_passed_over(enabled):
    enabled.commit({"shop/use.py": USES_PACKAGE})
    during_a_command(enabled, lambda: install(enabled, "text: str"))
    stop = enabled.event("Stop")
    assert (
        stop.decision,
        "NOT CHECKED: python_typecheck: it finds 1 error in files that were not checked" in stop.notice,
    ) == (
        "",
        True,
    )


def test_what_an_install_left_unchecked_is_checked_again_after_the_next_edit(enabled):
    install(enabled, "text: int")
    enabled.commit({"shop/use.py": USES_PACKAGE})
    enabled.call("Bash", {"command": "pip install -U sizes"}, lambda: install(enabled, "text: str"))
    assert "NOT CHECKED" in enabled.event("Stop").notice
    enabled.edit("shop/use.py", USES_PACKAGE.replace("(1)", "(str(1))"))
    assert (enabled.event("Stop").stdout, report(enabled)["not_checked"]) == ("", [])


def test_pythons_first_run_in_a_new_environment_is_no_install(enabled):
    install(enabled, "text: str")
    enabled.commit({"shop/use.py": USES_PACKAGE})
    site = next(enabled.project.glob(".venv/lib/*/site-packages"))
    enabled.call("Bash", {"command": "make"}, lambda: enabled.write({site / "__pycache__/_virtualenv.pyc": ""}))
    assert enabled.event("Stop").stdout == ""


def test_a_persons_install_between_turns_is_not_the_agents(enabled):
    install(enabled, "number: int")
    enabled.edit("shop/use.py", USES_PACKAGE)
    during_a_command(enabled, lambda: None)
    enabled.event("Stop")
    install(enabled, "text: str")
    during_a_command(enabled, lambda: None)
    assert enabled.event("Stop").stdout == ""


def with_node_tool(box, name):
    require(shutil.which("node") and NODE_MODULES.exists(), f"{name}, from `make tools`")
    (box.project / "node_modules/.bin").mkdir(parents=True)
    (box.project / "node_modules/.bin" / name).symlink_to(
        NODE_MODULES / {"tsc": "typescript7/bin/tsc", "eslint": "eslint/bin/eslint.js"}[name]
    )


@pytest.mark.parametrize("has_record", [False, True])
@pytest.mark.parametrize("installs", [False, True])
def test_a_tools_cache_in_node_modules_is_no_install(enabled, has_record, installs):
    with_node_tool(enabled, "tsc")
    record = {"node_modules/.package-lock.json": "{}"} if has_record else {}
    enabled.write({"node_modules/kept/index.js": "", **record})
    options = {"compilerOptions": {"lib": ["es5"], "types": []}}
    enabled.commit({"tsconfig.json": json.dumps(options), "a.ts": "export const older: string = 1;\n"})
    settle(enabled.project / "node_modules")
    package = {"node_modules/added/index.js": "", **record} if installs else {}
    during_a_command(enabled, lambda: enabled.write({**package, "node_modules/.vite/results.json": "{}"}))
    assert ("NOT CHECKED: typescript" in enabled.event("Stop").notice) == installs


def test_a_check_that_lacked_its_tool_is_tried_again_after_an_install(enabled):
    install(enabled, "number: int")
    ruff = enabled.project / ".venv/bin/ruff"
    program = ruff.readlink()
    ruff.unlink()
    enabled.edit("shop/use.py", USES_PACKAGE)
    assert "NOT CHECKED: ruff" in enabled.event("Stop").notice
    during_a_command(enabled, lambda: (install(enabled, "number: int"), ruff.symlink_to(program)))
    assert (enabled.event("Stop").stdout, report(enabled)["not_checked"]) == ("", [])


def test_a_tsconfig_that_another_extends(enabled):
    with_node_tool(enabled, "tsc")
    options = {"lib": ["es5"], "types": [], "strict": False}
    enabled.commit(
        {
            "shared/base.json": json.dumps({"compilerOptions": options}),
            "app/tsconfig.json": '{"extends": "../shared/base.json"}',
            "app/main.ts": "export const same = (x) => x;\nexport const older: string = 1;\n",
        }
    )
    enabled.edit("shared/base.json", json.dumps({"compilerOptions": options | {"strict": True}}))
    told = enabled.event("Stop").told
    assert ("app/main.ts:1: Parameter 'x' implicitly" in told, "main.ts:2" in told) == (True, False)


def test_a_linter_that_runs_in_place_is_shown_its_earlier_config(enabled):
    with_node_tool(enabled, "eslint")
    config = "export default [{ rules: { 'no-var': 'error', %s } }];\n"
    enabled.commit({"eslint.config.mjs": config % "", "main.js": "var older = 1;\ndebugger;\n"})
    enabled.edit("eslint.config.mjs", config % "'no-debugger': 'error'")
    told = enabled.event("Stop").told
    assert ("main.js:2: Unexpected 'debugger'" in told, "main.js:1" in told) == (True, False)


def test_the_check_command_reports_what_an_uncommitted_config_breaks(enabled):
    enabled.commit({"shop/loose.py": UNTYPED, "shop/older.py": TYPE_ERROR})
    enabled.write({"pyproject.toml": "[tool.mypy]\ndisallow_untyped_defs = true\n"})
    run = enabled.run("check")
    assert (run.returncode, "shop/loose.py:1" in run.stdout, "older.py" in run.stdout) == (1, True, False)


def test_with_no_daemon_a_changed_config_is_not_checked(enabled):
    enabled.edit("pyproject.toml", "[tool.mypy]\nstrict = true\n")
    enabled.keep_daemon_down()
    assert "NOT CHECKED: python_typecheck" in enabled.event("Stop").notice
