"""Replaces the credentials in a tool's result by placeholders, and leaves all else in it as it is."""

import json
from collections.abc import Mapping
from urllib.parse import quote

from interlinked_harness.core.answers import Answer
from interlinked_harness.core.events import Event
from interlinked_harness.core.secrets.detect import find_secrets
from interlinked_harness.core.text import listed
from interlinked_harness.guard.tool_output import texts_in

PLACEHOLDER = "[masked by interlinked:"

_MOST_NAMED = 5


def answer_to_credentials(event: Event, known: Mapping[str, str]) -> Answer:
    """Mask the credentials in a call's result, or warn of them if the agent cannot take a changed result.

    `known` maps each value from the project's own secret files to its name.
    """
    result = event.call.result if event.call else None
    text = "\n".join(texts_in(result))
    names = {text[each.start : each.end]: each.kind for each in find_secrets(text)}
    names |= {form: name for value, name in known.items() for form in _spellings(value) if form in text}
    if not names:
        return Answer()
    which = listed(sorted(set(names.values())), _MOST_NAMED)
    if event.takes_a_result:
        note = (
            f"[interlinked:output_secrets] The call has run, and a credential in its output is masked ({which}). "
            "The real value is unchanged. Refer to it by its name, and never write the placeholder."
        )
        return Answer(context=(note,), result=_masked(result, sorted(names.items(), key=lambda each: -len(each[0]))))
    warning = (
        f"[interlinked:output_secrets] [heuristic] This output shows a credential ({which}). "
        "Do not repeat, store or send it, and tell the person that it has been exposed."
    )
    notice = f"[interlinked] The model has seen a credential in output that could not be masked. Rotate it: {which}."
    return Answer(context=(warning,), notices=(notice,))


def _spellings(value: str) -> set[str]:
    """Return the forms in which a value may appear: plain, URL-encoded and JSON-escaped."""
    return {value} if value.isalnum() else {value, quote(value, safe=""), json.dumps(value)[1:-1]}


def _masked(part: object, names: list[tuple[str, str]]) -> object:
    if isinstance(part, dict):
        return {key: _masked(each, names) for key, each in part.items()}
    if isinstance(part, list):
        return [_masked(each, names) for each in part]
    if isinstance(part, str):
        for value, name in names:
            part = part.replace(value, f"{PLACEHOLDER} {name}]")
    return part
