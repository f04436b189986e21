"""Refusing a write that would introduce one of the few faults that are never meant."""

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
    """The refusal of the first such fault. A write whose result is not known in full is left to the later checks."""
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
            way_out = f"If it is meant, put a comment above the line: interlinked-ignore: {found.check} -- the reason"
            reason = f"[interlinked:{found.check}] {found.message}\nMatched: {matched}\n{way_out}"
            return Answer(Verdict.BLOCK, reason, found.check)
    return None
