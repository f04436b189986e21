"""Index queries, which say what a file must contain for a pattern to match in it."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Query:
    """A condition on a file: it has all of `trigrams`, and satisfies at least one query from each set in `choices`."""

    trigrams: frozenset[bytes] = frozenset()
    choices: "frozenset[frozenset[Query]]" = frozenset()

    def __and__(self, other: "Query") -> "Query":
        return Query(self.trigrams | other.trigrams, self.choices | other.choices)

    def admits(self, folded: bytes) -> bool:
        has_trigrams = all(each in folded for each in self.trigrams)
        return has_trigrams and all(any(each.admits(folded) for each in choice) for choice in self.choices)

    def all_trigrams(self) -> set[bytes]:
        return set(self.trigrams).union(*(each.all_trigrams() for choice in self.choices for each in choice))


EVERY_FILE = Query()


def containing(folded: bytes) -> Query:
    return Query(frozenset(folded[start : start + 3] for start in range(len(folded) - 2)))


def either(queries: Iterable[Query]) -> Query:
    """Combine queries into one that admits a file if any of them does."""
    options = frozenset(queries)
    shared = frozenset.intersection(*(each.trigrams for each in options))
    rests = frozenset(Query(each.trigrams - shared, each.choices) for each in options)
    if len(options) == 1:
        return next(iter(options))
    return Query(shared) if EVERY_FILE in rests else Query(shared, frozenset([rests]))
