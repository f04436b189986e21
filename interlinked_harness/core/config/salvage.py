"""Take the values that are not valid out of a rules file, so that one mistake does not switch off the rest.

The unit that is lost is one key of a section, or one entry of a list. An entry, such as a rule, goes whole because
its keys depend on each other: without one of its conditions it would match calls that nobody meant.
"""

import re
from typing import Any

import msgspec

from interlinked_harness.core.config.policy import CustomRule
from interlinked_harness.core.config.schema import Settings
from interlinked_harness.core.text import one_line

_Keys = tuple[str, ...]

# These keys do not affect what an entry applies to, so the entry is kept even if one of them is not valid.
_DISPENSABLE = ("severity", "category", "suggestion", "reason", "once_per_session", "timeout_ms")
_KEPT = "; its last good version applies"


def has_mistakes(document: dict[str, Any]) -> bool:
    if _fault((), document):
        return True
    return any(_misspelling(rule) for rule in document.get("rules", ()))


def salvage(document: dict[str, Any], last_good: dict[str, Any]) -> list[str]:
    """Remove the values that are not valid from a document, and return a description of each mistake.

    If `last_good` has a value in the same place, that is used instead, so a typo in a working rule does not switch it
    off. A `null` that the schema does not allow counts as an unset key, not as a mistake.
    """
    mistakes: list[str] = []
    _salvage_section((), document, last_good, mistakes)
    return mistakes


def without_nulls(value: Any) -> Any:
    """Return a copy in which no object has a key whose value is `null`."""
    if isinstance(value, dict):
        return {key: without_nulls(each) for key, each in value.items() if each is not None}
    if isinstance(value, list):
        return [without_nulls(each) for each in value]
    return value


def _salvage_section(place: _Keys, section: dict[str, Any], last_good: Any, mistakes: list[str]) -> None:
    if not isinstance(last_good, dict):
        last_good = {}
    for key, value in list(section.items()):
        keys = (*place, key)
        if isinstance(value, dict) and not _fault(keys, {}):
            _salvage_section(keys, value, last_good.get(key), mistakes)
        elif isinstance(value, list) and not _fault(keys, []):
            section[key] = _valid_entries(keys, value, last_good.get(key) or [], mistakes)
            if value and not section[key]:  # an empty list may mean "none", where no list means the default
                del section[key]
        elif fault := _fault(keys, value):
            del section[key]
            if value is None:
                continue
            cause = _cause(fault)
            if key in last_good:
                section[key] = last_good[key]
                cause += _KEPT
            mistakes.append(f"{one_line('.'.join(keys), 120)} ({cause})")


def _valid_entries(keys: _Keys, entries: list[Any], last_good: list[Any], mistakes: list[str]) -> list[Any]:
    earlier = {_name_of(each): each for each in last_good if _name_of(each)}
    valid = []
    for number, written in enumerate(entries):
        if written is None:
            continue
        entry, label = without_nulls(written), f"{one_line('.'.join(keys), 120)}[{number}]"
        fault = _entry_fault(keys, entry)
        if fault and (lean := _without_bad_extras(keys, entry)):
            mistakes += (f"{label}.{key} (the rest of the entry applies)" for key in entry if key not in lean)
            entry, fault = lean, ""
        if not fault:
            valid.append(entry)
            continue
        cause = _cause(fault)
        if within := _place_within_entry(fault):
            cause = f"at {label}{within}: {cause}"
        if _name_of(entry) in earlier:
            valid.append(earlier[_name_of(entry)])
            cause += _KEPT
        mistakes.append(f"{label} ({cause})")
    return valid


def _without_bad_extras(keys: _Keys, entry: Any) -> Any:
    """Return the entry without its dispensable keys that are not valid, or None if more than those is wrong."""
    if not isinstance(entry, dict):
        return None
    lean = dict(entry)
    while fault := _entry_fault(keys, lean):
        key = _place_within_entry(fault).removeprefix(".")
        if key not in _DISPENSABLE:
            return None
        del lean[key]
    return lean


def _name_of(entry: Any) -> str:
    """Return what tells an entry from the others in its list, or an empty string if nothing does."""
    if not isinstance(entry, dict):
        return ""
    return str(entry.get("id") or entry.get("glob") or "")


def _entry_fault(keys: _Keys, entry: Any) -> str:
    if keys == ("rules",) and (misspelling := _misspelling(entry)):
        return misspelling
    return _fault(keys, [entry])


def _misspelling(rule: Any) -> str:
    """Describe a key of a custom rule that looks misspelled, or return an empty string.

    Such a key cannot just be ignored: a rule with `pattern` in place of `patterns` would match every call.
    """
    if not isinstance(rule, dict):
        return ""
    absent = [key for key in CustomRule.__struct_fields__ if key not in rule]
    for key in sorted(rule.keys() - CustomRule.__struct_fields__):
        import difflib

        if meant := difflib.get_close_matches(key[:64].lower(), absent, 1, 0.85):
            return f"it has the key `{key}`; did you mean `{meant[0]}`?"
    return ""


def _fault(keys: _Keys, value: Any) -> str:
    """Say what would be wrong with a file that held only this value, under these keys. Empty if nothing would."""
    for key in reversed(keys):
        value = {key: value}
    try:
        msgspec.convert(value, Settings, strict=False)
    except msgspec.ValidationError as error:
        return str(error)
    return ""


def _cause(fault: str) -> str:
    return one_line(fault.partition(" - at ")[0])


def _place_within_entry(fault: str) -> str:
    """Turn msgspec's "... - at `$.rules[0].action`" into `.action`."""
    found = re.search(r" - at `\$[^`]*?\[0\]([^`]*)`$", fault)
    return found[1] if found else ""
