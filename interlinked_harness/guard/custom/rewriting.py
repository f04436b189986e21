"""Custom rules whose action is `rewrite`."""

from collections.abc import Mapping
from typing import Any

from interlinked_harness.core.config.js_regex import compiled, replacement
from interlinked_harness.core.config.policy import Rewrite
from interlinked_harness.core.pace import Pace
from interlinked_harness.guard.matching import in_time


def rewritten(arguments: Mapping[str, Any], rewrite: Rewrite, pace: Pace) -> dict[str, Any]:
    """Return a tool's input with every match of the rewrite replaced in the one field that it names."""

    def changed(value: Any, keys: list[str]) -> Any:
        if keys:
            has_key = isinstance(value, Mapping) and keys[0] in value
            return {**value, keys[0]: changed(value[keys[0]], keys[1:])} if has_key else value
        if not isinstance(value, str):
            return value
        pattern = compiled(rewrite.match)
        return in_time(lambda limit: pattern.sub(lambda m: replacement(rewrite.replace, m), value, timeout=limit), pace)

    return dict(changed(arguments, rewrite.field.split(".")))
