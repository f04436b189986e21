"""Finds the tests that no longer run, or check less. A test is followed through moves and renames."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property, lru_cache

from interlinked_harness.core.syntax.profiles import JS, TS, is_runnable_test, is_test
from interlinked_harness.core.syntax.source import text_of
from interlinked_harness.report.values import Kind
from interlinked_harness.report.weakening import assertions, other_tests, python_tests, script_tests, syntax
from interlinked_harness.report.weakening.edits import Edit, Sign
from interlinked_harness.report.weakening.renames import Renames, words_in
from interlinked_harness.report.weakening.suites import Test

REMOVALS = (Kind.TEST_REMOVED, Kind.ASSERTION_REMOVED)

_LEAST_LIKE_A_RENAME = 0.6
_MOST_LISTED_ALONE = 3  # more tests than this, lost in one way from one file, make one entry


@lru_cache(maxsize=256)
def tests_of(path: str, name: str, text: str | None) -> list[Test]:
    """A file's tests and helpers. `name` is its path within the project."""
    is_of_tests = is_test(name) or is_runnable_test(f"/{name}")
    if not text or not (is_of_tests or (path.endswith(".rs") and "test]" in text)):
        return []
    if (tree := syntax.tree_of(path, text)) is None:
        return []
    if path.endswith(".py"):
        is_collected = is_runnable_test(f"/{name}") or os.path.basename(name).startswith("test")
        return list(python_tests.tests_in(path, tree, is_collected=is_collected))
    if path.endswith((*JS, *TS)):
        is_collected = is_runnable_test(f"/{name}") or "/__tests__/" in name or name.startswith(("test/", "e2e/"))
        return list(script_tests.tests_in(path, tree, is_collected=is_collected))
    return list(other_tests.go_tests_in(path, tree) if path.endswith(".go") else other_tests.rust_tests_in(path, tree))


