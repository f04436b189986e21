"""Tells a real fix of an error from a change that only hid it. Agents copy the fixes that we show them."""

from collections.abc import Sequence

from interlinked_harness.checks.findings import UNFORMATTED, Finding
from interlinked_harness.core.lazy_regex import lazy_regex

_SILENCES = lazy_regex(
    r"(?i:\b(?:type|pyright|ty|mypy|pylint|ruff|flake8): *(?:ignore|disable|noqa|allow)|\bno(?:qa|lint|sec|semgrep)\b)"
    r"|@ts-(?:ignore|expect-error|nocheck)|(?:eslint|oxlint)-disable|(?:biome|prettier|interlinked|svelte)-ignore"
    r"|interlinked: *defer|fmt: *(?:off|skip)|(?:shellcheck|hadolint) +(?:disable|ignore)|lint:ignore|gitleaks:allow"
    r"|#!?\[(?:allow|expect)\(|rustfmt::skip|no_type_check|diagnostic +ignored|\.skip\b|\bxfail\b"
    r"|\bTODO\b|\bFIXME\b|NotImplemented|\b(?:todo|unimplemented)!"
)
_GIVES_UP_TYPES = lazy_regex(r"\bAny\b|\bany\b(?! *\()|\bas +(?:unknown|never)\b|\bcast\(|interface\{\}")
_ANNOTATION = lazy_regex(r"->|[\w)?]: [A-Za-z]")
_ABOUT_LAYOUT = (UNFORMATTED, "I001")  # the latter is ruff's rule on the order of imports
_PLAIN_TYPES = frozenset(
    ("int", "str", "float", "bool", "bytes", "list", "dict", "None", "string", "number", "boolean")
)
_DOES_NOTHING = lazy_regex(r"(?:#|//|/\*|\*|<!--|--).*|pass|\.\.\.|[{}()\[\];,]*")
_NAME = lazy_regex(r"[A-Za-z_$][\w$]*")
_QUOTED = lazy_regex(r"""["'`]([\w$.]+)["'`]""")


def is_real_fix(changed: Sequence[str], message: str) -> bool:
    """Judge the lines of a diff, each of which begins with `+ ` or `- `, as a fix of the error with this message.

    It must write code, silence nothing and keep the types. Code that only adds to the file must name something that
    the error does.
    """
    added, removed = ([line[2:] for line in changed if line.startswith(sign)] for sign in "+-")
    code = [line for line in added if not _DOES_NOTHING.fullmatch(line)]
    for pattern in (_SILENCES, _GIVES_UP_TYPES):
        if len(pattern.findall("\n".join(added))) > len(pattern.findall("\n".join(removed))):
            return False
    if len(_ANNOTATION.findall("\n".join(added))) < len(_ANNOTATION.findall("\n".join(removed))):
        return False
    return bool(code and (removed or names_the_error(code, message)))


def names_the_error(lines: Sequence[str], message: str) -> bool:
    """Whether any of the lines has a name that the error's message quotes."""
    quoted = {name for each in _QUOTED.findall(message) for name in each.split(".")} - _PLAIN_TYPES
    return not quoted.isdisjoint(_NAME.findall("\n".join(lines)))


def may_carry_over(earlier_message: str, finding: Finding) -> bool:
    """Whether an earlier error's fix could help with a new one. It cannot with layout, or with other names."""
    names = set(_QUOTED.findall(finding.message))
    return finding.code not in _ABOUT_LAYOUT and (not names or not names.isdisjoint(_QUOTED.findall(earlier_message)))
