"""By default an agent hears only what would change its next step, and no guess holds up Stop."""

import json

import pytest

from interlinked_harness.checks.advice.advising import TIPS
from interlinked_harness.checks.built_in.structural_hints import HINTS
from interlinked_harness.checks.extra_advice import EXTRA_ADVICE
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.half_done import is_half_done
from interlinked_harness.checks.inline.catalog import BY_MODULE, PATTERNS
from tests.helpers import GOOD
from tests.in_process import TextCheck

HUB = "def total(prices):\n    return sum(prices)\n\n\ndef spare(a):\n    return a\n"
USER = "from shop.cart import total\n\ntotal([1])\n"


def heard(box, name, text, **fields):
    return "\n".join(each.told for each in box.both_hooks(name, text, **fields)).strip()


def read(box, name, **fields):
    return box.call("Read", {"file_path": str(box.project / name)}, **fields)[0].told


@pytest.fixture
def hub(box):
    users = {f"shop/u{number}.py": USER for number in range(5)}
    box.commit({"shop/__init__.py": "from .cart import total\n", "shop/cart.py": HUB, **users})
    return box.enable()


def test_each_id_of_extra_advice_exists_and_none_is_about_security():
    assert EXTRA_ADVICE.keys() <= {*HINTS, *PATTERNS, *(tip.id for tip in TIPS)}
    about_security = (
        each for module, own in BY_MODULE.items() if module.endswith(("security", "injection")) for each in own
    )
    assert EXTRA_ADVICE.keys().isdisjoint(each.id for each in about_security)


@pytest.mark.parametrize(
    ("settings", "is_on"),
    [
        ({}, False),
        ({"advice": "all"}, True),
        ({"quality_checks": {"ubs_py_none_equality": {"enabled": True}}}, True),
        ({"advice": "all", "disabled_rules": ["ubs_py_none_equality"]}, False),
    ],
)
def test_extra_advice_comes_back_all_together_or_by_its_key(settings, is_on, plain):
    plain.configure(**settings)
    assert ("ubs_py_none_equality" in heard(plain, "a.py", PATTERNS["ubs_py_none_equality"].flags[0])) is is_on
    rows = json.loads(plain.run("harness", "checks", "--json").stdout)["checks"]
    row = next(each for each in rows if each["id"] == "ubs_py_none_equality")
    assert (row["on"], "extra advice" in row["why"]) == (is_on, not settings)


@pytest.mark.parametrize(
    ("old", "new", "is_told"),
    [
        ("sum(prices)", "sum(prices) + 0", False),
        ("total(prices)", "total(prices, tax=0)", False),
        ("spare(a)", "spare(a, b)", False),
        ("total(prices)", "total(prices, tax)", True),
        ("def total", "def add", True),
    ],
)
def test_blast_radius_is_for_an_edit_that_changes_what_others_import(old, new, is_told, hub):
    told = heard(hub, "shop/cart.py", HUB.replace(old, new))
    assert ("blast_radius" in told, bool(told)) == (is_told, is_told)


def test_blast_radius_knows_that_the_last_user_of_a_name_has_let_go_of_it(hub):
    hub.edit("shop/u0.py", USER.replace("import total", "import spare, total") + "spare(1)\n")
    hub.edit("shop/u0.py", USER)
    assert heard(hub, "shop/cart.py", HUB.replace("def spare", "def other")) == ""


@pytest.mark.parametrize(("option", "is_told"), [("", True), ("check_untyped_defs = true\n", False)])
def test_a_changed_signature_is_a_guess_only_where_mypy_does_not_look(option, is_told, enabled):
    user = "from shop.cart import total\n\n\ndef pay():\n    total([1])\n"
    enabled.commit({"pyproject.toml": f"[tool.mypy]\n{option}", "shop/pay.py": user})
    told = heard(enabled, "shop/cart.py", GOOD.replace("[int])", "[int], tax: int)"))
    assert ("impact_analysis" in told, "shop/pay.py:5" in told) == (is_told, not is_told)


def test_a_barrel_is_not_named_for_an_edit_whose_text_is_unknown(hub):
    hub.configure(advice="all")
    assert "__init__" not in hub.propose("sed -i s/sum/max/ shop/cart.py").told.partition("change_propagation")[2]


def test_routes_are_not_read_from_docstrings_comments_or_tests(box):
    route = "@app.get('/stream')\ndef stream(): ...\n"
    files = {
        "helpers.py": f'"""Für example:\n\n{route}"""\n',
        "tests/test_web.py": route,
        "helpers.ts": "// app.get('/stream', handle)\n/** app.get('/stream', handle) */\n",
        "web.py": f"# é\n{route}",
    }
    box.commit(files)
    box.enable().configure(advice="all", suggestion_limit=20)
    assert [name for name, text in files.items() if "route_context" in heard(box, name, f"{text}\n")] == ["web.py"]


def test_a_file_that_tests_reach_through_its_package_has_a_test(hub):
    hub.commit({"tests/test_basic.py": "import shop\n\nshop.total([])\n"})
    hub.enable().configure(structural_checks={"test_first_mode": "warn"})
    assert "Run tests/test_basic.py" in heard(hub, "shop/cart.py", f"{HUB}\n")


