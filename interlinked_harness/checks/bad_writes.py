"""Refuses a write that would add one of the few mistakes that are never intentional, such as `x === NaN`."""

from functools import partial

from interlinked_harness.checks.inline.pattern import SourceFile
from interlinked_harness.checks.inline.refusal import introduced, refusing_patterns
from interlinked_harness.core.answers import Answer, Verdict
from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.project import git
from interlinked_harness.core.project.reading import current_text
from interlinked_harness.core.secrets.redact import excerpt
from interlinked_harness.core.situation import Situation
from interlinked_harness.core.text import one_line


def refusal_of_writes(situation: Situation) -> Answer | None:
    """Return the refusal for the first such mistake in a call's writes, or None.

    If the call does not show a file's whole new text, that file is left to the checks after the edit.
    """
    for write in situation.effects.writes:
        path = situation.real(write.path) if write.is_whole else ""
        if not path.startswith("/") or not (tree := git.tree_of(path, situation.root)):
            continue
        file = SourceFile(path, path[len(tree) + 1 :], write.text.removeprefix("\ufeff"))
        before = partial(assuming, "", current_text, write.origin or path, situation.pace)
        patterns = refusing_patterns(file)
        for found in introduced(
            patterns, file, before, tree, situation.root, situation.config.settings, situation.pace
        ):
            matched = f"{one_line(file.name)}:{found.line}: " + excerpt(file.text.split("\n")[found.line - 1], 120)
            way_out = f"If it is intended, add a comment above it: interlinked-ignore: {found.check} -- the reason"
            reason = f"[interlinked:{found.check}] {found.message}\nMatched: {matched}\n{way_out}"
            return Answer(Verdict.BLOCK, reason, found.check)
    return None
