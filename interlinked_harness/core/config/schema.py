"""The keys of a rules file, with their types, limits and defaults."""

import sys
from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct, field

from interlinked_harness.core.answers import Action
from interlinked_harness.core.config.gates import Gate
from interlinked_harness.core.config.policy import (
    Count,
    CustomRule,
    FileReminder,
    ProjectSpecific,
    ProtectedFile,
    Sensitivity,
    TaintSettings,
    Text,
)
from interlinked_harness.core.config.scanner import ScannerSettings

Severity = Literal["error", "warning"]


class LayerRule(Struct, frozen=True):
    from_glob: str
    cannot_import_glob: str
    reason: str = ""


class CheckSettings(Struct, frozen=True):
    """The settings of one check. A key that is not set keeps the check's own default."""

    enabled: bool | None = None
    file_types: tuple[str, ...] | None = None
    timeout_ms: Annotated[float, Meta(gt=0, le=3_600_000)] | None = None
    severity: Severity | None = None
    description: str = ""
    command: Text | None = None
    diff_aware: bool | None = None
    skip_test_files: bool | None = None
    use_osv_scanner: bool = True
    offline: bool = False
    max_dependent_tests: Annotated[int, Meta(ge=0)] = 8


class DiffAwareSettings(Struct, frozen=True):
    enabled: bool = True


class OutputScanningSettings(Struct, frozen=True):
    enabled: bool = True
    scan_bash_secrets: bool = True
    scan_web_injection: bool = True
    scan_file_injection: bool = True
    max_scan_bytes: Annotated[int, Meta(ge=1, le=1_000_000)] = 100_000


class StructuralSettings(Struct, frozen=True):
    """The settings of the structural checks. Those that are null by default run only if `advice` is "all"."""

    enabled: bool = True
    export_surface: bool = True
    import_resolution: bool = True
    duplicate_symbols: bool | None = None
    co_dependency_staleness: bool | None = None
    dead_imports: bool = True
    dead_exports: bool | None = None
    hallucinated_imports: bool = True
    cross_package_imports: bool = True
    undefined_env_vars: bool = True
    sibling_awareness: bool | None = None
    stale_read_warning: bool = True
    recently_failed: bool | None = None
    redundant_reread: bool | None = None
    route_context: bool | None = None
    completion_tracking: bool = True
    import_cycles: bool | None = None
    new_import_cycle: bool = True
    interface_change_impact: bool = True
    test_proximity: bool | None = None
    blast_radius: bool = True
    layer_violations: bool = False
    test_first: bool | None = None
    cross_file_switch_discriminant: bool | None = None
    single_implementation_interface: bool | None = None
    smart_tsc: bool = True
    impact_analysis: bool = True
    change_propagation: bool | None = None
    staleness_window_s: Annotated[float, Meta(ge=0)] = 300
    blast_radius_threshold: Count = 5
    completion_reminder_threshold: Count = 10
    impact_high_threshold: Count = 4
    layer_rules: tuple[LayerRule, ...] = ()
    test_first_mode: Literal["nudge", "warn", "enforce"] = "nudge"
    dead_code_action: Literal["flag", "delete"] = "flag"


class ErrorMemorySettings(Struct, frozen=True):
    enabled: bool = True
    max_age_s: Count = 604_800
    max_records: Count = 5_000
    similarity: Literal["lexical", "embedding"] = "lexical"
    model_folder: str = ""


class PoolSettings(Struct, frozen=True):
    size: Annotated[int, Meta(ge=1, le=64)] | None = None
    queue_limit: Count | None = None
    max_rss_mb: Count | None = None
    idle_timeout_ms: Count | None = None


class CurlMcpSettings(Struct, frozen=True):
    enabled: bool = True
    localhost_ports: tuple[int, ...] = (8787, 3000, 4321, 5173, 8080)
    escalate_after: Count = 5
    message: str = ""


class CheckpointSettings(Struct, frozen=True):
    enabled: bool = True
    every_edits: Count = 20
    timeout_ms: Annotated[int, Meta(ge=1, le=10_000)] = 5_000


class TimelineSettings(Struct, frozen=True):
    exclude: tuple[Text, ...] = ()
    max_mb: Count = 2048
    max_file_mb: Count = 100
    keep_days: Count = 14


