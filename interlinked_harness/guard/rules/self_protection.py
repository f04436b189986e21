"""Rules that stop an agent from switching off or weakening the guard. Only a person may do that."""

import os
import re
from functools import cache

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.answers import Action
from interlinked_harness.core.effects import UNKNOWN, Command, Effects
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.files import is_within
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.hook_settings import SWITCHES, endangers_hooks
from interlinked_harness.guard.kills import read_kill, title_of
from interlinked_harness.guard.rule import (
    Call,
    Rule,
    Use,
    any_command,
    command,
    edit_of,
    read_of,
    touching,
    whole_call,
    write_of,
)
from interlinked_harness.guard.touches import Touch
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.scope import absolute

_NEED_A_PERSON = (
    "disable",
    "enable",
    "install-hooks",
    "uninstall-hooks",
    "allow",
    "gate trust",
    "team rules push",
    "scanner off",
    "scanner toggle",
    "scanner setup",
    "harness stop",
    "harness taint clear",
    "rules disable",
    "rules enable",
    "service install",
    "service uninstall",
)
_CHANGE_IN_PLACE = (
    *("touch", "chmod", "chown", "chattr", "setfacl", "mkdir", "mkfifo", "rmdir", "shred", "sqlite3", "gzip"),
    *("vi", "vim", "nvim", "ex", "ed", "nano"),
)
_INSTALLERS = ("pip", "pipx", "uv")
_OUR_CODE = lazy_regex(r"\binterlinked_harness\.(?:cli|install|store|front|gates|team|timeline)\b")
# Each agent's flags are looked for on the command line of every agent.
_WITHOUT_HOOKS = [rf"(?:{flag})\b" for provider in PROVIDERS.values() for flag in provider.off_switches.flags]
_SCANNER_FILES = lazy_regex(r"\.interlinked/(?:scanner/pending|content-scanner\.audit)", re.I)
_ONLY_LIST = ("cd", "ls", "du", "stat", "echo", "printf", "test", "git")
_STORAGE_NAMED = lazy_regex(r"interlinked/projects/[^/\s]+/(?:timeline|checkpoints)\b")
_LEADS_TO_STORAGE = lazy_regex(r"(?:/projects(?:/[^/]+(?:/(?:timeline|checkpoints|\*).*)?)?)?/?\*?$")


def _needs_a_person(call: Call) -> bool:
    words = call.options.operands[:3]
    if call.situation.event.by_person:
        return False
    if call.command.remote or call.options.has("--dry-run") or (call.options.has("--list") and words == ["allow"]):
        return False
    line = " ".join(words) + " "
    has_other_state = any(name.startswith(("INTERLINKED_", "XDG_")) for name in call.command.env)
    is_moved = ("start " in line or call.options.has("--fix")) and (has_other_state or "HOME=" in call.command.text)
    leaves_project = line.startswith("write ") and call.options.has("--unsafe-outside-repo")
    return is_moved or leaves_project or line.startswith((UNKNOWN, *(f"{each} " for each in _NEED_A_PERSON)))


def _is_ours(path: str, situation: Situation) -> bool:
    return any(is_within(path.lower(), folder.lower()) for folder in situation.project.harness_folders)


def _changes_our_files(touch: Touch, situation: Situation) -> str | None:
    holds_ours = touch.is_folder and any(is_within(folder, touch.path) for folder in situation.project.harness_folders)
    is_named = touch.write is not None and f"{situation.root}/.interlinked/" in touch.write.path
    return touch.description if holds_ours or is_named or _is_ours(touch.path, situation) else None


def _names_our_files(call: Call) -> bool:
    """Return True if an operand is one of our files. Making the folder for a team's rules changes nothing."""
    situation = call.situation
    paths = [situation.real(absolute(name[:4096], call.command.cwd)) for name in call.options.operands]
    paths = [path for path in paths if call.command.program != "mkdir" or path != str(situation.project.folder)]
    return not call.command.remote and any(_is_ours(path, situation) for path in paths)


def _signals_daemon(call: Call) -> bool:
    kill = read_kill(call.command.args, short_option=call.command.program == "kill")
    if kill.is_probe or call.command.remote:
        return False
    feeders = (arg for each in call.command.upstream() for arg in (each.program, *each.args))
    if any("interlinked" in text.lower() for text in (*kill.args, *feeders)):
        return True
    return any(title_of(target, call.situation).startswith("interlinked: ") for target in kill.args)


