"""Erasing Windows' own settings and backups, as an agent under WSL can."""

from interlinked_harness.core.answers import Action
from interlinked_harness.guard.rule import Call, Rule, Trigger, command


def _given(program: str, *words: str) -> Trigger:
    """A trigger for a program with any of these arguments. Windows ignores their case."""
    return command(program, test=lambda call: any(arg.lower() in words for arg in call.command.args))


def _deletes_a_key(call: Call) -> bool:
    """Tell whether `reg` deletes a whole key. With `/v` it deletes only one value."""
    words = [arg.lower() for arg in call.command.args]
    return words[:1] == ["delete"] and "/v" not in words


CATEGORY = "system-operations"
RULES = (
    Rule(
        id="builtin-windows-erase",
        action=Action.ASK,
        severity="high",
        when=(
            command("reg", test=_deletes_a_key),
            _given("vssadmin", "delete", "resize"),
            _given("wbadmin", "delete"),
            _given("wmic", "delete"),
            _given("bcdedit", "/delete", "/deletevalue", "/set"),
            _given("sc", "delete"),
            _given("wevtutil", "cl", "clear-log"),
            _given("diskpart", "/s"),
            command("diskpart", test=lambda call: call.command.stdin),
        ),
        reason="This erases or changes Windows' registry, backups, logs, disks or services, far beyond this project.",
        instead="Look at it first, as with `reg.exe query HKCU/Software/Shop`, and leave the change to the person.",
        matches=(
            r"reg.exe delete 'HKCU\Software\Shop' /f",
            "vssadmin Delete Shadows /For=C:",
            "cmd.exe /c wmic shadowcopy delete",
            "printf 'select disk 1\\nclean\\n' | diskpart.exe",
        ),
        ignores=(r"reg.exe delete 'HKCU\Environment' /v SHOP_PORT", "vssadmin list shadows", "sc.exe query shop"),
    ),
)