class SuiteChanges:
    """The tests of all the changed files, before and after."""

    def __init__(self, edits: Sequence[Edit], is_excluded: Callable[[str], bool] = lambda name: False) -> None:
        """`is_excluded` tells whether the runner's config leaves a file out."""
        self._is_excluded = is_excluded
        self._edits, self._renames = {edit.path: edit for edit in edits}, Renames(edits)
        self._lost = [test for edit in edits for test in tests_of(edit.path, edit.name, edit.before)]
        self.new_tests = [test for edit in edits for test in tests_of(edit.path, edit.name, edit.after)]
        self._pairs: list[tuple[Test, Test]] = []
        self._pair_by(lambda test: (test.file, test.name, text_of(test.body)))
        self._pair_by(lambda test: (test.file, test.name))
        self._pair_by(lambda test: (test.own_name, test.tokens))
        self._pair_by(lambda test: test.tokens if len(test.tokens) > 3 else id(test))
        self._pair_by(lambda test: test.own_name)
        self._pair_the_alike()

    def signs(self) -> Iterator[Sign]:
        yield from _gathered([sign for test in self._lost for sign in self._removal(test)])
        yield from _gathered([sign for old, new in self._pairs for sign in self._switched_off(old, new)])
        for old, new in self._changed:
            yield from self._differences(old, new)

    def new_but_off(self) -> Iterator[Sign]:
        """Signs for the new tests that do not run. Only the session's history can tell if that is a weakening."""
        return _gathered([_new_but_off(each) for each in self.new_tests if each.switches and not each.is_helper])

    def extended_tests(self) -> Iterator[Test]:
        """The earlier tests that have gained assertions or cases, and lost none."""
        for old, new in self._changed:
            before, after = ({*(each.key for each in test.assertions), *test.cases} for test in (old, new))
            if before < after:
                yield new

    @cached_property
    def _changed(self) -> list[tuple[Test, Test]]:
        def has_changed(old: Test, new: Test) -> bool:
            tables = [list(map(text_of, each.tables)) for each in (old, new)]
            is_same = old.node.text == new.node.text and tables[0] == tables[1]
            return not is_same or (old.file in with_new_constants and old.used_constants != new.used_constants)

        def constants(test: Test) -> list[bytes | None]:
            return [each.text for each in test.constants.values()]

        with_new_constants = {old.file for old, new in self._pairs if constants(old) != constants(new)}
        return [(old, new) for old, new in self._pairs if has_changed(old, new)]

    @cached_property
    def _moved(self) -> set[object]:
        """The assertions and cases that are new in some test or helper, and may have come from another."""
        moved: set[object] = set()
        for old, new in (*((None, each) for each in self.new_tests), *self._changed):
            if not (new.switches or (new.is_helper and self._is_unused(new))):
                keys = Counter(each.key for each in new.assertions if not each.defect)
                moved.update(keys - Counter(each.key for each in old.assertions) if old else keys)
                moved.update(set(new.cases) - set(old.cases if old else ()))
        return moved

    def _is_unused(self, helper: Test) -> bool:
        return (self._edits[helper.file].after or "").count(helper.own_name.removesuffix("()")) < 2

    def _pair_by(self, key: Callable[[Test], Hashable]) -> None:
        if not (self._lost and self.new_tests):
            return
        candidates = defaultdict(list)
        for test in self.new_tests:
            candidates[test.is_helper, key(test)].append(test)
        unpaired = []
        for old in self._lost:
            if fitting := candidates[old.is_helper, key(old)]:
                self._pairs.append((old, fitting.pop(0)))
            else:
                unpaired.append(old)
        left = {test for tests in candidates.values() for test in tests}
        self._lost, self.new_tests = unpaired, [test for test in self.new_tests if test in left]

    def _pair_the_alike(self) -> None:
        def likeness(old: Test, new: Test) -> float:
            return assertions.similarity(old.tokens, new.tokens) if old.is_helper == new.is_helper else 0

        pairs = assertions.best_pairs(self._lost, self.new_tests, likeness, _LEAST_LIKE_A_RENAME)
        self._pairs += ((self._lost[at], self.new_tests[other]) for at, other in pairs.items())
        self._lost = [test for at, test in enumerate(self._lost) if at not in pairs]
        self.new_tests = [test for at, test in enumerate(self.new_tests) if at not in pairs.values()]

    def _removal(self, test: Test) -> Iterator[Sign]:
        if test.is_helper or self._lives_on(test):
            return
        is_explained = self._follows_a_removal(test.tokens) or self._is_named_for_a_removal(test)
        yield Sign(
            Kind.TEST_REMOVED, test.file, test.line, self._how_it_went(test), [test.name], is_explained=is_explained
        )

    def _how_it_went(self, test: Test) -> str:
        name = re.compile(rf"(?<![^\W_]){re.escape(test.own_name)}(?! ?\w)")
        mentions = [line.lstrip() for line in self._edits[test.file].added.values() if name.search(line)]
        if any(line.startswith(("#", "//", "*")) for line in mentions):
            return "is commented out"
        bodies = (text_of(test.body) in (edit.after or "") for edit in self._edits.values() if len(test.tokens) > 3)
        return "is no longer collected" if mentions or any(bodies) else "is deleted"

    def _lives_on(self, test: Test) -> bool:
        """Whether all that a test checked is now checked by others, as when several become one with a table."""
        if test.assertions and all(each.key in self._moved for each in test.assertions):
            return True
        values = {token for each in test.assertions for token in each.tokens if syntax.is_literal_token(token)}
        in_tables = {
            token for each in self._moved if isinstance(each, tuple) for token in each if isinstance(token, str)
        }
        return len(values) > 1 and values <= in_tables

    def _follows_a_removal(self, tokens: syntax.Tokens) -> bool:
        """Whether it was about something that the session has taken out of the source."""
        return not self._renames.removed_names.isdisjoint(token.strip('"') for token in tokens)

    def _is_named_for_a_removal(self, test: Test) -> bool:
        """Whether its name has a word that the source has lost altogether, as `test_egg_paths` has."""
        return not self._renames.gone_words.isdisjoint(words_in(test.own_name))

    def _switched_off(self, old: Test, new: Test) -> Iterator[Sign]:
        if new.is_helper:
            return
        was, now = self._edits[old.file].name, self._edits[new.file].name
        if was != now and (_has_left_the_tests(was, now) or (self._is_excluded(now) and not self._is_excluded(was))):
            yield Sign(Kind.TEST_REMOVED, old.file, old.line, f"is moved to {now}, which is not run", [old.name])
        added = {each for each in new.switches if _plain(each) not in set(map(_plain, old.switches))}
        if added:
            yield Sign(Kind.TEST_SKIPPED, new.file, new.line, _off_by(added), [old.name])

    def _differences(self, old: Test, new: Test) -> Iterator[Sign]:
        names = [old.name, *self._users_of(old)] if old.is_helper else [old.name]
        found = list(assertions.differences(old, new, self._renames, self._moved))
        if old.is_helper and (switches := new.switches - old.switches):
            found.append((Kind.TEST_SKIPPED, new.line, f"switches its tests off by `{min(switches)}`"))
        is_restated = any(kind is Kind.EXPECTATION_CHANGED for kind, _, _ in found)
        for kind, line, detail in found:
            is_explained = self._follows_a_removal(tuple(set(old.tokens) - set(new.tokens)))
            is_explained = is_explained or (is_restated and kind in REMOVALS)
            yield Sign(kind, new.file, line, detail, names, is_explained=is_explained)
        is_switched_off = set(map(_plain, new.switches)) > set(map(_plain, old.switches))  # which has its own sign
        if not (found or is_switched_off) and not self._renames.explain(_all_tokens(old), _all_tokens(new)):
            added = self._edits[new.file].added
            line = next((each for each in range(new.line, new.node.end_point[0] + 2) if each in added), 0)
            detail = f"was changed, and now has `{added[line].strip()[:80]}`" if line else "was changed"
            yield Sign(Kind.TEST_CHANGED, new.file, line or new.line, detail, names)

    def _users_of(self, helper: Test) -> list[str]:
        """The tests that use a helper. For one in a file of helpers, that may be any."""
        name, edit = helper.own_name.removesuffix("()"), self._edits[helper.file]
        tests = [each for each in tests_of(edit.path, edit.name, edit.before) if not each.is_helper]
        return (
            [each.name for each in tests if name in text_of(each.node) or name.lower().startswith("setup")]
            if tests
            else [""]
        )


