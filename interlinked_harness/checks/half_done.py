"""Recognises findings that the next edit is likely to fix, such as an import that is not used yet."""

import re

from interlinked_harness.checks.findings import Finding

_CODES = {
    "ruff": "F401 F841 F842 ARG001 ARG002 ARG003 ARG004 ARG005 RUF059 TC001 TC002 TC003 TCH001 TCH002 TCH003",
    "pyright": "reportUnusedImport reportUnusedVariable reportUnusedFunction reportUnusedClass",
    "TypeScript": "TS6133 TS6138 TS6192 TS6196 TS6198 TS6199 TS6205",
    "ESLint": (
        "no-unused-vars no-unused-imports no-unused-private-class-members no-unused-components prefer-const "
        "no-useless-assignment"
    ),
    "Biome": ("noUnusedImports noUnusedVariables noUnusedFunctionParameters noUnusedPrivateClassMembers useConst"),
    "golangci-lint": "unused ineffassign",
    "Rust": "unused_imports unused_variables unused_mut unused_assignments dead_code",
    "ShellCheck": "SC2034",
    "Clang": "-Wunused-variable -Wunused-function clang-diagnostic-unused-variable clang-diagnostic-unused-function",
}
_ALL_CODES = frozenset(code for codes in _CODES.values() for code in codes.split())
# Go's compiler has no codes, and the checkers of components pass on TypeScript's words under codes of their own.
_WORDS = re.compile(r"declared and not used|imported (?:as \w+ )?and not used|is declared but (?:its value is )?never")


def is_half_done(finding: Finding) -> bool:
    rule = finding.code.rpartition("/")[2]  # without a plugin's or a group's name
    return not finding.halts and (rule in _ALL_CODES or _WORDS.search(finding.message) is not None)
