"""The keys of a rules file, with their types, limits and defaults."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from interlinked_harness.model.decisions import Action
from interlinked_harness.model.findings import Severity

_Count = Annotated[int, Meta(ge=1)]
_Text = Annotated[str, Meta(min_length=1)]


class CheckSettings(Struct, frozen=True):
    """An unset key leaves the check's own default in force."""

    enabled: bool = True
    file_types: tuple[str, ...] | None = None
    timeout_ms: Annotated[float, Meta(gt=0, le=3_600_000)] | None = None
    severity: Severity | None = None
    description: str = ""
    command: _Text | None = None


class StructuralSettings(Struct, frozen=True):
    enabled: bool = True
    import_resolution: bool = True


class PoolSettings(Struct, frozen=True):
    size: Annotated[int, Meta(ge=1, le=64)] | None = None
    queue_limit: _Count | None = None
    max_rss_mb: _Count | None = None
    idle_timeout_ms: _Count | None = None


class CurlMcpSettings(Struct, frozen=True):
    enabled: bool = True
    localhost_ports: tuple[int, ...] = (8787, 3000, 4321, 5173, 8080)
    escalate_after: _Count = 5
    message: str = ""


class Settings(Struct, frozen=True):
    version: int = 1
    disabled_rules: tuple[str, ...] = ()
    extra_exceptions: dict[str, tuple[_Text, ...]] = {}
    rule_actions: dict[str, Action] = {}
    ask_mode: Literal["ask", "deny"] = "ask"
    linked_projects: tuple[_Text, ...] = ()
    secret_fixture_paths: tuple[_Text, ...] = ()
    curl_mcp_detection: CurlMcpSettings = field(default_factory=CurlMcpSettings)
    quality_checks: dict[str, CheckSettings] = {}
    structural_checks: StructuralSettings = field(default_factory=StructuralSettings)
    # The limits keep each wait inside the timeout that the hook is installed with.
    post_tool_wait_ms: Annotated[int, Meta(ge=0, le=100_000)] = 3_000
    stop_wait_ms: Annotated[int, Meta(ge=0, le=240_000)] = 60_000
    workers: dict[str, PoolSettings] = {}


class Config(Struct, frozen=True):
    """Everything in force for one project."""

    settings: Settings = field(default_factory=Settings)
    least_actions: dict[str, Action] = {}  # from committed files, which can only raise a rule's action
    enabled: bool = False  # a person ran `enable`
    allow_worktrees: bool = False
    problems: tuple[str, ...] = ()
    unknown_keys: tuple[str, ...] = ()
