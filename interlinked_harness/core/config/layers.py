"""Read and validate one rules file, and limit what it may set according to who could have written it."""

import json
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from interlinked_harness.core.config.committed import drop_loose_values, drop_personal_keys
from interlinked_harness.core.config.policy import ProjectSpecific, TaintSettings
from interlinked_harness.core.config.salvage import has_mistakes, salvage
from interlinked_harness.core.config.scanner import ScannerSettings
from interlinked_harness.core.config.schema import (
    CheckpointSettings,
    CheckSettings,
    CurlMcpSettings,
    DiffAwareSettings,
    ErrorMemorySettings,
    OutputScanningSettings,
    PoolSettings,
    RetentionSettings,
    SearchSettings,
    Settings,
    StructuralSettings,
    TestSettings,
    TimelineSettings,
)
from interlinked_harness.core.syntax.jsonc import as_plain_json

MAX_FILE_BYTES = 1 << 20

_SECTIONS: dict[str, type[msgspec.Struct]] = {
    "structural_checks": StructuralSettings,
    "error_memory": ErrorMemorySettings,
    "grep_acceleration": SearchSettings,
    "content_scanner": ScannerSettings,
    "retention": RetentionSettings,
    "diff_aware": DiffAwareSettings,
    "output_scanning": OutputScanningSettings,
    "taint_tracking": TaintSettings,
    "checkpoints": CheckpointSettings,
    "timeline": TimelineSettings,
    "tests": TestSettings,
    "curl_mcp_detection": CurlMcpSettings,
    "project_specific": ProjectSpecific,
}
_KEYED_SECTIONS: dict[str, type[msgspec.Struct]] = {"quality_checks": CheckSettings, "workers": PoolSettings}
_CHOICES = ("severity", "test_first_mode", "dead_code_action", "similarity")

Document = dict[str, Any]


class BadConfig(Exception):
    """A config file cannot be used. The message says why."""


class Layer(Struct):
    """The usable settings of one rules file, and the keys that were dropped from it."""

    values: Document = {}
    ignored: list[str] = []  # keys that a committed file may not set
    unknown: list[str] = []
    invalid: list[str] = []  # values that were taken out, each with why


def read_layer(path: Path, *, committed: bool, last_good: Callable[[], Document] = dict) -> Layer:
    """Read a rules file. A value that is not valid is taken from `last_good`, or else left out. Raises BadConfig."""
    document = read_document(path)
    document.pop("$schema", None)
    layer = Layer(document)
    if committed:
        layer.ignored = list(drop_personal_keys(document))
    layer.unknown = list(_drop_unknown(document, Settings.__struct_fields__))
    _lower_choices(document)
    try:
        if has_mistakes(document):
            layer.invalid = salvage(document, last_good())
    except RecursionError as error:
        raise BadConfig(str(error)) from error
    if committed:
        layer.ignored += drop_loose_values(document)
    for prefix, section, schema in _sections(document):
        layer.unknown += _drop_unknown(section, schema.__struct_fields__, prefix)
    return layer


def merge(lower: Document, upper: Document) -> Document:
    """Merge two config documents, with `upper` taking precedence.

    Objects merge key by key. Lists add up, except for `file_types`. Any other value is replaced.
    """
    merged = dict(lower)
    for key, value in upper.items():
        below = merged.get(key)
        if isinstance(value, dict) and isinstance(below, dict):
            merged[key] = merge(below, value)
        elif isinstance(value, list) and isinstance(below, list) and key != "file_types":
            known = set(map(json.dumps, below))  # a team may have pushed the file that it has committed
            merged[key] = below + [each for each in value if json.dumps(each) not in known]
        else:
            merged[key] = value
    return merged


def read_document(path: Path) -> Document:
    try:
        if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
            raise BadConfig(f"it must be an ordinary file of at most {MAX_FILE_BYTES >> 20} MB")
        raw = path.read_bytes()
        document = json.loads(as_plain_json(raw.decode(json.detect_encoding(raw))))
        json.dumps(document, ensure_ascii=False).encode()  # half a surrogate pair would fail every later use
    except json.JSONDecodeError as error:
        raise BadConfig(f"line {error.lineno}, column {error.colno}: {error.msg}") from error
    except (OSError, ValueError, RecursionError) as error:
        raise BadConfig(str(error)) from error
    if not isinstance(document, dict):
        raise BadConfig("it must hold a JSON object")
    return document


def _sections(document: Document) -> Iterator[tuple[str, Document, type[msgspec.Struct]]]:
    for key, schema in _SECTIONS.items():
        if isinstance(document.get(key), dict):
            yield f"{key}.", document[key], schema
    for key, schema in _KEYED_SECTIONS.items():
        if isinstance(document.get(key), dict):
            yield from ((f"{key}.{name}.", section, schema) for name, section in document[key].items())


def _lower_choices(document: Document) -> None:
    choices = ((section, key) for _, section, _ in _sections(document) for key in _CHOICES)
    for section, key in ((document, "ask_mode"), (document, "advice"), *choices):
        if isinstance(section, dict) and isinstance(section.get(key), str):
            section[key] = section[key].strip().lower()


def _drop_unknown(section: Document, known: Collection[str], prefix: str = "") -> Iterator[str]:
    for key in [key for key in section if key not in known]:
        del section[key]
        yield prefix + key
