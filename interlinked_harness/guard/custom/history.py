"""Records an agent's calls and searches them, for custom rules that depend on what came earlier."""

from interlinked_harness.core.config.js_regex import compiled
from interlinked_harness.core.config.policy import Earlier, Verification
from interlinked_harness.core.events import RunShell
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard import earlier_calls
from interlinked_harness.guard.earlier_calls import EarlierCall
from interlinked_harness.guard.matching import glob_covers, search
from interlinked_harness.guard.verifiers import verified_by

_LONGEST_COMMAND = 2_000
_MOST_READS = 32
_QUICK_TO_SEARCH = 100


def as_earlier_call(situation: Situation) -> EarlierCall | None:
    call, effects = situation.event.call, situation.effects
    if call is None:
        return None
    kinds = {kind for command in effects.commands for kind in verified_by(command)}
    if any(word in call.name.lower() for word in ("browser", "playwright", "chrome")):
        kinds.add(Verification.BROWSER)
    return EarlierCall(
        tool=call.common_name,
        command=excerpt(call.intent.command, _LONGEST_COMMAND) if isinstance(call.intent, RunShell) else "",
        reads=tuple(situation.real(read.path) for read in effects.reads[:_MOST_READS]),
        verifications=tuple(sorted(kinds)),
    )


def has_happened(earlier: Earlier, situation: Situation) -> bool:
    if (earlier.within_last_n or _QUICK_TO_SEARCH) >= _QUICK_TO_SEARCH:
        situation.pace.will_wait()
    steps = situation.read(earlier_calls.latest, situation.agent, earlier.within_last_n)
    return any(_fits(step, earlier, situation) for step in steps)


def _fits(step: EarlierCall, earlier: Earlier, situation: Situation) -> bool:
    situation.pace.spend()
    pattern, glob = earlier.bash_match, earlier.file_read
    return (
        step.tool.lower().startswith((earlier.tool or "").lower().removesuffix("*"))
        and earlier.verification_kind in (None, *step.verifications)
        and (not pattern or bool(step.command and search(compiled(pattern, "i"), step.command, situation.pace)))
        and (not glob or any(glob_covers(glob, path, situation) for path in step.reads))
    )
