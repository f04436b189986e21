import json
import sqlite3

import pytest

from tests.helpers import GOOD, find, freeze_daemon


@pytest.fixture
def patient(box):
    box.add_python_project()
    box.do_without_dmypy()
    box.run("enable", "--clients", "claude").check_returncode()
    return box


def examined(box, *options):
    run = box.run("doctor", "--json", *options)
    report = json.loads(run.stdout)
    assert run.returncode == (not report["ok"])
    assert all(each["fix"] for each in report["items"] if each["status"] != "pass")
    return {each["name"]: each["detail"] for each in report["items"] if each["status"] == "fail"}


def test_a_healthy_project_passes_and_the_probe_leaves_no_trace(patient):
    patient.commit({".pre-commit-config.yaml": "- id: ruff-format\n"})
    text = patient.run("doctor").stdout
    assert " ".join(text.split()).count("It found an error planted in a copy of shop/cart.py") == 3
    assert not patient.git("status", "--porcelain", "shop")
    assert "hooks answered, and the guard refused a test call" in " ".join(text.split())
    assert ("tool ruff" in text, "tool mypy" in text, "0 fail" in text, "has never called" in text) == (True,) * 4
    assert (patient.run("activity", "--json").stdout, patient.status()["last_event_at"]) == ("", None)


def test_a_tool_that_is_there_but_does_not_work_fails(patient):
    for tool, script in (("mypy", "true"), ("ruff", "echo InvalidRequest >&2; exit 2")):
        (patient.project / ".venv/bin" / tool).unlink()
        patient.write({f".venv/bin/{tool}": f"#!/bin/sh\n{script}\n"})
        (patient.project / ".venv/bin" / tool).chmod(0o755)
    failures = examined(patient)
    assert failures.keys() == {"check python_typecheck", "check ruff_lint"}
    assert "missed an error" in failures["check python_typecheck"]
    assert "InvalidRequest" in failures["check ruff_lint"]


def test_tools_come_from_the_agents_shell_and_not_the_daemons(box):
    box.commit({"ruff.toml": "", "a.py": ""})
    box.configure(post_tool_wait_ms=60_000)
    box.run("enable", "--clients", "claude").check_returncode()
    assert "not installed" in box.edit("a.py", "one\n").told
    box.write({"../elsewhere/bin/python": ""})
    (box.home / "elsewhere/bin/ruff").symlink_to(box.bin / "ruff")
    box.env["VIRTUAL_ENV"] = str(box.home / "elsewhere")
    assert "F821" in box.edit("a.py", "two\n", session_id="two").told


def test_what_fix_can_mend(patient):
    patient.edit("shop/cart.py", GOOD + "\n")
    settings = patient.project / ".claude/settings.local.json"
    settings.write_text(settings.read_text().replace('"Stop"', '"Halt"'))
    (patient.home / ".local/share/interlinked/hook").unlink()
    freeze_daemon(patient)
    assert examined(patient).keys() == {"daemon", "version", "claude hooks", "claude probe"}
    assert examined(patient, "--fix") == {}
    assert patient.propose("git reset --hard").decision == "deny"


def test_what_only_a_person_can_mend(patient):
    (patient.project / ".venv/bin/mypy").unlink()
    patient.write({".interlinked/guard-rules.json": "{", ".claude/settings.json": '\ufeff{"disableAllHooks": true}'})
    with sqlite3.connect(find(patient.home, "store.sqlite")[0], isolation_level=None) as other:
        other.execute("BEGIN IMMEDIATE")
        failures = examined(patient, "--fix")
    assert failures.keys() == {"tool mypy", "config", "claude trust", "store"}
    assert ("python_typecheck is NOT CHECKED" in failures["tool mypy"], "locked" in failures["store"]) == (True, True)


def test_a_hook_command_that_was_changed_is_not_run(patient):
    settings = patient.project / ".claude/settings.local.json"
    settings.write_text(settings.read_text().replace("--event Stop", "--event Stop; touch ran"))
    assert "has been changed" in examined(patient)["claude probe"]
    assert not (patient.project / "ran").exists()


def test_a_project_that_was_never_enabled(box):
    assert list(examined(box, "--fix")) == ["enabled"]
    assert not (box.project / ".interlinked").exists()
