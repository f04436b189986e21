"""What an agent hears after its edits, with the project's real tools."""

import re

import pytest

from tests.helpers import GOOD, TYPE_ERROR
from tests.in_process import TextCheck
from tests.timelines import ask

OLDER = "older: str = 1\nprint(long_gone)  # type: ignore\n"


def patch(box, body, call="patch"):
    fields = {
        "tool_name": "apply_patch",
        "tool_input": {"command": f"*** Begin Patch\n{body}*** End Patch"},
        "tool_use_id": call,
    }
    assert box.event("PreToolUse", "codex", **fields).decision == ""
    return lambda: box.event("PostToolUse", "codex", **fields)


def test_an_error_from_introduced_to_fixed(enabled):
    enabled.commit({"shop/cart.py": GOOD + OLDER})
    assert enabled.edit("shop/cart.py", "\n" + GOOD + OLDER).stdout == ""
    assert enabled.edit("shop/cart.py", GOOD + OLDER + TYPE_ERROR).told == (
        "[interlinked:python_typecheck] [proven] 1 new error:\n"
        '  shop/cart.py:5: Incompatible types in assignment (expression has type "str", variable has type "int")'
        " [assignment]"
    )
    assert "no new errors; 1 still open" in enabled.edit("shop/cart.py", "\n" + GOOD + OLDER + TYPE_ERROR).told
    assert enabled.edit("shop/cart.py", GOOD + OLDER).stdout == ""
    assert enabled.event("Stop").stdout == ""


def test_stop_sends_the_agent_back_once(enabled):
    enabled.edit("shop/cart.py", GOOD + TYPE_ERROR)
    assert enabled.event("Stop", session_id="another").stdout == ""
    first, second = enabled.event("Stop"), enabled.event("Stop", stop_hook_active=True)
    assert (first.decision, second.decision) == ("block", "")
    assert "shop/cart.py:3" in first.told
    assert "shop/cart.py:3" in second.notice
    assert enabled.event("Stop").stdout == ""


def test_an_error_fixed_behind_our_back_does_not_hold_up_stop(enabled):
    enabled.edit("shop/cart.py", GOOD + TYPE_ERROR)
    enabled.write({"shop/cart.py": GOOD})
    assert enabled.event("Stop").stdout == ""


def test_an_error_that_a_person_adds_between_edits_is_not_the_agents(enabled):
    enabled.edit("shop/cart.py", GOOD + TYPE_ERROR)
    enabled.write({"shop/cart.py": OLDER + GOOD + TYPE_ERROR})
    told = enabled.edit("shop/cart.py", OLDER + GOOD + "\n" + TYPE_ERROR).told + enabled.event("Stop").told
    assert "cart.py:6" in told
    assert "cart.py:1" not in told


def test_a_syntax_error_in_between_neither_hides_nor_revives_errors(enabled):
    enabled.commit({"shop/cart.py": GOOD + OLDER})
    assert "syntax" in enabled.edit("shop/cart.py", GOOD + OLDER + TYPE_ERROR + "def (\n").told
    told = enabled.edit("shop/cart.py", GOOD + OLDER + TYPE_ERROR).told
    assert [line.split(":")[1] for line in told.splitlines()[1:]] == ["5"]


def test_an_older_syntax_error_is_not_checked_rather_than_clean(enabled):
    enabled.commit({"shop/broken.py": "def (\n", "shop/cart.py": "from shop import broken\n"})
    told = enabled.edit("shop/cart.py", "from shop import broken\n" + TYPE_ERROR).told
    assert "NOT CHECKED: python_typecheck: it stops at an error that was there before, in broken.py" in told


def test_a_command_that_always_crashes_is_never_clean(enabled):
    enabled.configure(quality_checks={"own": {"command": "echo boom; false", "file_types": ["txt"]}})
    enabled.write({"a.txt": "one"})
    assert "NOT CHECKED: own" in enabled.edit("a.txt", "two").told
    stop = enabled.event("Stop")
    assert (stop.decision, "NOT CHECKED: own" in stop.notice) == ("", True)


def test_a_patch_is_checked_in_every_file_and_a_move_keeps_its_past(enabled):
    enabled.commit({"shop/cart.py": OLDER})
    after = patch(
        enabled,
        "*** Add File: shop/new.py\n+import shop.gone\n"
        "*** Update File: shop/cart.py\n*** Move to: shop/basket.py\n@@\n+x = y\n",
    )
    (enabled.project / "shop/cart.py").unlink()
    enabled.write({"shop/new.py": "import shop.gone\n", "shop/basket.py": OLDER + "x = y\n"})
    told = after().told
    assert {line.split(": ")[0].strip() for line in told.splitlines() if line[0] == " "} == {
        "shop/new.py:1",
        "shop/basket.py:3",
    }
    assert told.count('shop.gone"') == 1
    assert "[interlinked:import_resolution]" not in told, "mypy has said it"


