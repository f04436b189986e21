"""The result cache, and the config keys that narrow what is checked or told."""

import contextlib

import pytest

from interlinked_harness.checks.catalog import checks_covering
from interlinked_harness.checks.findings import Checked, Finding
from interlinked_harness.checks.pending.lifecycle import PendingCheck, end_run
from interlinked_harness.checks.scoring import weighed
from interlinked_harness.core.changes.values import Baseline
from interlinked_harness.core.config.schema import CheckSettings, Settings
from interlinked_harness.core.events import Agent
from interlinked_harness.core.project.heavy_starts import NoRoom, heavy_start
from tests.checking import edit, introduced


def test_a_result_is_cached_by_content_tool_and_config(awkward):
    awkward.add_python_project()
    ruff, log = awkward.project / ".venv/bin/ruff", awkward.home / "runs"
    script = f'#!/bin/sh\necho >> "{log}"\nexec "{ruff.resolve()}" "$@"\n'
    ruff.unlink()
    ruff.write_text(script)
    ruff.chmod(0o755)

    def runs_after(text):
        assert introduced(edit(awkward, "ruff_lint", {"a.py": text})) == []
        return len(log.read_text())

    assert [runs_after(text) for text in ("x = 1\n", "x = 2\n", "x = 1\n")] == [1, 2, 2]
    ruff.write_text(script + "# upgraded\n")
    assert runs_after("x = 1\n") == 3
    awkward.write({"pyproject.toml": '[tool.ruff.lint]\nselect = ["F", "E"]\n'})
    assert runs_after("x = 1\n") == 4


def test_paths_and_tests_can_be_skipped():
    settings = Settings(skip_paths=("legacy",), quality_checks={"ruff_lint": CheckSettings(skip_test_files=True)})

    def covering(name):
        return {check.id for check in checks_covering(f"/p/{name}", "/p", settings)}

    assert (covering("legacy/a.py"), "ruff_lint" in covering("a.py")) == (set(), True)
    assert covering("tests/a.py") & {"ruff_lint", "python_typecheck"} == {"python_typecheck"}


def test_a_guess_far_from_the_edit_falls_below_the_threshold(tmp_path):
    path, before = str(tmp_path / "a.py"), "".join(f"x{number}\n" for number in range(80))
    (tmp_path / "a.py").write_text("edited\n" + before)
    guesses = [Finding(path, line, "", f"guess {line}", score=0.8) for line in (5, 30, 70)]
    scored = tuple(weighed(guesses, {path: Baseline(before.encode())}))
    assert [each.score for each in scored] == pytest.approx([0.8, 0.56, 0.4])
    pending = PendingCheck(Agent("claude", "one"), "inline_checks", path, "/", "/")
    end_run(pending, Checked(scored), 0.5)
    assert [each.finding.line for each in pending.untold] == [5, 30]


def test_only_three_checkers_start_at_once():
    with contextlib.ExitStack() as starting:
        for _ in range(3):
            starting.enter_context(heavy_start(30))
        with pytest.raises(NoRoom, match="still starting"):
            starting.enter_context(heavy_start(0))
