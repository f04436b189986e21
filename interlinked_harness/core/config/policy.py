"""The config schema for users' additions to the guard: custom rules, protected files, reminders and taint."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from interlinked_harness.core.choice import Choice
from interlinked_harness.core.config.globs import compiled_glob
from interlinked_harness.core.config.js_regex import compiled
from interlinked_harness.core.config.sensitivity import Level
from interlinked_harness.core.lazy_regex import lazy_regex

Text = Annotated[str, Meta(min_length=1)]
Count = Annotated[int, Meta(ge=1)]

_DURATION = lazy_regex(r" *(\d{1,6}) *([smhdw]) *", re.I)
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def seconds_in(span: str) -> int | None:
    """Convert a duration such as `30m` to seconds. Returns None if it is not a valid duration."""
    match = _DURATION.fullmatch(span)
    return int(match[1]) * _SECONDS[match[2].lower()] if match else None


class CustomAction(Choice):
    WARN = "warn"
    SOFT_BLOCK = "soft_block"
    ASK = "ask"
    BLOCK = "block"
    REWRITE = "rewrite"


class Moment(Choice):
    BEFORE = "PreToolUse"
    AFTER = "PostToolUse"
    BOTH = "both"


class RuleSeverity(Choice):
    CRITICAL = "critical"
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"


class Reach(Choice):
    PURE_READ = "pure_read"
    LOCAL_WRITE = "local_write"
    EXTERNAL_ACTION = "external_action"


class Role(Choice):
    LEAD = "lead"
    WORKER = "worker"
    SUBAGENT = "subagent"
    UNKNOWN = "unknown"


class Verification(Choice):
    TYPECHECK = "typecheck"
    TEST = "test"
    LINT = "lint"
    BUILD = "build"
    DEV_SERVER = "dev_server"
    BROWSER = "browser"


class Operation(Choice):
    READ = "Read"
    WRITE = "Write"
    EDIT = "Edit"
    DELETE = "Delete"

    @classmethod
    def _missing_(cls, value: object) -> "Operation | None":
        tools = {"multiedit": cls.EDIT, "notebookedit": cls.WRITE}
        return super()._missing_(value) or tools.get(str(value).lower())


class Pattern(Struct, frozen=True):
    field: str
    regex: str
    flags: str = "i"
    negate: bool = False
    executed_only: bool = False
    strip_wrappers: bool = False
    nonempty_file_group: str | None = None

    def __post_init__(self) -> None:
        if self.nonempty_file_group not in (None, *compiled(self.regex, self.flags).groupindex):
            raise ValueError(f"the regex has no group named {self.nonempty_file_group}")


class Rewrite(Struct, frozen=True):
    field: Text
    match: Text
    replace: str

    def __post_init__(self) -> None:
        compiled(self.match)


class Earlier(Struct, frozen=True):
    """A condition on the agent's earlier calls. It is true if one of them matches every key that is set."""

    tool: str | None = None
    bash_match: str | None = None
    file_read: str | None = None
    verification_kind: Verification | None = None
    within_last_n: Count | None = None

    def __post_init__(self) -> None:
        compiled(self.bash_match or "", "i")
        compiled_glob(self.file_read or "")


class AfterCommand(Struct, frozen=True):
    pattern: str
    window_steps: Count = 10

    def __post_init__(self) -> None:
        compiled(self.pattern, "i")


class ActiveWhen(Struct, frozen=True):
    agent_source: str | tuple[str, ...] | None = None
    file_scope: str | None = None
    after_command: AfterCommand | None = None
    skill: Any = None
    overlay: Any = None
    phase: Any = None
    predicate: Any = None

    def __post_init__(self) -> None:
        compiled(self.file_scope or "", "i")

    @property
    def unsupported(self) -> list[str]:
        return [name for name in ("skill", "overlay", "phase", "predicate") if getattr(self, name)]


class CustomRule(Struct, frozen=True):
    id: Text
    tool_match: tuple[Text, ...]
    action: CustomAction
    reason: str
    enabled: bool = True
    trigger: Moment = Moment.BEFORE
    severity: RuleSeverity = RuleSeverity.MEDIUM
    patterns: tuple[Pattern, ...] = ()
    suggestion: str = ""
    category: str = "custom"
    rewrite: Rewrite | None = None
    keywords: tuple[str, ...] = ()
    file_extensions: tuple[str, ...] = ()
    tool_externality: tuple[Reach, ...] = ()
    applies_to_roles: tuple[Role, ...] = ()
    expires_at: str | None = None
    expires_after: str | None = None
    requires_prior: Earlier | None = None
    forbids_after: Earlier | None = None
    active_when: ActiveWhen | None = None

    def __post_init__(self) -> None:
        if self.action is CustomAction.REWRITE and self.rewrite is None:
            raise ValueError("a rule whose action is `rewrite` needs the key `rewrite`")
        self.end(first_loaded=0)

    def end(self, first_loaded: float) -> float:
        """Return when the rule expires, or infinity if it never does. Raises ValueError if that is malformed."""
        ends = [float("inf")]
        if self.expires_at:
            moment = datetime.fromisoformat(self.expires_at)
            ends.append(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
        if self.expires_after:
            if (seconds := seconds_in(self.expires_after)) is None:
                raise ValueError("expires_after must be a duration such as 12h, 30d or 1w")
            ends.append(first_loaded + seconds)
        return min(ends)

    @property
    def looks_back(self) -> bool:
        return bool(self.requires_prior or self.forbids_after or (self.active_when and self.active_when.after_command))


class _Globbed(Struct, frozen=True):
    glob: Text

    def __post_init__(self) -> None:
        compiled_glob(self.glob)


class ProtectedFile(_Globbed, frozen=True):
    operations: tuple[Operation, ...] = (Operation.WRITE, Operation.EDIT, Operation.DELETE)
    check: Literal["secrets"] | None = None
    reason: str = ""


class FileReminder(_Globbed, frozen=True):
    message: Text
    operations: tuple[Operation, ...] = ()
    once_per_session: bool = True
    id: str = ""


class ProjectSpecific(Struct, frozen=True):
    protected_paths: tuple[Text, ...] = ()
    protected_reason: str = ""

    def __post_init__(self) -> None:
        for path in self.protected_paths:
            compiled_glob(path)


class Sensitivity(_Globbed, frozen=True):
    level: Level


class TaintSettings(Struct, frozen=True):
    enabled: bool = True
    network_block_at: Level = Level.CONFIDENTIAL
    step_limits: dict[Level, Count | None] = {}
    file_sensitivity: tuple[Sensitivity, ...] = ()