def shell_call(box, command, happen):
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": "shell"}
    before = box.event("PreToolUse", **call)
    happen()
    return before.told + box.event("PostToolUse", **call).told


@pytest.mark.parametrize("first_check", ["done", "under way"])
def test_moving_a_file_does_not_launder_its_errors(first_check, enabled):
    enabled.write({"a.txt": "BAD older\n"})
    gate = TextCheck(enabled)
    if first_check == "under way":
        gate.hold()
    enabled.edit("a.txt", "BAD older\nBAD introduced\n")
    shell_call(enabled, "mv a.txt b.txt", lambda: (enabled.project / "a.txt").rename(enabled.project / "b.txt"))
    if first_check == "under way":
        gate.release()
    assert enabled.event("Stop").told.splitlines()[2:] == ["  b.txt:2: BAD introduced"]


def test_nor_does_a_check_that_finds_the_file_gone_before_the_move_is_reported(enabled):
    gate = TextCheck(enabled)
    gate.hold()
    enabled.edit("a.txt", "BAD introduced\n")

    def move():
        (enabled.project / "a.txt").rename(enabled.project / "b.txt")
        gate.release()

    heard = shell_call(enabled, "mv a.txt b.txt", move)
    assert "b.txt:1: BAD introduced" in heard + enabled.event("Stop").told


def test_a_rebase_that_leaves_the_file_alone_keeps_its_baseline(enabled):
    enabled.git("checkout", "-b", "upstream")
    enabled.commit({"README.md": "news\n"})
    enabled.git("checkout", "main")

    def commit_and_rebase():
        enabled.commit({"shop/new.py": TYPE_ERROR})
        enabled.git("rebase", "upstream")

    assert "shop/new.py:1" in shell_call(enabled, "echo x > shop/new.py; git rebase upstream", commit_and_rebase)


def test_a_second_edit_does_not_absorb_one_that_had_no_baseline(enabled):
    gate = TextCheck(enabled)
    gate.hold()
    enabled.write({"a.txt": "BAD\n"})
    enabled.event("PostToolUse", tool_name="Write", tool_input={"file_path": "a.txt", "content": "BAD\n"})
    enabled.edit("a.txt", "BAD\nfine\n")
    gate.release()
    assert "a.txt:1: BAD" in enabled.event("Stop").told


def test_a_write_that_a_shell_command_shows_is_checked_even_if_the_command_fails(enabled):
    call = {"tool_name": "Bash", "tool_input": {"command": "cd shop && echo x >> cart.py; false"}, "tool_use_id": "sh"}
    enabled.event("PreToolUse", **call)
    enabled.write({"shop/cart.py": GOOD + "x\n"})
    result = enabled.event("PostToolUseFailure", **call)
    assert result.body["hookSpecificOutput"]["hookEventName"] == "PostToolUseFailure"
    assert "shop/cart.py:3" in result.told


def test_with_no_baseline_a_finding_may_predate_the_edit(enabled):
    enabled.commit({"shop/cart.py": OLDER})
    enabled.write({"shop/cart.py": OLDER + TYPE_ERROR})
    told = enabled.event("PostToolUse", tool_name="Write", tool_input={"file_path": "shop/cart.py", "content": ""}).told
    assert "cart.py:3" in told
    assert "may predate" in told
    assert "cart.py:1" not in told


def test_a_checkout_is_not_blamed_on_the_agent(enabled):
    enabled.commit({"a.txt": "fine\n"})
    enabled.git("checkout", "-b", "other")
    enabled.commit({"a.txt": "BAD theirs\n"})
    enabled.git("checkout", "main")
    gate = TextCheck(enabled)
    gate.hold()
    enabled.edit("a.txt", "still fine\n")
    enabled.git("checkout", "--force", "other")
    gate.release()
    assert enabled.event("Stop").stdout == ""


def test_a_late_result_goes_to_its_own_agent_at_the_next_event(enabled):
    gate = TextCheck(enabled)
    gate.hold()
    assert "NOT CHECKED: gate: it is still running" in enabled.edit("a.txt", "BAD late\n").told
    gate.release()

    def next_event():
        assert enabled.propose("ls", session_id="another").stdout == ""
        return enabled.propose("ls").told

    assert "a.txt:1: BAD late" in next_event()
    assert next_event() == ""


