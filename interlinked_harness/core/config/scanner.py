"""The config schema for `content_scanner`, the privacy scanner."""

from typing import Annotated

from msgspec import Meta, Struct, field

from interlinked_harness.core.choice import Choice
from interlinked_harness.core.config.policy import Count, Text

# Together they stay inside the timeout that the hook is installed with.
Milliseconds = Annotated[int, Meta(ge=1, le=100_000)]


class Label(Choice):
    ACCOUNT_NUMBER = "account_number"
    ADDRESS = "private_address"
    DATE = "private_date"
    EMAIL = "private_email"
    PERSON = "private_person"
    PHONE = "private_phone"
    URL = "private_url"
    SECRET = "secret"


class Runtime(Choice):
    LOCAL = "local"
    HUGGINGFACE = "huggingface"
    CUSTOM_HTTP = "custom_http"


class AllowKind(Choice):
    EXACT = "exact"
    PREFIX = "prefix"
    SUFFIX = "suffix"
    CONTAINS = "contains"
    EMAIL_DOMAIN = "email_domain"
    SNAKE_CASE = "snake_case_identifier"
    UUID = "uuid"


class Allowed(Struct, frozen=True):
    kind: AllowKind
    pattern: str = ""
    label: Label | None = None
    reason: str = ""

    def __post_init__(self) -> None:
        if not self.pattern and self.kind not in (AllowKind.SNAKE_CASE, AllowKind.UUID):
            raise ValueError("this kind of allowlist entry needs a `pattern`")


class OwnPattern(Struct, frozen=True):
    regex: Text
    label: Label = Label.SECRET

    def __post_init__(self) -> None:
        import regex

        try:
            regex.compile(self.regex)
        except regex.error as error:
            raise ValueError(f"its regex is not valid: {error}") from error


class ScanPoints(Struct, frozen=True):
    write_edit: bool = True
    bash_command: bool = True
    external_egress: bool = True
    read_grep_taint: bool = True


class LocalSettings(Struct, frozen=True):
    model_folder: str = ""
    startup_timeout_ms: Milliseconds = 90_000
    scan_timeout_ms: Milliseconds = 30_000
    idle_shutdown_ms: Count = 1_800_000
    max_restarts: Annotated[int, Meta(ge=0)] = 3
    pool_size: Annotated[int, Meta(ge=1, le=64)] = 2


class HuggingFaceSettings(Struct, frozen=True):
    model: Text = "openai/privacy-filter"
    api_key_env: str = "HF_TOKEN"
    timeout_ms: Milliseconds = 4_000


class HttpSettings(Struct, frozen=True):
    endpoint: str = ""
    api_key_env: str = ""
    timeout_ms: Milliseconds = 4_000


class ScannerSettings(Struct, frozen=True):
    enabled: bool = False
    runtime: Runtime = Runtime.LOCAL
    min_score: Annotated[float, Meta(ge=0, le=1)] = 0.5
    max_scan_bytes: Annotated[int, Meta(ge=1, le=1_000_000)] = 100_000
    disabled_labels: tuple[Label, ...] = ()
    allowlist: tuple[Allowed, ...] = ()
    patterns: tuple[OwnPattern, ...] = ()
    scan_points: ScanPoints = field(default_factory=ScanPoints)
    local: LocalSettings = field(default_factory=LocalSettings)
    huggingface: HuggingFaceSettings = field(default_factory=HuggingFaceSettings)
    custom_http: HttpSettings = field(default_factory=HttpSettings)
