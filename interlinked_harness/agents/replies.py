"""Builds the replies that a hook gives to an agent."""

from collections.abc import Iterable, Mapping

import orjson

from interlinked_harness.core.answers import HookOutput
from interlinked_harness.core.text import clip, printable

# Past 10,000 characters the agents cut a text, or hand the model a preview and a file name instead.
TEXT_LIMIT = 9_000


def text_of_result(result: object) -> str:
    return result if isinstance(result, str) else orjson.dumps(result).decode()


def fitted(texts: str | Iterable[str]) -> str:
    """Join texts, cut them to the length that agents accept, and make them printable."""
    return printable(clip(texts if isinstance(texts, str) else "\n".join(texts), TEXT_LIMIT))


def json_reply(*bodies: Mapping[str, object]) -> HookOutput:
    """Build a reply with one line of JSON for each body that has anything to say."""
    lines = ({key: value for key, value in body.items() if value not in ("", None)} for body in bodies)
    return HookOutput(stdout=b"".join(orjson.dumps(line) + b"\n" for line in lines if line))