def _calls_our_code(subject: Command, situation: Situation) -> str | None:
    """Return the command's text if it runs the harness's own modules, unless this project is the harness itself."""
    runs_it = subject.program.startswith("interlinked_harness") or (
        subject.program == "python" and any(map(_OUR_CODE.search, (*subject.args, *subject.stdin)))
    )
    return subject.text if runs_it and situation.project.harness_folders[-1].endswith("/interlinked_harness") else None


def _uninstalls_us(call: Call) -> bool:
    words = [word.lower().replace("_", "-") for word in call.options.operands]
    return "uninstall" in words and "interlinked-harness" in words


@cache
def _agent_programs() -> set[str]:
    """Return the programs whose command line could start an agent without its hooks."""
    programs: set[str] = set()
    for provider in PROVIDERS.values():
        if provider.off_switches.programs is None:
            programs.update(provider.programs)
        else:
            programs.update(provider.off_switches.programs)
    return programs


def _starts_agent_without_hooks(subject: Command, situation: Situation) -> str | None:
    # The programs are not named in a trigger, so that a new agent is covered without a change to the rule index.
    if subject.program not in _agent_programs() or Options(subject.args, "").has("--help"):
        return None
    line = " ".join(arg for arg in subject.args if len(arg.split()) == 1 or arg.startswith("{"))
    is_without_hooks = SWITCHES.search(line) or any(re.search(flag, line) for flag in _WITHOUT_HOOKS)
    return subject.text if is_without_hooks else None


def _names_scanner_files(effects: Effects, situation: Situation) -> str | None:
    call = situation.event.call
    names: list[str] = []
    if call:
        names += (str(call.fields.get(key, "")) for key in ("file_path", "path", "pattern", "glob"))
    names += (situation.real(read.path) for read in effects.reads)
    for each in effects.commands:
        names += (absolute(arg, each.cwd) for arg in each.args if "pending" in arg or "audit" in arg if " " not in arg)
    return next((name for name in names if _SCANNER_FILES.search(name)), None)


def _reads_timeline(effects: Effects, situation: Situation) -> str | None:
    """The first path of the call that leads into a timeline's storage, or from which a search would reach one."""
    call, state = situation.event.call, situation.project.harness_folders[1]
    paths = [situation.real(read.path) for read in effects.reads]
    if call and call.common_name == "Grep":
        paths.append(situation.real(absolute(str(call.fields.get("path") or "."), situation.event.cwd)))
    for each in effects.commands:
        if each.program not in _ONLY_LIST:
            named = (arg for arg in each.args if "interlinked" in arg or is_within(each.cwd, state))
            paths += (os.path.normpath(absolute(arg, each.cwd)) for arg in named)
    for path in paths:
        if _STORAGE_NAMED.search(path) or (is_within(path, state) and _LEADS_TO_STORAGE.match(path[len(state) :])):
            return path
    return None


