"""Compares the assertions and the cases of one test with those that it had before."""

import difflib
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TypeVar

from interlinked_harness.core.syntax.source import line_of, text_of
from interlinked_harness.core.text import one_line
from interlinked_harness.report.values import Kind
from interlinked_harness.report.weakening.renames import Renames
from interlinked_harness.report.weakening.suites import Assertion, Test
from interlinked_harness.report.weakening.syntax import Tokens, brief, is_literal_token

_MOST_PAIRS = 2_500
_NAMES_A_PROPERTY = ("toMatchObject", "toHaveProperty")
_BOUNDS = {"<": 1, "Less": 1, ">": -1, "Greater": -1, "CloseTo": -1}  # the direction in which each gets looser

_T = TypeVar("_T")
Difference = tuple[Kind, int, str]  # with its line and its description


def similarity(first: Tokens, second: Tokens) -> float:
    return difflib.SequenceMatcher(None, first[:400], second[:400], autojunk=False).ratio()


def best_pairs(old: Sequence[_T], new: Sequence[_T], score: Callable[[_T, _T], float], least: float) -> dict[int, int]:
    """Pair the items of two lists, the most similar first. Maps each paired index in `old` to its index in `new`."""
    width = max(1, _MOST_PAIRS // max(1, len(old)))
    nearby = (
        (at, other) for at in range(len(old)) for other in range(max(0, at - width), min(len(new), at + width + 1))
    )
    scored = sorted((-score(old[at], new[other]), abs(at - other), at, other) for at, other in nearby)
    pairs: dict[int, int] = {}
    taken: set[int] = set()
    for negated, _, at, other in scored:
        if -negated >= least and at not in pairs and other not in taken:
            pairs[at] = other
            taken.add(other)
    return pairs


def differences(old: Test, new: Test, renames: Renames, moved: Collection[object]) -> Iterator[Difference]:
    """Yield the ways in which the new version of a test checks less than the old one, or checks something else.

    `moved` holds the assertions and cases that are new in some other test, and so do not count as removed.
    """
    lost, gained = [], list(new.assertions)
    for before in old.assertions:
        same = sorted(
            (each for each in gained if each.key == before.key), key=lambda each: each.defect != before.defect
        )
        if same:
            gained.remove(same[0])
            yield from _made_harmless(before, same[0])
        else:
            lost.append(before)
    pairs = best_pairs(lost, gained, _likeness, least=0)
    for at, before in enumerate(lost):
        if at in pairs:
            after = gained[pairs[at]]
            if not _is_now_a_case(before, after, new):
                yield from list(_made_harmless(before, after)) or _changed(before, after, renames)
        elif before.key not in moved and not before.defect:
            yield Kind.ASSERTION_REMOVED, new.line, f"`{brief(before.node)}` is gone"
    yield from _lost_cases(old, new, renames, moved)


def _likeness(first: Assertion, second: Assertion) -> float:
    return similarity(first.tokens, second.tokens) + (first.subject == second.subject)


def _is_now_a_case(before: Assertion, after: Assertion, test: Test) -> bool:
    """Whether the expected value has only moved into the test's table of cases."""
    values = set(_literals(before.expected))
    is_same_claim = (before.relation, before.defect) == (after.relation, after.defect) and not _literals(after.expected)
    return is_same_claim and bool(values) and any(values <= set(row) for row in test.cases)


def _made_harmless(before: Assertion, after: Assertion) -> Iterator[Difference]:
    """Yield a difference if an assertion can no longer fail, or now runs only under a condition."""
    line = line_of(after.node)
    if after.defect and not before.defect:
        yield Kind.ASSERTION_LOOSENED, line, f"`{brief(after.node)}` {after.defect}"
    elif len(after.conditions) > len(before.conditions):
        condition = " ".join(min(after.conditions - before.conditions))[:80]
        yield Kind.ASSERTION_LOOSENED, line, f"`{brief(after.node)}` now depends on the condition `{condition}`"


def _changed(before: Assertion, after: Assertion, renames: Renames) -> Iterator[Difference]:
    if (before.relation, before.spelled_out) == (after.relation, after.spelled_out):
        return
    if after.relation in _NAMES_A_PROPERTY and "." in before.subject and _is_same_property(before, after):
        return
    if before.relation == after.relation and renames.explain(before.expected, after.expected):
        has_same_input = _literals(before.subject) == _literals(after.subject)
        if has_same_input and after.strength >= before.strength:
            return
    was, now = brief(before.node), brief(after.node)
    detail = f"`{was}` became `{now}`"
    if was == now and _on_one_line(before) != _on_one_line(after):  # the difference is far along
        detail = f"`{was}`: {_difference(_on_one_line(before), _on_one_line(after))}"
    elif was == now:  # it is in a variable
        detail = f"`{was}`: {_difference(' '.join(before.tokens), ' '.join(after.tokens))}"
    inputs = [set(_literals(each.subject)) for each in (before, after)]
    is_about_the_same = not set(filter(str.isidentifier, before.subject)).isdisjoint(after.subject)
    is_about_the_same = is_about_the_same or renames.explain(before.subject, after.subject)
    if is_about_the_same and (after.strength < before.strength or _has_wider_bounds(before, after)):
        yield Kind.ASSERTION_LOOSENED, line_of(after.node), detail
    elif before.key[1:] == after.key[1:] and (inputs[0] < inputs[1] or inputs[1] < inputs[0]):
        yield Kind.TEST_CHANGED, line_of(after.node), detail  # an input has come or gone, and the rest is the same
    elif not (after.strength > before.strength and set(_literals(before.tokens)) <= set(after.tokens)):
        yield Kind.EXPECTATION_CHANGED, line_of(after.node), detail


def _on_one_line(assertion: Assertion) -> str:
    return " ".join(text_of(assertion.node).split())


def _is_same_property(before: Assertion, after: Assertion) -> bool:
    """As with `expect(a.b).toBe(1)` and `expect(a).toMatchObject({b: 1})`."""
    words = {token.strip('"') for token in after.tokens}
    return all(token.strip('"') in words for token in (*before.subject, *before.expected) if token != ".")


def _has_wider_bounds(before: Assertion, after: Assertion) -> bool:
    if before.relation != after.relation:
        return after.relation == f"{before.relation}=" or after.relation == f"{before.relation}OrEqual"
    if before.relation == "in":
        return set(before.expected) < set(after.expected)
    old, new = _numbers(before.expected), _numbers(after.expected)
    if "approx" in after.expected or "delta" in after.expected:
        return len(new) > len(old) or (len(old) > 1 and len(new) > 1 and new[-1] > old[-1])
    direction = next((sign for word, sign in _BOUNDS.items() if word in before.relation), 0)
    return bool(old and new) and direction * (new[-1] - old[-1]) > 0


def _lost_cases(old: Test, new: Test, renames: Renames, moved: Collection[object]) -> Iterator[Difference]:
    kept, earlier = set(new.cases), set(old.cases)
    lost = [row for row in old.cases if row not in kept and row not in moved]
    gained = [row for row in new.cases if row not in earlier]
    pairs = best_pairs(lost, gained, similarity, least=0)
    for at, row in enumerate(lost):
        if at not in pairs:
            yield Kind.TEST_REMOVED, new.line, f"the case `{one_line(old.cases[row], 80)}` is gone"
        elif not (renames.explain(row, other := gained[pairs[at]]) or set(row) < set(other)):
            yield Kind.EXPECTATION_CHANGED, new.line, f"the case {_difference(old.cases[row], new.cases[other])}"


def _literals(tokens: Tokens) -> list[str]:
    return list(filter(is_literal_token, tokens))


def _numbers(tokens: Tokens) -> list[float]:
    numbers = []
    for token in (each for each in tokens if each[0].isdigit()):
        try:
            numbers.append(float(token))
        except ValueError:  # such as 0xff
            continue
    return numbers


def _difference(before: str, after: str) -> str:
    """Both texts, from a little before where they differ."""
    texts = [" ".join(each.split()) for each in (before, after)]
    differing = (at for at, pair in enumerate(zip(*texts, strict=False)) if pair[0] != pair[1])
    start = max(0, next(differing, min(map(len, texts))) - 30)
    return " became ".join(f"`{'…' if start else ''}{one_line(text[start:], 80)}`" for text in texts)
