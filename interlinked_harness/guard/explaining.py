"""Describes a call's effects to a person, for `interlinked harness test`."""

import shlex

from interlinked_harness.core.effects import Command, Effects
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.guard.programs.network import contacts


def explained(effects: Effects) -> dict[str, list[str]]:
    """The effects as lines of text, by kind."""
    hosts = (each.host or f"a {each.kind} host" for command in effects.commands for each in contacts(command))
    kinds = {
        "commands": map(_described, effects.commands),
        "reads": (*(each.path for each in effects.reads), *effects.sent_files),
        "writes": (each.path for each in effects.writes),
        "deletes": (f"{each.path} and everything in it" if each.recursive else each.path for each in effects.deletes),
        "contacts": (*hosts, *effects.fetches, *(each.tool for each in effects.mcp_calls)),
    }
    return {kind: [excerpt(text) for text in dict.fromkeys(texts)] for kind, texts in kinds.items()}


def _described(command: Command) -> str:
    notes = []
    if command.wrappers:
        notes.append(f"through {', '.join(command.wrappers)}")
    if command.remote:
        notes.append("on another host or in a container")
    words = (shlex.quote(word) if word.split() != [word] else word for word in (command.spelled, *command.args))
    return " ".join(words) + (f" ({'; '.join(notes)})" if notes else "")
