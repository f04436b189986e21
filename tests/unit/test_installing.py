import json
from pathlib import Path

import pytest

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.project.locations import Project
from interlinked_harness.install import enabling
from interlinked_harness.install.older_hooks import is_only_older_hook, runs_older_hook

OLDER = "node '/opt/interlinked cli/dist/hook-entry.js' --runner 'claude-code' --event 'PreToolUse'"
PI = ".pi/extensions/interlinked.js"


def everything_in(box):
    ours = (".git", ".local", ".interlinked")
    paths = (path for path in box.home.rglob("*") if set(ours).isdisjoint(path.parts))
    return {path: path.is_file() and path.read_bytes() for path in paths}


def enable(box, *clients, for_user=False):
    return enabling.enable(None if for_user else Project(box.project), clients or PROVIDERS, None, dry_run=False)


def uninstall(box, *clients, for_user=False):
    return enabling.remove_hooks(None if for_user else Project(box.project), clients, dry_run=False)


@pytest.mark.parametrize("for_user", [False, True])
@pytest.mark.parametrize("has_own", [False, True])
def test_all_seven_go_in_once_and_come_out_without_a_trace(awkward, for_user, has_own):
    own = {
        ".gemini/settings.json": '\ufeff{\r\n\t// https://a, b\r\n\t"ui": {"a": "//"} /* c */\r\n}\r\n',
        ".cursor/hooks.json": '{"version": 1, "hooks": {"stop": [\n  {"command": "./mine"} // mine, really\n]}}',
    }
    folder = "../" if for_user else ""
    if has_own:
        awkward.write({folder + name: text for name, text in own.items()})
    before = everything_in(awkward)
    assert len(enable(awkward, for_user=for_user).changed) == 7
    assert enable(awkward, for_user=for_user).changed == []
    assert has_own or awkward.git("status", "--porcelain") == ""
    assert (awkward.project / ".interlinked").exists() != for_user
    assert len(uninstall(awkward, "pi", for_user=for_user).changed) == 1
    assert len(uninstall(awkward, for_user=for_user).changed) == 6
    assert everything_in(awkward) == before


def test_a_users_file_is_found_again_without_the_variable_that_moved_it(awkward, monkeypatch):
    monkeypatch.setenv("COPILOT_HOME", str(awkward.home / "elsewhere"))
    (file,) = enable(awkward, "copilot", for_user=True).changed
    monkeypatch.delenv("COPILOT_HOME")
    assert (Path(file).parents[1].name, uninstall(awkward, for_user=True).changed) == ("elsewhere", [file])


def test_a_foreign_file_and_a_changed_bridge_are_kept_and_reported(awkward):
    file = awkward.project / PI
    awkward.write({PI: "export default () => {};\n"})
    report = enable(awkward, "pi", "opencode")
    assert (report.not_hooked, file.read_text()) == (["pi"], "export default () => {};\n")
    assert any("is not our file" in step for step in report.todo)
    file.unlink()
    enable(awkward, "pi")
    written = file.read_text()
    awkward.write({PI: written + "// mine\n"})
    for report in (enable(awkward, "pi"), uninstall(awkward, "pi")):
        assert any("has been changed, so it is kept" in step for step in report.todo)
    assert file.read_text().endswith("// mine\n")
    awkward.write({PI: "\ufeff" + written.replace("\n", "\r\n")})
    assert uninstall(awkward, "pi").changed == [PI]


def test_the_typescript_clis_hooks_are_replaced_and_the_persons_stay(awkward):
    mine = {"type": "command", "command": "echo hook-entry.js --runner"}
    grouped = {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": OLDER}, mine]}]}}
    older = {
        ".claude/settings.json": json.dumps(grouped),
        ".codex/hooks.json": json.dumps(grouped),
        ".github/hooks/hooks.json": json.dumps({"version": 1, "hooks": {"preToolUse": [{"bash": OLDER}]}}),
        ".cursor/hooks.json": json.dumps({"version": 1, "hooks": {"beforeShellExecution": [{"command": OLDER}]}}),
        ".opencode/plugins/interlinked.ts": "// interlinked-provider-bridge:v1\nexport {};\n",
        PI: "// interlinked-provider-bridge:v1\nexport {};\n",
    }
    awkward.write(older)
    assert sorted(enable(awkward).replaced) == sorted(older)
    left = b"".join(filter(None, everything_in(awkward).values())).decode()
    assert ("dist/hook-entry.js" in left, "provider-bridge" in left, left.count(mine["command"])) == (False, False, 2)


@pytest.mark.parametrize(
    ("command", "runs_it", "is_only_it"),
    [
        (OLDER, True, True),
        (f"if test -f /opt/dist/hook-entry.js; then {OLDER}; else echo gone >&2; exit 2; fi", True, True),
        ("A=1 interlinked-hook --runner codex --event Stop", True, True),
        ('S=".interlinked/hooks/interlinked-activity.mjs"; D="$PWD"; test -f "$D/$S" && node "$D/$S"', True, True),
        (f"./my-check && {OLDER}", True, False),
        ("node tools/hook-entry.js", False, False),
        ("echo interlinked-hook # node interlinked-activity.mjs", False, False),
    ],
)
def test_an_older_hook_is_known_by_what_it_runs(command, runs_it, is_only_it):
    assert (runs_older_hook(command), is_only_older_hook(command)) == (runs_it, is_only_it)
