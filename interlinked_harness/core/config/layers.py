"""Read and validate one rules file, and limit what it may set according to who could have written it."""

import json
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from interlinked_harness.core.config.committed import drop_loose_values, drop_personal_keys
from interlinked_harness.core.config.policy import CustomRule, ProjectSpecific, TaintSettings
from interlinked_harness.core.config.scanner import ScannerSettings, drop_malformed_entries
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
    pass


class Layer(Struct):
    values: Document = {}
    ignored: list[str] = []  # keys that a committed file may not set
    unknown: list[str] = []
    invalid: list[str] = []  # values that give way to their defaults, each with why


def read_layer(path: Path, *, committed: bool) -> Layer:
    document = read_document(path)
    document.pop("$schema", None)
    layer = Layer(document)
    if committed:
        layer.ignored = list(drop_personal_keys(document))
    layer.unknown = list(_drop_unknown(document, Settings.__struct_fields__))
    _refuse_misspelled_rule_keys(document)
    _lower_choices(document)
    layer.invalid = [*_drop_invalid_tuning(document), *drop_malformed_entries(document.get("content_scanner"))]
    _validate(document)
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
        document = json.loads(path.read_bytes())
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


def _refuse_misspelled_rule_keys(document: Document) -> None:
    """Raise BadConfig if a custom rule has what looks like a misspelled key.

    Ignoring it is not safe: without its `patterns`, a rule would match every call.
    """
    rules = document.get("rules")
    if not isinstance(rules, list):
        return
    for number, rule in enumerate(rules):
        if not isinstance(rule, dict):
            continue
        absent = [key for key in CustomRule.__struct_fields__ if key not in rule]
        for key in rule.keys() - CustomRule.__struct_fields__:
            import difflib

            if meant := difflib.get_close_matches(key[:64].lower(), absent, 1, 0.85):
                raise BadConfig(f"`rules[{number}]` has the key `{key}`; did you mean `{meant[0]}`?")


def _lower_choices(document: Document) -> None:
    choices = ((section, key) for _, section, _ in _sections(document) for key in _CHOICES)
    for section, key in ((document, "ask_mode"), (document, "advice"), *choices):
        if isinstance(section, dict) and isinstance(section.get(key), str):
            section[key] = section[key].strip().lower()


def _drop_invalid_tuning(document: Document) -> Iterator[str]:
    """Remove invalid values from `structural_checks` and `error_memory`, and yield a description of each.

    These sections only tune hints, so a mistake in them must not invalidate the file's guard rules.
    """
    for name in ("structural_checks", "error_memory"):
        section = document.get(name)
        if not isinstance(section, dict):
            continue
        for key in list(section):
            try:
                msgspec.convert({key: document[name][key]}, _SECTIONS[name], strict=False)
            except (msgspec.ValidationError, RecursionError) as error:
                del document[name][key]
                yield f"{name}.{key} ({str(error).partition(' - at ')[0]})"


def _validate(document: Document) -> None:
    try:
        msgspec.convert(document, Settings, strict=False)
    except (msgspec.ValidationError, RecursionError) as error:
        message = str(error)
        raise BadConfig(message.replace("[...]", f".{_culprit(document)}").replace("`$.", "`")) from error


def _culprit(document: Document) -> str:
    """Find the mapping key whose value failed validation, which msgspec's message only shows as `[...]`."""
    for key, section in document.items():
        if not isinstance(section, dict):
            continue
        for name, value in section.items():
            try:
                msgspec.convert({key: {name: value}}, Settings, strict=False)
            except msgspec.ValidationError:
                return str(name)
    return ""


def _drop_unknown(section: Document, known: Collection[str], prefix: str = "") -> Iterator[str]:
    for key in [key for key in section if key not in known]:
        del section[key]
        yield prefix + key
