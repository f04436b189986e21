"""Find the recipes that `make` would run from a Makefile.

Only plain rules and variables are read.
"""

import re
from collections import defaultdict

from interlinked_harness.core.effects import UNKNOWN, Command, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.pace import Pace
from interlinked_harness.shell.launch import Launch, settings_in
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.outputs import ReadFile

_ASSIGNMENT = lazy_regex(r"(?:export )?(\w++)[ \t]*+[:?]{0,2}=[ \t]*+(.*)")
_RULE = lazy_regex(r"([^\s:=#][^:=#]*+)::?([^=#]*+)")
_REFERENCE = lazy_regex(r"\$(?:\$|\((\w++)\)|\{(\w++)\}|\([^()]*+\)|.)")
_DEEPEST_VARIABLE = 3


def make_recipes(command: Command, read_file: ReadFile, pace: Pace) -> list[Launch]:
    if command.program not in ("make", "gmake") or command.remote or "make" in command.wrappers[:-1]:
        return []
    options = Options(command.args, "-f --file -C --directory -I -o -W")
    if options.has("-n", "--dry-run", "--just-print", "-q", "-h", "--help", "-v", "--version"):
        return []
    folder, name = options.value("-C", "--directory") or ".", options.value("-f", "--file") or "Makefile"
    path = name if name.startswith("/") else f"{folder}/{name}"
    text = "".join((command.stdin if name == "-" else read_file(Word(path))) or ())
    pace.spend(len(text) // 16)
    makefile = _Makefile(text, {"CURDIR": ".", "RM": "rm -f", "MAKE": "make", **command.env}, pace)
    makefile.variables |= settings_in(options.operands)
    goals = [each for each in options.operands if "=" not in each and not each.isdigit()]
    return [
        Launch(script=Word(makefile.filled(line).lstrip("@-+ ")), folder=folder, took_stdin=True, in_file=True)
        for line in makefile.lines_for([*goals] or [each for each in makefile.needs if each[0] != "."][:1])
    ]


class _Makefile:
    def __init__(self, text: str, variables: dict[str, str], pace: Pace) -> None:
        self.variables = variables
        self.needs: dict[str, list[str]] = defaultdict(list)
        self._recipes: dict[str, list[str]] = defaultdict(list)
        self._pace = pace
        targets: list[str] = []
        for line in text.replace("\\\n", " ").splitlines():
            pace.spend(len(targets))
            if line.startswith("\t"):
                for target in targets:
                    self._recipes[target].append(line.strip())
            elif assignment := _ASSIGNMENT.match(line):
                variables[assignment[1]] = assignment[2].partition("#")[0].strip()
            elif rule := _RULE.match(line):
                targets = rule[1].split()[:16]
                for target in targets:
                    self.needs[target] += rule[2].split()

    def lines_for(self, goals: list[str]) -> list[str]:
        reached = dict.fromkeys(goals)
        while goals:
            needed = [each for each in self.needs.get(goals.pop(), ()) if each not in reached]
            reached |= dict.fromkeys(needed)
            goals += needed
        return [line for target in reversed(reached) for line in self._recipes.get(target, ())]

    def filled(self, text: str, depth: int = 0) -> str:
        def value(reference: re.Match[str]) -> str:
            known = self.variables.get(reference[1] or reference[2]) if depth < _DEEPEST_VARIABLE else None
            if reference[0] == "$$":
                return "$"
            return UNKNOWN if known is None else self.filled(known, depth + 1)

        self._pace.spend(1 + len(text) // 16)
        return _REFERENCE.sub(value, text)
