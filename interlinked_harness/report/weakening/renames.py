"""Tells whether a change to a test only follows a change of names."""

import builtins
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.report.weakening.edits import Edit
from interlinked_harness.report.weakening.syntax import Tokens, is_literal_token, is_readable

_WORD = lazy_regex(r"[A-Za-z_$][\w$]*")
_PLAIN_WORD = lazy_regex(r"[A-Za-z][a-z]{2,}")
_IMPORT = lazy_regex(r"\s*(?:import|from|use) |\s*\w+,$")
_BINDS = lazy_regex(
    r"\b(?:def|class|function|const|let|var|func|fn|type|interface|enum|struct|as|for)\s+\*?(?:\(.*?\) )?([\w$]+)"
    r"|(?:^|[(,.])\s*(?:async |static |get |private |public )*#?([\w$]+)\??\s*(?:=(?!=)|:|\(.*\).*\{$)"
)


class Renames:
    def __init__(self, edits: Sequence[Edit]) -> None:
        self._edits = edits

    @cached_property
    def new_names(self) -> set[str]:
        """The names that some changed file now defines or imports, and did not have before."""
        return {name for edit in self._edits for name in _bound(edit.added, edit.before)} - set(dir(builtins))

    @cached_property
    def gone_names(self) -> set[str]:
        """The names that the source, as against the tests, defined and no longer has."""
        source = [edit for edit in self._edits if not edit.is_of_tests]
        gone = {name for edit in source for name in _bound(edit.removed, edit.after)}
        return gone - {name for edit in source for name in _bound(edit.added, edit.before)}

    @cached_property
    def removed_names(self) -> set[str]:
        """Those of `gone_names` whose code is gone too, and does not live on under a new name."""
        renamed = set[str]()
        for edit in (each for each in self._edits if not each.is_of_tests):
            added = {_without(self.new_names, line) for line in edit.added.values()}
            kept = {number for number, line in edit.removed.items() if _without(self.gone_names, line) in added}
            # A new function may merely have the same parameters as a deleted one, so its first line must be kept too.
            heads = {at: edit.removed[at] for at in kept if at + 1 in kept or at + 1 not in edit.removed}
            renamed |= _bound({at: line for at, line in heads.items() if not _IMPORT.match(line)}, edit.after)
        return self.gone_names - renamed

    @cached_property
    def gone_words(self) -> set[str]:
        """The words that the changed source had more than once, in names or comments, and no longer has."""
        source = [edit for edit in self._edits if not edit.is_of_tests and is_readable(edit.path)]
        removed = Counter(word for edit in source for line in edit.removed.values() for word in words_in(line))
        kept = {word for edit in source for word in words_in(edit.after or "")}
        kept.update(word for name in self.gone_names - self.removed_names for word in words_in(name))
        return {word for word, number in removed.items() if number > 1} - kept

    def explain(self, before: Tokens, after: Tokens) -> bool:
        """Whether the only differences are names that have given way to new ones, or are qualified otherwise."""
        if len(before) != len(after):
            before, after = _unqualified(before), _unqualified(after)
        if len(before) != len(after):
            return False
        changed = {(old, new) for old, new in zip(before, after, strict=True) if old != new}
        return all(self._is_rename(old, new) for old, new in changed)

    def _is_rename(self, old: str, new: str) -> bool:
        if old[0] == new[0] == '"':  # such as the target of a mock
            words = [_WORD.findall(each) for each in (old, new)]
            pairs = {pair for pair in zip(*words, strict=False) if pair[0] != pair[1]}
            is_dotted = len(words[0]) == len(words[1]) > 1 and " " not in old and bool(pairs)
            return is_dotted and all(gone in self.gone_names and name in self.new_names for gone, name in pairs)
        return not (is_literal_token(old) or is_literal_token(new)) and new in self.new_names


def words_in(text: str) -> list[str]:
    return [each.lower() for each in _PLAIN_WORD.findall(text)]


def _without(names: set[str], line: str) -> str:
    """Blank out these names, so that two lines which differ only by a rename come out the same."""
    return _WORD.sub(lambda word: "" if word[0] in names else word[0], line[:300].strip())


def _bound(lines: dict[int, str], other_text: str | None) -> set[str]:
    names = {first or second for line in lines.values() for first, second in _BINDS.findall(line[:300].strip())}
    imports = (line for line in lines.values() if _IMPORT.match(line))
    names.update(word for line in imports for word in _WORD.findall(line))
    return names - set(_WORD.findall(other_text or "")) if names else names


def _unqualified(tokens: Tokens) -> Tokens:
    following = (*tokens, "")[1:]
    return tuple(token for token, after in zip(tokens, following, strict=True) if "." not in (token, after))
