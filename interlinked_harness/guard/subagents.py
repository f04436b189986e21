"""Reads a subagent's definition, which can ask for a worktree although the call that starts it does not."""

from pathlib import Path

from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.events import ToolCall
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.files import folders_up
from interlinked_harness.core.project.reading import current_text
from interlinked_harness.core.situation import Situation

_PLAIN_ENTRY = lazy_regex(r"""(\w+):[ \t]*["']?([^"'#]*)""")


def isolated_subagent(call: ToolCall, situation: Situation) -> str | None:
    """Return the name of the subagent that the call starts, if its definition gives it a worktree."""
    if call.fields.get("isolation"):
        return None
    name = call.fields.get("subagent_type")
    if not isinstance(name, str):
        return None
    for folder in _folders_of_definitions(situation):
        for file in sorted(folder.rglob("*.md")):
            entries = _front_matter(current_text(str(file), situation.pace))
            if entries.get("name") == name:
                return name if entries.get("isolation") == "worktree" else None
    return None


def _folders_of_definitions(situation: Situation) -> list[Path]:
    """List the folders in which the agent looks for definitions. The first that has a name decides."""
    provider = PROVIDERS[situation.agent.provider]
    if not provider.files.subagents:
        return []
    cwd = situation.real(situation.event.cwd)
    tree = situation.tree_of(cwd)
    bases = list(folders_up(Path(cwd), Path(tree))) if tree else []
    bases += [situation.project.root, Path(situation.home)]
    return [base / provider.files.subagents for base in dict.fromkeys(bases)]


def _front_matter(text: str) -> dict[str, str]:
    """Return the top-level entries of a Markdown file's YAML front matter, as far as each is a plain word."""
    lines = [line.rstrip() for line in text.splitlines()]
    if lines[:1] != ["---"] or "---" not in lines[1:]:
        return {}
    matches = map(_PLAIN_ENTRY.match, lines[1 : lines.index("---", 1)])
    return {match[1]: match[2].strip() for match in matches if match}
