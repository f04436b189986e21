"""Erasing things on a Mac with its own tools: Finder, simulators, permissions, preferences and backups."""

import re

from interlinked_harness.core.answers import Action
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.guard.programs.administration import tool, verb
from interlinked_harness.guard.programs.tools import having, using
from interlinked_harness.guard.rule import Call, Rule

_TEXT_OR_COMMENT = lazy_regex(r'"(?:[^"\\]++|\\.)*+"?|--[^\n]*+')
_ERASES = lazy_regex(
    r"\bempty (?:the )?trash\b|\bdelete\b|\bto (?:the )?trash\b|\berase\b|\.(?:delete|empty)\(|\bremoveItemAt", re.I
)
_TURNS_OFF = lazy_regex(r"\b(?:shut down|restart|log out)\b", re.I)
_SCRATCH_FILE = lazy_regex(r'POSIX file "/(?:private/)?tmp/', re.I)


def _script(call: Call) -> str:
    files = [name for name in call.options.operands[:1] if not call.command.remote and not call.options.has("-e")]
    written = (call.situation.text_of(name, call.command.cwd) or "" for name in files)
    script = "\n".join((*call.options.values("-e"), *call.command.stdin, *written))
    call.situation.pace.spend(len(script) // 16)
    return script


def _script_erases(call: Call) -> bool:
    script = _script(call)
    words = _TEXT_OR_COMMENT.sub('""', script)
    is_scratch = len(_ERASES.findall(words)) == 1 and _SCRATCH_FILE.search(script)
    return bool((_ERASES.search(words) and not is_scratch) or _TURNS_OFF.search(words))


def _erases_every_simulator(call: Call) -> bool:
    return verb("erase", "delete", "runtime delete")(call) and "all" in call.options.operands


def _resets_many_permissions(call: Call) -> bool:
    """Tell whether `tccutil reset` affects every app. With a bundle id it resets only that app."""
    return verb("reset")(call) and len(call.options.operands) == 2


def _deletes_a_whole_domain(call: Call) -> bool:
    words = [arg for arg in call.command.args if arg not in ("-currentHost", "-app")]
    return words[:1] == ["delete"] and len(words) <= 2


CATEGORY = "system-operations"
RULES = (
    Rule(
        id="builtin-applescript-erase",
        action=Action.ASK,
        severity="high",
        when=(tool("osascript", _script_erases, "-e -l -s"), tool("trash", having("-e", "-s")), tool("trash-empty")),
        reason="This makes an app delete the person's files or records, empties the trash, or logs the person out.",
        instead="Show the person what you mean, as with `open -R notes.txt`, and let them do it.",
        matches=(
            """osascript -e 'tell application "Finder" to delete folder "Documents" of home'""",
            """osascript -e 'tell app "Finder"' -e 'empty the trash' -e 'end tell'""",
            """osascript -e 'tell application "Notes" to delete every note'""",
            """osascript -l JavaScript -e 'Application("Finder").empty()'""",
        ),
        ignores=(
            """osascript -e 'display notification "Ready to delete and restart"'""",
            """osascript -e 'tell application "Finder" to count items of trash'""",
            """osascript -e 'tell application "Finder" to delete POSIX file "/tmp/out.png"'""",
        ),
    ),
    Rule(
        id="builtin-mac-reset",
        action=Action.ASK,
        severity="high",
        when=(
            tool("simctl", _erases_every_simulator, "--set"),
            tool("tccutil", _resets_many_permissions),
            tool("defaults", _deletes_a_whole_domain),
            tool("tmutil", verb("disable", "removedestination", "thinlocalsnapshots", "deleteinprogress")),
            tool("sfltool", verb("resetbtm")),
            tool("nvram", having("-c")),
            *using("profiles remove -all", "brew uninstall|remove|rm --zap", "brew bundle cleanup --force|-f"),
        ),
        reason="This erases the person's settings, permissions, simulators or backups, far beyond this project.",
        instead="Name one app or key: `tccutil reset Camera com.acme.shop` or `defaults delete com.acme.shop Tab`.",
        matches=(
            "xcrun simctl delete all",
            "tccutil reset Accessibility",
            "defaults delete com.apple.dock",
            "defaults delete -g",
            "sudo tmutil disable",
            "brew uninstall --zap --cask firefox",
        ),
        ignores=(
            "xcrun simctl delete unavailable",
            "xcrun simctl shutdown all",
            "xcrun simctl erase 'iPhone 15'",
            "defaults delete -g AppleLocale",
            "tmutil listbackups",
        ),
    ),
)
