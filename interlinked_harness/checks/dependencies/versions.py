"""Parses and compares version numbers, as far as all ecosystems agree on them."""

import re

Release = tuple[int, ...]

_RELEASE = re.compile(r"\d{1,18}(?:\.\d{1,18})*")
_BOUND = re.compile(r"\s*(\^|~=?|==?|>=|<)?\s*(\d+(?:\.\d+)*)\s*")


def release(version: str) -> Release:
    """Parse the first run of dotted numbers in a version, such as (1, 2) in `^1.2-beta`."""
    match = _RELEASE.search(version)
    return tuple(map(int, match[0].split("."))) if match else ()


def is_lower(first: Release, second: Release) -> bool:
    """Tell whether `first` is the lower version, comparing only the parts that both have.

    So 4 stands for the newest 4.x, and is not below 4.2.
    """
    return first[: len(second)] < second[: len(first)]


def admits(wanted: str, version: str, unmarked: str) -> bool:
    """Tell whether the version satisfies the range `wanted`. In doubt, it does.

    `unmarked` is the operator that a bare number implies.
    """
    if "|" in wanted:
        return any(admits(each, version, unmarked) for each in wanted.split("|") if each)
    bounds = filter(None, map(_BOUND.fullmatch, wanted.split(",")))
    return all(_meets((*release(version), 0, 0), bound[1] or unmarked, release(bound[2])) for bound in bounds)


def _meets(version: Release, operator: str, bound: Release) -> bool:
    if operator == "<":
        return version[: len(bound)] < bound
    leading = next((at + 1 for at, number in enumerate(bound) if number), len(bound))
    fixed = {"^": leading, "~": min(2, len(bound)), "~=": len(bound) - 1, ">=": 0}.get(operator, len(bound))
    return version[:fixed] == bound[:fixed] and not is_lower(version, bound)
