import json

import pytest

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
        ('{"workers": {"quality": {"size": 0}}}', "workers.quality.size"),
        ('{"quality_checks": {"ruff_lint": {}, "typescript": {"enabled": "no"}}}', "quality_checks.typescript.enabled"),
        ('{"disabled_rules": "all"}', "disabled_rules"),
        ("[]", "object"),
        ('{"ask_mode": "\\ud83d"}', "surrogate"),
        ("[" * 100_000, "recursion"),
        (" " * 2_000_000, "1 MB"),
    ],
    ids=range(8),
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
