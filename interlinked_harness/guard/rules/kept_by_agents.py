"""What agents keep in the home folder: transcripts, memory and settings. The rules on deleting cover removing them."""

import json
import os

from interlinked_harness.core.answers import Action
from interlinked_harness.core.effects import Write
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.files import is_within, regular_size
from interlinked_harness.core.project.reading import current_text
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.rule import Rule, touching, write_of
from interlinked_harness.guard.touches import Touch

# Each is matched against the path below an agent's own folder.
_TRANSCRIPTS = lazy_regex(
    r"(?:projects|sessions|archived_sessions|session-state|chats|file-history)(?:/[^/]+)?$"
    r"|.*(?:\.jsonl|\.sqlite|\.db|/chats/[^/]+\.json)$"
)
_MEMORY = lazy_regex(r"(?:CLAUDE|AGENTS|GEMINI|copilot-instructions)\.md$|(?:.*/)?memor(?:y|ies)(?:/|$)")
_SETTINGS = lazy_regex(
    r"(?:settings(?:\.local)?|config|cli-config|mcp|mcp-config|keybindings|auth|\.credentials|oauth_creds)"
    r"\.(?:json|toml)$"
)
_NOTHING = ("", "{}", "[]")


def _loses_agent_file(touch: Touch, situation: Situation) -> str | None:
    write = touch.write
    if write is None or write.mode == "append" or (name := _name_in_agent_folder(touch.path, situation)) is None:
        return None
    is_transcript, is_settings = bool(_TRANSCRIPTS.match(name)), bool(_SETTINGS.match(name))
    if not (is_transcript or is_settings or _MEMORY.match(name)):
        return None
    if (target := situation.real(write.path)) != touch.path:  # it is moved away
        is_renamed_note = not (is_transcript or is_settings) and os.path.dirname(target) == os.path.dirname(touch.path)
        return None if is_renamed_note and "/" in name else touch.description
    if is_transcript or _empties(write):
        return touch.description
    if write.mode == "edit" or _is_edited_copy(write, touch.path, situation):
        return None
    if not regular_size(touch.path):
        # A shell command replaces the settings without looking, and new ones would apply to every project.
        return touch.description if is_settings and touch.by else None
    old = current_text(touch.path, situation.pace)
    if is_settings and write.is_whole and _keeps_every_key(old, write.text):
        return None
    # An agent rewrites its memory as a matter of course, once it has read it.
    is_known = not is_settings and (touch.by is None or situation.knows(f"seen {touch.path}"))
    return None if is_known or old.strip() in write.text else touch.description


def _name_in_agent_folder(path: str, situation: Situation) -> str | None:
    if not path.startswith(f"{situation.home}/.") or situation.tree_of(path):
        return None
    for files in situation.agent_files:
        folder = f"{situation.home}/{files.notes.partition('/')[0]}"
        # `.local` and `.config` are shared with other programs.
        if files.notes and not files.notes.startswith((".local/", ".config/")) and is_within(path, folder):
            return path[len(folder) + 1 :].removeprefix("agent/")
    return None


def _empties(write: Write) -> bool:
    if write.origin or (write.by and write.by.program == "truncate"):
        return write.origin in (None, "/dev/null")
    return write.is_whole and write.text.strip() in _NOTHING


def _is_edited_copy(write: Write, path: str, situation: Situation) -> bool:
    """Whether the file is replaced by a copy that the call has made from it, as `jq … > new && mv new` does."""
    return write.origin is not None and any(situation.real(read.path) == path for read in situation.effects.reads)


def _keeps_every_key(old: str, new: str) -> bool:
    try:
        return bool(json.loads(old).keys() <= json.loads(new).keys())
    except (ValueError, AttributeError, RecursionError):
        return False


CATEGORY = "security"
RULES = (
    Rule(
        id="builtin-agent-files-overwrite",
        action=Action.ASK,
        severity="high",
        when=(touching(_loses_agent_file),),
        reason="This replaces or moves an agent's transcripts, memory or settings, which have no other copy.",
        instead="Edit only what must change, or add to the file: `echo '- Use pnpm.' >> ~/.claude/CLAUDE.md`.",
        matches=(
            ": > ~/.claude/history.jsonl",
            "sed -i /token/d ~/.codex/sessions/2026/01/rollout.jsonl",
            "mv ~/.claude/projects /tmp/",
            "cp README.md ~/.gemini/settings.json",
            "cp /dev/null ~/.codex/AGENTS.md",
            write_of("../.claude/projects/shop/memory/MEMORY.md", ""),
        ),
        ignores=(
            "cp ~/.claude/settings.json ~/.claude/settings.json.bak",
            "echo 'Review the diff.' > ~/.claude/commands/review.md",
            write_of("../.claude/projects/shop/memory/MEMORY.md", "The tests need Redis.\n"),
        ),
    ),
)