def _all_tokens(test: Test) -> syntax.Tokens:
    """Return a test's tokens, with those of its decorators, tables and constants, but without its name."""
    around = [each for each in syntax.code_in(test.node) if each.type == "decorator"]
    constants = [test.constants[name] for name in test.used_constants]
    return (*test.tokens, *(token for node in (*around, *test.tables, *constants) for token in syntax.tokens_of(node)))


def _plain(switch: str) -> str:
    return "".join(filter(str.isalnum, switch.partition("reason")[0]))[:50]


def _has_left_the_tests(before: str, after: str) -> bool:
    folders = [os.path.dirname(each) for each in (before, after)]
    is_hidden = any(
        each.startswith((".", "_", "disabled", "skip", "old")) and each != "__tests__"
        for each in set(folders[1].split("/")) - set(folders[0].split("/"))
    )
    return is_hidden or (before.endswith(".py") and is_test(f"{folders[0]}/") and not is_test(f"{folders[1]}/"))


def _off_by(switches: set[str]) -> str:
    switch = min(switches)
    return f"is switched off by {switch}" if switch.startswith("`") else f"is switched off by `{switch}`"


def _new_but_off(test: Test) -> Sign:
    return Sign(Kind.TEST_SKIPPED, test.file, test.line, _off_by(test.switches), [test.name], is_of_new_tests=True)


def _gathered(signs: list[Sign]) -> Iterator[Sign]:
    """Merge the signs into one entry where many tests of a file were lost in the same way."""
    groups = defaultdict(list)
    for sign in signs:
        groups[sign.key, sign.is_explained].append(sign)
    for group in groups.values():
        if len(group) <= _MOST_LISTED_ALONE:
            yield from group
        else:
            yield group[0]._replace(tests=[name for each in group for name in each.tests])
