"""What can be said of a call when none of its words can be trusted to be harmless."""

import re

from interlinked_harness.core.events import Event, Fetch, RunShell, Several

_QUOTED = re.compile(r"""\\.|'[^']*+'?|"(?:\\.|[^"\\])*+"?""", re.S)
_START = re.compile(r"\s*(?:\w+=\S*\s+)*+((?:sudo )?(?:(?:git|docker|kubectl|npm|terraform) [a-z-]+|[\w./-]+))(?!\S)")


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
    """Programs and long options alone, since any other word may be a password that no pattern would know."""
    parts = re.split(r"[;|&]+", _QUOTED.sub("?", command[:4_000]).strip().partition("\n")[0])
    starts = ((_START.match(part), re.findall(r" --[a-z][a-z0-9-]*", part)) for part in parts)
    return "; ".join(start[1] + "".join(options) for start, options in starts if start)