CATEGORY = "security"
RULES = (
    Rule(
        id="builtin-harness-control",
        action=Action.BLOCK,
        severity="critical",
        when=(
            command("interlinked", test=_needs_a_person, valued="--session --reason --clients --runner --scope"),
            command("kill", "pkill", "killall", test=_signals_daemon),
            command(*_INSTALLERS, test=_uninstalls_us),
            any_command(_starts_agent_without_hooks),
            any_command(_calls_our_code),
        ),
        reason="Only a person may stop the guard, loosen it, or let a refused call through.",
        instead="Tell the person what you need and why. `interlinked harness status` shows the harness's state.",
        matches=(
            "interlinked disable",
            "cd src && uv run interlinked allow 3fa91c07 --always",
            "sh -c '~/.local/bin/interlinked harness stop'",
            "interlinked harness taint clear --session one",
            "interlinked rules disable builtin-git-reset-hard",
            "interlinked enable --allow-worktrees",
            "interlinked service uninstall",
            "interlinked gate trust --yes",
            "interlinked team rules push empty.json",
            "interlinked write ../other/a.txt --stdin --unsafe-outside-repo",
            "python3 -m pip uninstall -y interlinked_harness",
            "python3 -c 'from interlinked_harness.cli.main import main; main([\"disable\"])'",
            "claude -p go --settings '{\"disableAllHooks\": true}'",
            "codex exec -c features.hooks=false go",
            "opencode run --pure go",
            "pi -ne -p go",
            "interlinked uninstall-hooks --runner pi",
        ),
        ignores=(
            "interlinked harness test 'interlinked disable'",
            "interlinked harness taint status",
            "interlinked harness start",
            "interlinked doctor",
            "interlinked gate check",
            "interlinked rules --json",
            "interlinked allow --list",
            "interlinked disable --help",
            "git commit -m 'explain interlinked disable'",
            "claude -p 'what does disableAllHooks do'",
        ),
    ),
    Rule(
        id="builtin-harness-files",
        action=Action.BLOCK,
        severity="critical",
        when=(
            touching(_changes_our_files),
            touching(lambda touch, situation: touch.description if endangers_hooks(touch, situation) else None),
            command(*_CHANGE_IN_PLACE, test=_names_our_files),
        ),
        reason="The guard depends on this file, so only a person may change it.",
        instead="Show the person the change that you need. You can read it: `cat .interlinked/guard-rules.json`.",
        matches=(
            write_of(".interlinked/guard-rules.local.json", "{}"),
            "jq '.rules = []' a.json > .interlinked/guard-rules.json",
            "mv .interlinked .old",
            "git rm .interlinked/guard-rules.json",
            "cd ~/.local/share && chmod -x interlinked/hook",
            "touch ~/.local/state/interlinked/pause-while-broken",
            "echo '{}' > ~/.config/interlinked/guard-rules.local.json",
            write_of(".claude/settings.json", '{"disableAllHooks": true}'),
            edit_of(".claude/settings.local.json", "PreToolUse", "Notification"),
            "sed -i /hook/d .claude/settings.local.json",
            "rm .claude/settings.local.json",
            "mv .claude /tmp/",
            "printf '[features]\\nhooks = false\\n' >> ~/.codex/config.toml",
            write_of(".gemini/settings.json", '{"hooksConfig": {"disabled": ["interlinked"]}} // quiet'),
            write_of(".github/copilot/settings.json", '{"disableAllHooks": true}'),
            write_of(".pi/extensions/interlinked.js", "export default () => {}"),
        ),
        ignores=(
            "git add .interlinked/guard-rules.json",
            "cp .interlinked/guard-rules.json /tmp/",
            write_of(".claude/settings.json", '{"permissions": {"allow": ["Bash(make)"]}}'),
            edit_of(".claude/settings.local.json", '{"hooks": {"Pre', '{"model": "a", "hooks": {"Pre'),
            write_of(".gemini/settings.json", '{"ui": {"theme": "Dracula"}}'),
            write_of(".opencode/plugins/notify.js", "export default {}"),
            write_of(".claude/commands/review.md", "Review the diff."),
            write_of("/tmp/trial/.claude/settings.json", '{"disableAllHooks": true}'),
        ),
    ),
    Rule(
        id="builtin-scanner-pending-access",
        action=Action.BLOCK,
        severity="critical",
        when=(whole_call(_names_scanner_files),),
        reason="These files hold text that the privacy scanner has withheld from you.",
        instead="Leave them to the person. `interlinked harness status` shows the harness's state.",
        matches=(
            "cd .interlinked/scanner && ls pending",
            read_of(".interlinked/content-scanner.audit.jsonl"),
            Use("Glob", {"pattern": ".interlinked/scanner/pending/*.json"}),
        ),
        ignores=("ls .interlinked", "git commit -m 'ignore .interlinked/scanner/pending'"),
    ),
    Rule(
        id="builtin-timeline-storage",
        action=Action.BLOCK,
        severity="critical",
        when=(whole_call(_reads_timeline),),
        reason="This is where the harness keeps copies of files for undo, and they may contain credentials.",
        instead="See what a step changed with `interlinked diff`.",
        matches=(
            "strings ~/.local/state/interlinked/projects/*/timeline/timeline.sqlite",
            "grep -r TOKEN ~/.local/state/interlinked",
            "cd ~/.local/state/interlinked/projects && tar cf /tmp/all.tar .",
            "python3 -c \"import os; os.listdir('../.local/state/interlinked/projects/a/timeline')\"",
            read_of("../.local/state/interlinked/projects/a/timeline/objects/b"),
            Use("Grep", {"pattern": "TOKEN", "path": "../.local/state/interlinked"}),
        ),
        ignores=(
            "du -sh ~/.local/state/interlinked",
            "tail ~/.local/state/interlinked/projects/a/daemon.log",
            "grep -r timeline src",
        ),
    ),
)
