"""What an agent hears where the project has no tool, and what a person is told of each language."""

import re
import subprocess

from interlinked_harness.checks.reach import coverage_of, is_unreached_source
from interlinked_harness.cli.diagnosis.coverage import coverage_items
from interlinked_harness.core.config.schema import CheckSettings, Settings
from interlinked_harness.core.project.locations import Project

TYPO = "def books():\n    return Books.objects\n"


def test_a_syntax_error_is_held_against_the_agent_until_it_is_mended(plain):
    assert "[interlinked:syntax] [proven] 1 new error:\n  ci.yml:2:" in plain.edit("ci.yml", "a: 1\njunk\n").told
    assert "1 still open" in plain.edit("ci.yml", "b: 0\na: 1\njunk\n").told
    assert "ci.yml:3" in plain.event("Stop").told
    assert plain.edit("ci.yml", "a: 1\n").told == ""


def test_an_undefined_name_needs_no_linter(plain):
    assert "views.py:2: Undefined name `Books`" in plain.edit("views.py", TYPO).told
    assert plain.event("Stop").decision == "block"


def test_what_the_type_checker_says_is_not_said_again_and_what_it_leaves_out_is_said_at_stop(enabled):
    enabled.configure(quality_checks={"ruff_lint": {"enabled": False}})
    told = enabled.edit("shop/views.py", f"{TYPO}\n\ncount: int = Authors.count\n").told
    assert (told.count("Authors"), told.count("Books")) == (1, 0)
    told = enabled.event("Stop").told
    assert (told.count("Authors"), told.count("Books")) == (1, 1)


def test_a_source_file_that_no_checker_reaches_is_named_once_at_stop(plain):
    for name in ("lib/main.dart", "notes.md", "a.rb"):
        assert plain.edit(name, "x\n").told == ""
    assert plain.event("Stop").notice == "[interlinked] NOT CHECKED: lib/main.dart: no checker reads this kind of file"
    plain.edit("lib/main.dart", "y\n")
    assert plain.event("Stop").stdout == ""


def test_each_language_has_a_line(box):
    box.commit({"api/ruff.toml": "", "api/mypy.ini": "", "api/a.py": "", "web/tsconfig.json": "{}", "web/a.ts": ""})
    box.write(dict.fromkeys(("tools/a.py", "web/a.js", "A.RB", "a.dart", "vendor/a.pl", "README.md"), ""))
    tree = str(box.project)
    settings = Settings(quality_checks={"taplo": CheckSettings(enabled=False)})
    assert {each.language: each.summary for each in coverage_of(tree, settings)} == {
        "Python": "mypy, ruff; elsewhere syntax and undefined names",
        "TypeScript": "tsc",
        **dict.fromkeys(("JavaScript", "INI", "JSON", "Ruby", "TOML"), "syntax only"),
        "Dart": "not checked",
    }

    def unreached(**checks):
        names = ("a.dart", "A.RB", "api/a.py", "vendor/a.pl", "README.md", "api/ruff.toml")
        return [name for name in names if is_unreached_source(f"{tree}/{name}", tree, Settings(quality_checks=checks))]

    assert unreached() == ["a.dart"]
    assert unreached(syntax=CheckSettings(enabled=False)) == ["a.dart", "A.RB"]
    assert unreached(dart=CheckSettings(command="dart analyze", file_types=(".dart",))) == []


def test_doctor_warns_only_of_a_language_that_is_a_real_part_of_the_project(box):
    box.commit(dict.fromkeys(("Makefile", "a.dart", "b.dart", *(f"m{number}.py" for number in range(10))), ""))
    assert {each.detail: each.health for each in coverage_items(Project(box.project), Settings())} == {
        "Python: syntax and undefined names": "pass",
        "Dart: not checked": "warn",
        "Makefile: not checked, but the project has only 1 such file": "pass",
    }


def test_one_problem_on_consecutive_lines_is_told_as_a_range(enabled):
    enabled.configure(quality_checks={"ruff_lint": {"enabled": False}})
    told = enabled.edit("shop/a.py", "a: int = ''\nb: int = ''\nc: str = 1\nd = 1\ne: str = 1\n").told
    assert "4 new errors" in told
    assert re.findall(r"shop/a.py:([\d-]+):", told) == ["1-2", "3", "5"]


def test_build_files_and_pages_are_named_at_stop(plain):
    for name in ("Dockerfile", "Dockerfile.dev", "Makefile", "a.html", "LICENSE"):
        plain.edit(name, "junk\n")
    assert "NOT CHECKED: Dockerfile, Dockerfile.dev, Makefile, a.html: no checker" in plain.event("Stop").notice
    lines = {each.language: each.summary for each in coverage_of(str(plain.project), Settings())}
    assert [lines[name] for name in ("Dockerfile", "Makefile", "HTML")] == ["not checked"] * 3


def test_conflict_markers_that_a_merge_commits_are_reported(plain):
    plain.git("checkout", "-qb", "topic")
    plain.commit({"README.md": "Theirs\n"})
    plain.git("checkout", "-q", "-")
    plain.commit({"README.md": "Ours\n"})
    command = "git config user.name a; git config user.email a@b.c; git merge topic; git commit -qam merged"
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": "merge"}
    plain.event("PreToolUse", **call)
    subprocess.run(["sh", "-c", command], cwd=plain.project, env=plain.env, check=True, capture_output=True)
    plain.event("PostToolUse", **call)
    assert "README.md:1: A merge conflict begins here" in plain.event("Stop").told


def test_a_broken_config_is_told_without_colours(enabled):
    enabled.write({"ruff.toml": "[lint\n[format]\n"})
    told = enabled.edit("shop/a.py", "a = 1\n").told
    assert "NOT CHECKED: ruff_lint: ruff exited 2" in told
    assert "[0m" not in told


def test_a_corrupt_index_is_not_taken_for_a_mistyped_command(plain):
    plain.write({".git/index": "junk" * 20})
    for arguments in ((), (".",)):
        run = plain.run("check", *arguments)
        assert (run.returncode, run.stderr) == (3, "")
        assert run.stdout.startswith("NOT CHECKED: all files: `git ")
    assert any("Git fails in this project, so shell writes" in each for each in plain.status()["problems"])
