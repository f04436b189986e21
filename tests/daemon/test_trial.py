"""`make trial` tells when the harness agrees with a project's tools, and when it does not."""

import subprocess
import sys
from collections import Counter

from scripts.trial import judging
from scripts.trial.agent import LastWord, Told
from scripts.trial.cold import ColdRuns, Tool
from tests.helpers import ROOT

RUFF = "ruff_lint=ruff check --no-cache --output-format=concise"


def trial(box, *tools):
    options = [word for tool in tools for word in ("--tool", tool)]
    command = [sys.executable, "-m", "scripts.trial", box.project, "--edits", "6", *options]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)


def test_a_tool_that_the_harness_does_not_run_gives_a_false_clean(box):
    box.add_python_project()
    (box.project / ".venv/bin/mypy").unlink()
    uses = {f"shop/use{n}.py": f"from shop.cart import total\n\n\ndef count{n}():\n    total([])\n" for n in range(6)}
    box.commit({"pyproject.toml": '[tool.ruff.lint]\nselect = ["F"]\n', **uses})
    run = trial(box, RUFF, "own=grep -Hn 'def added' shop/*.py | sed 's/:def/: def/'")
    assert (run.returncode, "FALSE CLEAN own: shop/" in run.stdout) == (1, True), run.stdout + run.stderr
    assert ("FALSE CLEAN ruff" in run.stdout, "FALSE ERROR" in run.stdout) == (False, False)
    assert box.git("status", "--porcelain", "--ignored") == "!! .venv/\n"


def test_a_finding_needs_the_same_tool_in_the_same_file():
    word = LastWord({Told("eslint", "a.ts", 1, "x"), Told("export_surface", "b.ts", 1, "y")})
    new = [("typescript", "a.ts", "wrong"), ("eslint", "b.ts", "unsafe")]
    assert list(judging.missed(word, new, edited=["a.ts"])) == ["typescript: a.ts: wrong"]
    assert [each.check for each in judging.unconfirmed(word, new, ["typescript", "eslint"])] == ["eslint"]


def test_the_forms_of_output_are_read(tmp_path):
    names = ["a.py", "(app)/[id].tsx", "b.go", "c.ts", "d.ts"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "output").write_text(
        "a.py:3: error: x\na.py:3: note: y\n(app)/[id].tsx(1,2): error TS1: x\n./b.go:1:2: x\n[warn] c.ts\n"
        f"{tmp_path}/d.ts\n  1:2  error  x  rule\n"
    )
    runs = ColdRuns(tmp_path, [Tool("any", ".", "cat output")], {"PATH": "/usr/bin:/bin"}, tmp_path)
    assert Counter(file for _, file, _ in runs.problems("state", []).elements()) == Counter(names)
