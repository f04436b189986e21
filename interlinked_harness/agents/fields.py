"""Takes values from a payload, which may hold anything."""

import shlex
from collections.abc import Mapping
from typing import Any

import orjson

from interlinked_harness.core.events import Unreadable

_ID_LIMIT = 200


def text_field(values: Any, key: str) -> str:
    value = values.get(key) if isinstance(values, dict) else None
    if not isinstance(value, str):
        raise Unreadable(f"`{key}` is missing or is not text")
    return value


def path_field(values: Any, key: str) -> str:
    path = text_field(values, key)
    if not path or "\0" in path or len(path) > 4096:
        raise Unreadable(f"`{key}` is not a usable path")
    return path


def command_text(arguments: Any, key: str = "command") -> str:
    command = arguments.get(key) if isinstance(arguments, dict) else None
    if isinstance(command, list) and all(isinstance(word, str) for word in command):
        return shlex.join(command).replace("\0", "")
    return text_field(arguments, key).replace("\0", "")  # as a shell does


def first_of(values: Mapping[str, Any], *keys: str) -> Any:
    return next((values[key] for key in keys if values.get(key) is not None), None)


def table(document: Any, *keys: str) -> dict[str, Any]:
    """Return the object under these keys, or an empty one if anything else is there."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def label(values: Mapping[str, Any], *keys: str) -> str:
    """Return the first of these keys that is set, as a short string such as an id, or "" if it is not a string."""
    value = first_of(values, *keys)
    return value[:_ID_LIMIT] if isinstance(value, str) else ""


def folder(value: object) -> str:
    """Return the value if it is a usable absolute path, and otherwise ""."""
    return value if isinstance(value, str) and value.startswith("/") and "\0" not in value else ""


def parsed(arguments: object) -> object:
    """Return a tool's arguments, decoded if the agent sent the object as a string of JSON, as some do."""
    if not (isinstance(arguments, str) and arguments.lstrip().startswith("{")):
        return arguments
    try:
        return orjson.loads(arguments)
    except orjson.JSONDecodeError as error:
        raise Unreadable(f"the tool's arguments are not JSON ({error})") from error
