"""Summarise a tool call without its arguments, for when any of them might be a secret."""

import re

from interlinked_harness.core.events import Event, Fetch, RunShell, Several
from interlinked_harness.core.lazy_regex import lazy_regex

_QUOTED = lazy_regex(r"""\\.|'[^']*+'?|"(?:\\.|[^"\\])*+"?""", re.S)
_START = lazy_regex(r"\s*(?:\w+=\S*\s+)*+((?:sudo )?(?:(?:git|docker|kubectl|npm|terraform) [a-z-]+|[\w./-]+))(?!\S)")


def outline_of(event: Event) -> str:
    intent = event.call and event.call.intent
    if isinstance(intent, RunShell):
        return _outline(intent.command)
    return (
        re.sub(r"(\w+://)(?:[^/?#\s]*@)?([^/?#\s]*)\S*", r"\1\2", event.subject[:4_000])
        if isinstance(intent, Fetch | Several)
        else event.subject
    )


def _outline(command: str) -> str:
    """Reduce a shell command to its programs and long options.

    Any other word may be a password that no pattern would recognise.
    """
    parts = re.split(r"[;|&]+", _QUOTED.sub("?", command[:4_000]).strip().partition("\n")[0])
    starts = ((_START.match(part), re.findall(r" --[a-z][a-z0-9-]*", part)) for part in parts)
    return "; ".join(start[1] + "".join(options) for start, options in starts if start)
