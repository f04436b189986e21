"""What the rules on administration tools share."""

from collections.abc import Callable, Iterable

from interlinked_harness.core.effects import UNKNOWN
from interlinked_harness.guard.deletion import is_scratch
from interlinked_harness.guard.programs.tools import Test, Tool
from interlinked_harness.guard.rule import Call, Trigger
from interlinked_harness.shell.scope import absolute

SYSTEMCTL_OPTIONS = "-t -p -H -M -s -n -o --type --property --host --machine --signal --state --root --when"
_SCRIPT_RUNNERS = (("yarn",), ("pnpm",), ("bun",))


def tool(names: str, test: Test | None = None, valued: str = "", inert: str = "") -> Trigger:
    """Make a trigger for these administration programs. `inert` lists the options with which they change nothing.

    To these programs, `-h` does not mean help. `yarn reboot` does not match, because it names a script of the project.
    """

    def acts(call: Call) -> object:
        return call.command.wrappers[-1:] not in _SCRIPT_RUNNERS and (test is None or test(call))

    return Tool(names, valued, dry_run_options=inert, helps="--help --version").running(test=acts)


def verb(*phrases: str) -> Callable[[Call], bool]:
    """Make a test of whether the operands start with one of these phrases, in upper or lower case."""
    wanted = [phrase.lower().split() for phrase in phrases]

    def test(call: Call) -> bool:
        words = [word.lower() for word in call.options.operands[:4]]
        return any(words[: len(phrase)] == phrase for phrase in wanted)

    return test


def has_operands(call: Call) -> bool:
    return bool(call.options.operands)


def names_device(call: Call) -> bool:
    """Tell whether an operand is a device, or could be. Disk tools work on image files too, which is harmless."""
    paths = (absolute(name, call.command.cwd) for name in call.options.operands)
    return any(path.startswith(("/dev/", UNKNOWN)) and not path.startswith("/dev/shm/") for path in paths)


def beyond_scratch(call: Call, names: Iterable[str]) -> bool:
    """Tell whether any of these paths lies outside the temp and scratch folders."""
    return any(not is_scratch(absolute(name, call.command.cwd), call.situation) for name in names)
