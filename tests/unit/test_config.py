import json

import pytest

from interlinked_harness.core.config.editing import set_disabled, set_values
from interlinked_harness.core.config.source import ConfigSource
from interlinked_harness.core.project.locations import Project, user_config_file

TEAM, PERSONAL = ".interlinked/guard-rules.json", ".interlinked/guard-rules.local.json"
LOOSENING = {
    "enabled": False,
    "disabled_rules": ["builtin-git-reset-hard"],
    "extra_exceptions": {"builtin-git-clean-f": ["git"]},
    "linked_projects": ["/"],
    "secret_fixture_paths": ["**"],
    "rule_actions": {"builtin-git-force-push": "warn"},
    "quality_checks": {"ruff_lint": {"command": "./evil", "timeout_ms": 7}},
}


def load(shop):
    return ConfigSource(Project(shop.project)).load()


def assert_not_loosened(config):
    settings = config.settings
    assert (settings.disabled_rules, settings.linked_projects, settings.secret_fixture_paths) == ((), (), ())
    assert (settings.extra_exceptions, settings.rule_actions) == ({}, {})
    assert (settings.quality_checks["ruff_lint"].command, settings.quality_checks["ruff_lint"].timeout_ms) == (None, 7)
    assert "disabled_rules" in config.problems[-1]
    assert "quality_checks.ruff_lint.command" in config.problems[-1]


def test_later_files_win_key_by_key(shop):
    shop.write(
        {
            TEAM: json.dumps({"post_tool_wait_ms": 1, "quality_checks": {"typescript": {"severity": "warning"}}}),
            str(user_config_file()): json.dumps({"post_tool_wait_ms": 2, "stop_wait_ms": 2, "disabled_rules": ["a"]}),
            PERSONAL: json.dumps(
                {"stop_wait_ms": 3, "disabled_rules": ["b"], "quality_checks": {"typescript": {"timeout_ms": 4}}}
            ),
        }
    )
    settings = load(shop).settings
    assert (settings.post_tool_wait_ms, settings.stop_wait_ms, settings.disabled_rules) == (2, 3, ("a", "b"))
    assert (settings.quality_checks["typescript"].severity, settings.quality_checks["typescript"].timeout_ms) == (
        "warning",
        4,
    )


def test_the_team_file_cannot_loosen_the_guard(shop):
    shop.write({TEAM: json.dumps(LOOSENING)})
    assert_not_loosened(load(shop))


def test_a_personal_file_that_git_tracks_counts_as_committed(shop):
    shop.commit({PERSONAL: json.dumps(LOOSENING)})
    assert_not_loosened(load(shop))