class TestSettings(Struct, frozen=True):
    commands: tuple[Text, ...] = ()
    required: bool = False


class SearchSettings(Struct, frozen=True):
    substitution_enabled: bool = True
    min_files: Count = 5_000


class RetentionSettings(Struct, frozen=True):
    activity_days: Count = 30
    max_mb: Count = 200


class Settings(Struct, frozen=True):
    version: int = 1
    rules: tuple[CustomRule, ...] = ()
    protected_files: tuple[ProtectedFile, ...] = ()
    gates: tuple[Gate, ...] = ()
    project_specific: ProjectSpecific = field(default_factory=ProjectSpecific)
    file_reminders: tuple[FileReminder, ...] = ()
    taint_tracking: TaintSettings = field(default_factory=TaintSettings)
    checkpoints: CheckpointSettings = field(default_factory=CheckpointSettings)
    timeline: TimelineSettings = field(default_factory=TimelineSettings)
    tests: TestSettings = field(default_factory=TestSettings)
    disabled_rules: tuple[str, ...] = ()
    extra_exceptions: dict[str, tuple[Text, ...]] = {}
    rule_actions: dict[str, Action] = {}
    ask_mode: Literal["ask", "deny"] = "ask"
    production: tuple[Text, ...] = ()
    ask_before_shipping: bool = False
    linked_projects: tuple[Text, ...] = ()
    repo_confinement_allowlist: tuple[Text, ...] = ()
    secret_fixture_paths: tuple[Text, ...] = ()
    curl_mcp_detection: CurlMcpSettings = field(default_factory=CurlMcpSettings)
    quality_checks: dict[str, CheckSettings] = {}
    diff_aware: DiffAwareSettings = field(default_factory=DiffAwareSettings)
    skip_paths: tuple[Text, ...] = ()
    advice: Literal["useful", "all"] = "useful"
    suggestion_limit: Annotated[int, Meta(ge=0, le=20)] = 3
    suggestion_threshold: Annotated[float, Meta(ge=0, le=1)] = 0.5
    output_scanning: OutputScanningSettings = field(default_factory=OutputScanningSettings)
    structural_checks: StructuralSettings = field(default_factory=StructuralSettings)
    error_memory: ErrorMemorySettings = field(default_factory=ErrorMemorySettings)
    content_scanner: ScannerSettings = field(default_factory=ScannerSettings)
    grep_acceleration: SearchSettings = field(default_factory=SearchSettings)
    # The limits keep each wait inside the timeout that the hook is installed with.
    post_tool_wait_ms: Annotated[int, Meta(ge=0, le=100_000)] = 3_000
    stop_wait_ms: Annotated[int, Meta(ge=0, le=240_000)] = 60_000
    retention: RetentionSettings = field(default_factory=RetentionSettings)
    socket_in_project: bool = sys.platform != "darwin"  # where watching a socket crashes dev servers
    idle_exit_s: Annotated[float, Meta(ge=0)] = 14_400
    workers: dict[str, PoolSettings] = {}
    memory_budget_mb: Count | None = None  # for all of the user's daemons together


class TeamServer(Struct, frozen=True):
    url: str
    token: str = ""
    withholds_token: bool = False  # a token is set, but is not sent because the URL comes from a committed file
    workspace_id: str = ""
    workspace_key: str = "main"
    project_key: str = "main"
    name: str = ""  # of this developer

    @property
    def is_redis(self) -> bool:
        return self.url.startswith("redis")

    @property
    def shown(self) -> str:
        """Return the server's URL for display, without any user name, password or query."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


class Config(Struct, frozen=True):
    """Everything in force for one project."""

    settings: Settings = field(default_factory=Settings)
    least_actions: dict[str, Action] = {}  # from committed files, which can only raise a rule's action
    least_sensitivity: tuple[Sensitivity, ...] = ()  # likewise for a file's level
    committed_rules: tuple[str, ...] = ()
    rule_ends: dict[str, float] = {}  # when each custom rule that expires does so
    enabled: bool = False  # a person ran `enable`
    is_moved: bool = False  # it was enabled, but under another path
    allow_worktrees: bool = False
    server: TeamServer | None = None  # only in an enabled project
    problems: tuple[str, ...] = ()
    unreadable: tuple[str, ...] = ()  # the problems that made a whole file, or a gate, unusable
    unknown_keys: tuple[str, ...] = ()
