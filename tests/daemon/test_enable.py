import hashlib
import json

import pytest

SETTINGS = {"claude": ".claude/settings.local.json", "codex": ".codex/hooks.json"}


OWN_GROUP = {"matcher": "Bash", "hooks": [{"type": "command", "command": "./mine.sh"}]}
OWN = {"description": "café", "hooks": {"PreToolUse": [OWN_GROUP], "Stop": []}}


def snapshot(box):
    return {path: path.is_file() and path.read_bytes() for path in box.project.rglob("*")}


def hooks(box, provider):
    return json.loads((box.project / SETTINGS[provider]).read_bytes())["hooks"]


@pytest.mark.parametrize(
    "text",
    [None, "{}", json.dumps(OWN), "\ufeff" + json.dumps(OWN, indent="\t", ensure_ascii=False).replace("\n", "\r\n")],
    ids=["absent", "empty", "compact", "windows"],
)
def test_enable_repeats_and_uninstall_restores_every_byte(text, box):
    box.write({} if text is None else dict.fromkeys(SETTINGS.values(), text))
    before = snapshot(box)
    run = box.run("enable", "--clients", "claude,codex")
    assert "/hooks" in run.stdout
    assert box.status()["running"]
    if text and "mine" in text:
        assert hooks(box, "codex")["PreToolUse"][0] == hooks(box, "claude")["PreToolUse"][0] == OWN_GROUP
    once = snapshot(box)
    assert json.loads(box.run("enable", "--json").stdout)["changed"] == []
    assert snapshot(box) == once
    box.run("disable", "--uninstall").check_returncode()
    assert snapshot(box) == before
    assert not box.status()["running"]


def test_what_the_person_adds_later_stays_in_place(enabled):
    settings = {"hooks": hooks(enabled, "codex")}
    settings["hooks"]["PreToolUse"].append(OWN_GROUP)
    settings["hooks"]["PreToolUse"][0]["hooks"][0]["timeout"] = 1
    enabled.write({SETTINGS["codex"]: json.dumps(settings)})
    enabled.run("enable")
    ours, theirs = hooks(enabled, "codex")["PreToolUse"]
    assert (ours["hooks"][0]["timeout"], theirs) == (240, OWN_GROUP)
    assert "trust them again" in enabled.run("disable", "--uninstall").stdout
    assert hooks(enabled, "codex") == {"PreToolUse": [OWN_GROUP]}
    assert (enabled.project / ".interlinked/guard-rules.local.json").exists()


def test_the_definition_that_codex_users_have_trusted_never_changes(enabled):
    installed = hooks(enabled, "codex")
    assert len(installed) == 12
    assert installed["PreToolUse"] == [
        {
            "hooks": [
                {
                    "type": "command",
                    "command": '"$HOME/.local/share/interlinked/hook" --runner codex --event PreToolUse',
                    "timeout": 240,
                    "statusMessage": "Interlinked: checking this call",
                    "onFailure": "block",
                }
            ]
        }
    ]
    assert hashlib.sha256(json.dumps(installed, sort_keys=True).encode()).hexdigest()[:16] == "08ebbd450524241e"


def test_git_sees_only_the_team_file(enabled):
    enabled.write({".interlinked/guard-rules.json": "{}"})
    assert enabled.git("status", "--porcelain", "--untracked-files=all") == "?? .interlinked/guard-rules.json\n"


def test_a_tracked_settings_file_gets_no_path_of_this_machine(box):
    box.commit({SETTINGS["codex"]: "{}"})
    assert "git tracks .codex/hooks.json" in box.run("enable", "--clients", "codex").stdout
    assert str(box.home) not in (box.project / SETTINGS["codex"]).read_text()


@pytest.mark.parametrize("text", ['{"hooks": {},}', "[]", '{"hooks": {"Stop": {}}}', '{"hooks": {"Stop": [1]}}'])
def test_a_settings_file_that_cannot_be_read_stops_everything(text, box):
    box.write({SETTINGS["codex"]: text})
    before = snapshot(box)
    run = box.run("enable", "--clients", "claude,codex")
    assert (run.returncode, snapshot(box)) == (1, before)
    assert ".codex/hooks.json cannot be read" in run.stderr


def test_a_clone_cannot_aim_enable_at_another_file(box):
    (box.home / "other.json").write_text("{}")
    (box.project / ".codex").mkdir()
    (box.project / SETTINGS["codex"]).symlink_to(box.home / "other.json")
    box.commit({})
    assert box.run("enable", "--clients", "codex").returncode == 1
    assert (box.home / "other.json").read_text() == "{}"


def test_it_finds_the_agents_in_use_and_a_dry_run_changes_nothing(box):
    box.env["PATH"], path = str(box.home), box.env["PATH"]
    (box.home / ".codex").mkdir()
    before = snapshot(box)
    report = json.loads(box.run("enable", "--dry-run", "--json").stdout)
    box.env["PATH"] = path
    assert (report["clients"], report["changed"], snapshot(box)) == (["codex"], [".codex/hooks.json"], before)
    assert box.run("enable", "--clients", "vim").returncode == 2


def test_a_setting_that_silences_hooks_is_reported(box):
    box.write({SETTINGS["claude"]: '{"disableAllHooks": true}'})
    assert "disableAllHooks" in box.run("enable", "--clients", "claude").stdout


def test_worktrees_stop_until_a_person_allows_them(enabled):
    assert "`claude --worktree` is blocked" in enabled.run("enable", "--block-worktrees").stdout
    enabled.run("enable")
    refusal = enabled.event("WorktreeCreate", name="feature")
    assert (refusal.exit_code, refusal.stdout) == (2, "")
    assert "--allow-worktrees" in refusal.stderr
    enabled.run("enable", "--allow-worktrees")
    enabled.run("enable")
    assert "WorktreeCreate" not in hooks(enabled, "claude")
    assert enabled.propose("git worktree add ../other").stdout == ""


def test_a_pause_holds_until_the_next_enable(enabled):
    trusted = hooks(enabled, "codex")
    enabled.run("disable")
    assert enabled.propose("git push --force").stdout == ""
    assert "Paused" in enabled.event("SessionStart").notice
    assert (enabled.status()["pid"], hooks(enabled, "codex")) == (None, trusted)
    enabled.run("enable")
    assert enabled.propose("git push --force").decision == "deny"


def test_the_typescript_clis_names_install_and_uninstall(box):
    settings = box.project / ".gemini/settings.json"
    for command, exists in ("install-hooks", True), ("uninstall-hooks", False):
        box.run(command, "--runner", "gemini-cli", "--dry-run").check_returncode()
        assert settings.exists() is not exists
        box.run(command, "--runner", "gemini-cli").check_returncode()
        assert settings.exists() is exists