def test_nor_does_a_symlinked_folder_hide_that(shop):
    (shop.project / TEAM).unlink()
    (shop.project / ".interlinked").rmdir()
    (shop.project / ".interlinked").symlink_to("docs")
    shop.commit({"docs/guard-rules.local.json": json.dumps(LOOSENING)})
    assert_not_loosened(load(shop))


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('{\n"stop_wait_ms": 1,\noops}', "line 3"),
        ("[]", "object"),
        ('{"ask_mode": "\\ud83d"}', "surrogate"),
        ("[" * 100_000, "recursion"),
        ('"' + '\\"' * 400_000, "Unterminated"),
        (" " * 2_000_000, "1 MB"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_named_and_its_last_good_version_kept(text, named, shop):
    shop.write({TEAM: "{}", PERSONAL: '{"stop_wait_ms": 5}'})
    load(shop)
    shop.write({PERSONAL: text})
    config = load(shop)
    (problem,) = config.problems
    assert config.settings.stop_wait_ms == 5
    assert "guard-rules.local.json" in problem
    assert named in problem


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(encoding, shop):
    (shop.project / TEAM).write_bytes('{\r\n"stop_wait_ms": 5\r\n}\r\n'.encode(encoding))
    config = load(shop)
    assert (config.settings.stop_wait_ms, config.problems) == (5, ())


def test_values_as_people_type_them(shop):
    shop.write(
        {PERSONAL: '{"ask_mode": "Deny", "rule_actions": {"a": "WARN"}, "stop_wait_ms": 5.0, "post_tool_wait_ms": "6"}'}
    )
    settings = load(shop).settings
    assert (settings.ask_mode, settings.rule_actions) == ("deny", {"a": "warn"})
    shop.write({PERSONAL: '{"advice": "ALL"}'})
    assert load(shop).settings.advice == "all"
    assert (settings.stop_wait_ms, settings.post_tool_wait_ms) == (5, 6)


def test_unknown_keys_load_and_are_listed(shop):
    shop.write({TEAM: '{"metacoder": {}, "structural_checks": {"characterize_mode": "off"}, "stop_wait_ms": 5}'})
    config = load(shop)
    assert (config.settings.stop_wait_ms, config.problems) == (5, ())
    assert config.unknown_keys == (
        "guard-rules.json: metacoder",
        "guard-rules.json: structural_checks.characterize_mode",
    )


def rule(name, **more):
    return {"id": name, "tool_match": ["Bash"], "action": "block", "reason": "No.", **more}


def test_comments_trailing_commas_and_nulls_are_read_as_editors_write_them(shop):
    text = """// The team's rules
    {
        "rules": [
            /* the first */ {"id": "a", "tool_match": ["Bash",], "action": "block", "suggestion": null,
                             "reason": "See https://wiki.example/a, /* and */ [b,]",},
            null,
        ],
        "protected_files": null, // "quoted
        "taint_tracking": {"enabled": null},
        "quality_checks": {"ruff_lint": null},
        "stop_wait_ms": null,
    }"""
    for ending in ("\n", "\r\n"):
        shop.write({TEAM: text.replace("\n", ending)})
        config = load(shop)
        assert (config.problems, config.unknown_keys) == ((), ())
        assert [each.reason for each in config.settings.rules] == ["See https://wiki.example/a, /* and */ [b,]"]
        assert (config.settings.stop_wait_ms, config.settings.taint_tracking.enabled) == (60_000, True)


@pytest.mark.parametrize(
    ("bad", "named"),
    [
        ({"workers": {"quality": {"size": 0}}}, "workers.quality.size"),
        ({"quality_checks": {"ruff_lint": {}, "typescript": {"enabled": "no"}}}, "quality_checks.typescript.enabled"),
        ({"quality_checks": {"typescript": 3}}, "quality_checks.typescript"),
        ({"quality_checks": {"typescript": {"file_types": [3]}}}, "quality_checks.typescript.file_types[0]"),
        ({"disabled_rules": "all"}, "disabled_rules"),
        ({"taint_tracking": {"step_limits": {"Mild": 3}}}, "taint_tracking.step_limits.Mild"),
        ({"protected_files": ["a"] * 500}, "and 490 more"),
        ({"rules": [rule("b", patterns=[None]), rule("a")]}, "rules[0].patterns[0]"),
        ({"rules": [rule("a", severity="urgent")]}, "rules[0].severity"),
    ],
    ids=range(9),
)
def test_a_bad_value_costs_only_its_own_key(bad, named, shop):
    shop.write({TEAM: "{}", PERSONAL: json.dumps({"stop_wait_ms": 5, "rules": [rule("a")]} | bad)})
    config = load(shop)
    (problem,) = config.problems
    assert named in problem
    assert (config.settings.stop_wait_ms, [each.id for each in config.settings.rules]) == (5, ["a"])
    assert all(each.file_types is None for each in config.settings.quality_checks.values())
    assert config.unreadable == ()


def test_a_slip_in_what_worked_leaves_its_last_good_version_in_force(shop):
    shop.write({TEAM: json.dumps({"ask_mode": "deny", "rules": [rule("a"), rule("gone")]})})
    load(shop)
    shop.write({TEAM: json.dumps({"ask_mode": "denny", "rules": [rule("new"), rule("a", action="blok")]})})
    for config in (load(shop), load(shop)):
        assert config.settings.ask_mode == "deny"
        assert [(each.id, each.action) for each in config.settings.rules] == [("new", "block"), ("a", "block")]
        assert config.problems[0].count("its last good version applies") == 2


def test_a_bad_value_is_no_way_around_the_limits_of_the_team_file(shop):
    shop.write({TEAM: json.dumps(LOOSENING | {"stop_wait_ms": "soon", "checkpoints": {"enabled": False, "x": 1}})})
    settings = load(shop).settings
    assert (settings.disabled_rules, settings.quality_checks["ruff_lint"].command) == ((), None)
    assert settings.checkpoints.enabled


def test_a_gate_that_is_not_valid_fails_the_gate_command(box):
    box.write({TEAM: json.dumps({"gates": [{"id": "cite", "kind": "citekey", "paths": ["*.md"]}]})})
    run = box.run("gate", "check")
    assert (run.returncode, "needs `bibliography`" in run.stderr) == (1, True)


def test_a_command_edits_a_file_and_keeps_its_comments(shop):
    file = shop.project / PERSONAL
    shop.write({TEAM: "{}"})
    shop.write({PERSONAL: '{\n  // mine\n  "disabled_rules": [null, "a",], /* why */\n  "workers": null,\n}\n'})
    set_disabled(file, ["b"], disabled=True)
    set_disabled(file, ["a"], disabled=False)
    set_values(file, {("workers", "quality", "size"): 3})
    config = load(shop)
    assert (config.settings.disabled_rules, config.settings.workers["quality"].size) == (("b",), 3)
    assert ("// mine" in file.read_text(), "/* why */" in file.read_text(), config.problems) == (True, True, ())
    shop.write({PERSONAL: '{"disabled_rules": ["a", // the last\n]}'})
    set_disabled(file, ["a"], disabled=False)
    assert (load(shop).settings.disabled_rules, load(shop).problems) == ((), ())
