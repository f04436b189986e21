"""Drop the settings that a committed config file may not make, since anyone who lands a commit can edit it."""

from collections.abc import Callable, Iterator
from typing import Any

from interlinked_harness.core.config.policy import TaintSettings
from interlinked_harness.core.config.schema import CheckpointSettings, CurlMcpSettings, OutputScanningSettings
from interlinked_harness.core.config.sensitivity import Level

_PERSONAL_ONLY = (
    "disabled_rules",
    "extra_exceptions",
    "linked_projects",
    "repo_confinement_allowlist",
    "secret_fixture_paths",
    "content_scanner",
    "workers",
    "memory_budget_mb",
    "retention",
    "timeline",
    "idle_exit_s",
    "socket_in_project",
)


def _is_off(value: Any) -> bool:
    return str(value).lower() not in ("true", "1")


# Each test is given the value as it was written.
_LOOSENS: dict[tuple[str, str], Callable[[Any], bool]] = {
    ("taint_tracking", "enabled"): _is_off,
    ("taint_tracking", "network_block_at"): lambda level: Level(level).rank > TaintSettings().network_block_at.rank,
    ("curl_mcp_detection", "enabled"): _is_off,
    ("curl_mcp_detection", "escalate_after"): lambda calls: float(calls) > CurlMcpSettings().escalate_after,
    ("checkpoints", "enabled"): _is_off,
    ("checkpoints", "every_edits"): lambda edits: float(edits) > CheckpointSettings().every_edits,
    ("checkpoints", "timeout_ms"): lambda limit: float(limit) < CheckpointSettings().timeout_ms,
    ("output_scanning", "max_scan_bytes"): lambda size: float(size) < OutputScanningSettings().max_scan_bytes,
} | {
    ("output_scanning", key): _is_off
    for key in ("enabled", "scan_bash_secrets", "scan_web_injection", "scan_file_injection")
}


def drop_personal_keys(document: dict[str, Any]) -> Iterator[str]:
    """Remove the keys that only a personal file may set, and yield their names.

    This runs before validation, so that a mistake in a key that is ignored anyway does not invalidate the whole file.
    """
    yield from (key for key in _PERSONAL_ONLY if document.pop(key, None))
    if document.pop("enabled", True) is False:
        yield "enabled"
    if str(document.get("ask_mode")).strip().lower() == "ask":
        del document["ask_mode"]
    if "ask_before_shipping" in document and str(document["ask_before_shipping"]).lower() in ("false", "0"):
        del document["ask_before_shipping"]  # it must not undo the choice of an earlier file
    if document.get("protected_files") == []:
        yield "the empty protected_files list"
    if isinstance(memory := document.get("error_memory"), dict) and memory.pop("model_folder", None):
        yield "error_memory.model_folder"
    checks = document.get("quality_checks")
    if isinstance(checks, dict):
        for name, section in checks.items():
            if isinstance(section, dict) and section.pop("command", None) is not None:
                yield f"quality_checks.{name}.command"


def drop_loose_values(document: dict[str, Any]) -> Iterator[str]:
    """Remove the values that would make protection weaker than its default, and yield their names.

    The document must already have been validated.
    """
    for (section, key), loosens in _LOOSENS.items():
        if key in document.get(section, ()) and loosens(document[section][key]):
            del document[section][key]
            yield f"{section}.{key}"