@pytest.mark.parametrize("has_ended", [False, True])
def test_a_session_that_has_ended_is_not_at_work(has_ended, hub):
    hub.configure(advice="all")
    read(hub, "shop/u0.py", session_id="two")
    hub.edit("shop/u1.py", f"{USER}\n", session_id="two")
    if has_ended:
        hub.event("SessionEnd", session_id="two")
    assert ("Another agent edited" in read(hub, "shop/u1.py")) is not has_ended
    assert ("Another agent has just read" in heard(hub, "shop/cart.py", f"{HUB}\n")) is not has_ended


def test_an_error_is_told_once_although_its_file_changed_just_before_the_prompt(plain):
    check = TextCheck(plain)
    plain.event("SessionStart")
    plain.write({"a.txt": "fine\n"})
    check.hold()
    plain.event("UserPromptSubmit", prompt="Go on.")
    told = heard(plain, "a.txt", "fine\nBAD\n")
    check.release()
    assert "\n".join((told, plain.propose("ls").told, plain.propose("ls").told)).count("a.txt:2") == 1


def test_a_guess_never_holds_up_stop(hub):
    hub.configure(advice="all")
    hub.edit("shop/cart.py", f"import os\n{HUB}")
    stop = hub.event("Stop")
    assert (stop.decision, "[interlinked:dead_imports] [heuristic]" in stop.notice) == ("", True)


@pytest.mark.parametrize("is_used", [True, False])
def test_an_unused_import_waits_for_stop(is_used, enabled):
    assert heard(enabled, "shop/cart.py", f"import os\n\n{GOOD}") == ""
    if is_used:
        assert heard(enabled, "shop/cart.py", f"import os\n\n{GOOD}print(os.sep)\n") == ""
    stop = enabled.event("Stop")
    assert (stop.decision, "F401" in stop.told) == (("", False) if is_used else ("block", True))


@pytest.mark.parametrize(
    ("code", "message", "waits"),
    [
        ("TS6133", "'a' is declared but its value is never read.", True),
        ("@typescript-eslint/no-unused-vars", "'a' is defined but never used.", True),
        ("lint/correctness/noUnusedImports", "This import is unused.", True),
        ("", '"os" imported and not used', True),
        ("unused_variables", "unused variable: `a`", True),
        ("unused-ignore", 'Unused "type: ignore" comment', False),
        ("F821", "Undefined name `a`", False),
    ],
)
def test_half_done_work_is_known_from_any_tool(code, message, waits):
    assert is_half_done(Finding("a", 1, code, message)) is waits


def test_an_agent_that_works_through_its_errors_hears_only_what_is_new(plain):
    TextCheck(plain, error_memory={"enabled": False})
    assert "3 new errors" in heard(plain, "a.txt", "BAD one\nBAD two\nBAD three\n")
    assert heard(plain, "a.txt", "one\nBAD two\nBAD three\n") == ""
    told = heard(plain, "a.txt", "one\ntwo\nBAD three\nend\nBAD four\n")
    assert ("four" in told, "three" in told) == (True, False)
    in_vain = [heard(plain, "a.txt", f"{first}\ntwo\nBAD three\nend\nBAD four\n") for first in "12"]
    assert ["2 still open" in each for each in in_vain] == [True, False]
    assert "2 open errors" in plain.event("Stop").told


def test_latency_shows_what_each_session_has_cost(plain):
    TextCheck(plain)
    told = plain.edit("a.txt", "BAD\n").told
    plain.propose("git push --force", session_id="two")
    plain.event("SessionEnd", session_id="two")
    sessions = {
        each["session"]: each for each in json.loads(plain.run("harness", "latency", "--json").stdout)["sessions"]
    }
    assert sessions["one"]["by_check"] == [{"check": "gate", "messages": 1, "characters": len(told)}]
    assert [each["check"] for each in sessions["two"]["by_check"]] == ["builtin-git-force-push"]
    assert sessions["one"]["events"] == 2
    assert "s added over 2 events, 1 message\n  gate " in plain.run("harness", "latency").stdout


def test_a_finding_that_was_fixed_elsewhere_does_not_hide_a_new_one_like_it(plain):
    TextCheck(plain)
    script = plain.home / "gate.sh"
    script.write_text('! grep -n -F -f "$HOME/banned" "$1" | sed "s/:.*/: a banned call/" | grep .\n')
    (plain.home / "banned").write_text("f()\n")
    assert "1 new error" in heard(plain, "a.txt", "start\nf()\n")
    (plain.home / "banned").write_text("g()\n")
    assert "1 new error" in heard(plain, "a.txt", "start\nf()\ng()\n")


@pytest.mark.parametrize(
    ("manifest", "text", "lock", "locked"),
    [
        ("package.json", '{"name": "shop"}\n', "package-lock.json", '{"packages": {"": {}}}\n'),
        ("pyproject.toml", '[project]\nname = "shop"\n', "uv.lock", "version = 1\n"),
    ],
)
def test_a_manifest_that_does_not_parse_is_reported_by_one_check(box, manifest, text, lock, locked):
    box.commit({manifest: text, lock: locked})
    box.enable()
    told = box.edit(manifest, text + "{").told
    assert (told.count("[interlinked"), "is not valid" in told) == (1, True)


def test_a_finding_about_layout_is_told_once_and_draws_no_reminder(enabled):
    enabled.commit({"ruff.toml": "[format]\n", "a.py": "a = 1\n"})
    assert "[interlinked:ruff_format]" in heard(enabled, "a.py", "a = 1\nb  = 2\n") + enabled.event("Stop").told
    assert heard(enabled, "a.py", "a = 3\nb  = 2\n") == ""