def test_a_result_that_a_newer_edit_made_stale_is_dropped(enabled):
    gate = TextCheck(enabled)
    gate.hold()
    enabled.edit("a.txt", "BAD for a moment\n")
    enabled.edit("a.txt", "fine\n")
    gate.release()
    assert enabled.event("Stop").stdout == ""


def test_stop_waits_only_so_long(enabled):
    TextCheck(enabled, stop_wait_ms=100).hold()
    enabled.edit("a.txt", "x")
    stop = enabled.event("Stop")
    assert (stop.decision, "NOT CHECKED: gate" in stop.notice) == ("", True)


def test_what_a_subagent_leaves_passes_to_its_parent(enabled):
    enabled.edit("shop/cart.py", GOOD + TYPE_ERROR, agent_id="helper")
    assert enabled.event("SubagentStop", agent_id="helper").decision == "block"
    assert enabled.event("SubagentStop", agent_id="helper", stop_hook_active=True).decision == ""
    assert "shop/cart.py:3" in enabled.event("Stop").told


@pytest.mark.parametrize("has_older_error", [False, True])
def test_errors_are_told_when_the_checker_crashes_only_on_the_earlier_code(enabled, has_older_error):
    """The plugin imports the project's settings, as Django's does."""
    files = {
        "mypy.ini": "[mypy]\nplugins = plug.py\nfiles = shop\n",
        "plug.py": "import runpy\nfrom mypy.plugin import Plugin\ndef plugin(version):\n    return Loading\n"
        "class Loading(Plugin):\n"
        "    def __init__(self, options):\n        super().__init__(options)\n"
        "        runpy.run_path('shop/settings.py')\n",
        "shop/settings.py": "raise KeyError('broken')\n",
    }
    enabled.commit(files | {"shop/other.py": TYPE_ERROR if has_older_error else ""})
    told = enabled.edit("shop/settings.py", TYPE_ERROR).told
    assert re.search(r"shop/settings.py:1: .*\[assignment\] \(may predate this edit\)", told)
    assert ("NOT CHECKED: python_typecheck" in told, "KeyError: 'broken'" in told) == (has_older_error,) * 2


def test_an_import_of_a_submodule_follows_that_module_although_mypy_caches_the_error(enabled):
    enabled.commit({"shop/views.py": "size = 1\n", "shop/urls.py": "from shop import views\n\nviews.size += 1\n"})
    enabled.call("Bash", {"command": "./tidy"}, (enabled.project / "shop/views.py").unlink)
    assert 'shop/urls.py:1: Module "shop" has no attribute "views"' in enabled.event("Stop").told
    enabled.edit("shop/views.py", "size = 2\n")
    stop = enabled.event("Stop")
    assert "shop/urls.py" not in stop.told + stop.notice


def test_the_report_lists_open_warnings_apart_from_errors(enabled):
    enabled.configure(post_tool_wait_ms=60_000, quality_checks={"ruff_lint": {"severity": "warning"}})
    enabled.edit("shop/cart.py", GOOD + TYPE_ERROR + 'name = f"plain"\n')
    found = ask(enabled, "report")
    checks = [[each["check"] for each in found[key]] for key in ("open_errors", "open_warnings")]
    assert checks == [["python_typecheck"], ["ruff_lint"]]
    enabled.run("report", "--html", str(enabled.home / "report.html")).check_returncode()
    assert "warning</span> f-string" in (enabled.home / "report.html").read_text()


@pytest.mark.parametrize(
    ("package", "is_told"),
    [
        ("def __getattr__(name):\n    raise AttributeError(name)\n", True),
        ("import sys\n\nsys.modules['pkg.a'] = sys\n", False),
    ],
)
def test_a_packages_getattr_cannot_stand_in_for_a_submodule(box, package, is_told):
    box.commit({"pkg/__init__.py": package, "pkg/a.py": "x = 1\n", "use.py": "from pkg.a import x\n\nprint(x)\n"})
    box.enable()
    after = box.call("Bash", {"command": "./tidy"}, (box.project / "pkg/a.py").unlink)[-1]
    assert ("use.py:1: it imports pkg/a.py, which is gone" in after.told) == is_told
    assert ("import_resolution" in box.edit("new.py", "from pkg.absent import y\n\nprint(y)\n").told) == is_told
