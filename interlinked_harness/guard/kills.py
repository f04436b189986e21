"""Works out which signal `kill` and `pkill` would send, and to whom."""

import re
import signal
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.effects import Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.rule import Call

_SIGNAL_OPTION = lazy_regex(r"-(\d+|[A-Za-z]{2,}[\d+-]*)")
_POLITE = ("TERM", "INT", "HUP", "CONT", "WINCH")
_SESSION_VARIABLES = [name for provider in PROVIDERS.values() for name in provider.variables.session]
_NAMES = {str(member.value): member.name.removeprefix("SIG") for member in signal.Signals}


class Kill(Struct, frozen=True):
    signal: str
    args: list[Word]  # without the signal

    @property
    def is_probe(self) -> bool:
        return self.signal == "0"

    @property
    def is_harsh(self) -> bool:
        """Whether the signal gives the process no chance to clean up."""
        return not self.is_probe and self.signal not in _POLITE


def read_kill(args: Sequence[Word], *, short_option: bool) -> Kill:
    """Split a command's arguments into the signal and the rest.

    `short_option` says whether `-s` names the signal, as it does for `kill`. For `pkill` it names a session.
    """
    named: str | None = None
    rest: list[Word] = []
    remaining = iter(args)
    for arg in remaining:
        if arg == "--":
            rest += remaining
        elif arg == "--signal" or (short_option and arg in ("-s", "-n")):
            named = next(remaining, "")
        elif arg.startswith("--signal="):
            named = arg.partition("=")[2]
        elif named is None and _SIGNAL_OPTION.fullmatch(arg) and (short_option or _is_signal(arg[1:])):
            named = arg[1:]
        else:
            rest.append(arg)
    name = (named or "TERM").upper().removeprefix("SIG")
    return Kill(_NAMES.get(name, name), rest)


def _is_signal(name: str) -> bool:
    return name.isdecimal() or name.upper().removeprefix("SIG") in _NAMES.values()


def strangers(call: Call) -> list[Word]:
    """List the targets of a `kill` that this agent did not start."""
    kill = read_kill(call.command.args, short_option=True)
    if kill.is_probe or kill.args[:1] in (["-l"], ["-L"], ["--list"]):
        return []
    return [target for target in kill.args if not _is_own(target, call)]


def _is_own(target: Word, call: Call) -> bool:
    if target.removeprefix("-").startswith("%") or [source.program for source in target.sources] == ["jobs"]:
        return True
    if target == "0" and "trap" in call.command.wrappers:  # how a script takes its children with it
        return True
    session = call.situation.agent.session
    if call.command.remote or not session:
        return False
    environment = _about_process(target, "environ", call.situation) or {}
    return any(environment.get(name) == session for name in _SESSION_VARIABLES)


def title_of(target: Word, situation: Situation) -> str:
    """Return the target's command line, which is empty unless it is the pid of a process that we can see."""
    return " ".join(_about_process(target, "cmdline", situation) or ())


def _about_process(pid: str, detail: str, situation: Situation) -> Any:
    if not re.fullmatch(r"[0-9]{1,8}", pid):
        return None
    situation.pace.will_wait()
    import psutil  # only a kill of a literal pid needs it

    try:
        return psutil.Process(int(pid)).as_dict([detail])[detail]
    except (psutil.Error, OSError):
        return None
