"""What the guard notes about a call, for its own later steps and for the features that build on it."""

from msgspec import Struct

from interlinked_harness.guard.approvals import Refusal
from interlinked_harness.guard.earlier_calls import EarlierCall
from interlinked_harness.guard.taints import Taint

STOPPED = "stopped"  # a stored fact, whose time says when the agent's last turn ended


class GuardNotes(Struct):
    was_stopped: bool = False  # a rule stops the call, though a person may be asked or may have let it through
    is_excepted: bool = False  # a rule that would have stopped the call lets it pass this time
    refusal: Refusal | None = None
    spends: str = ""  # the code of the one-time approval that this call must use up in order to pass
    taints: list[Taint] = []
    earlier_call: EarlierCall | None = None
