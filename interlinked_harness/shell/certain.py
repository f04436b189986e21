"""Follows a command into the project's own scripts, and keeps only what would certainly run there."""

import contextlib
import fnmatch
import os
from collections.abc import Iterator
from typing import Any

from interlinked_harness.core.effects import UNKNOWN, Command
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.source import parse, text_of
from interlinked_harness.shell import nodes
from interlinked_harness.shell.builtins import Flow, either_way
from interlinked_harness.shell.expand import join
from interlinked_harness.shell.frame import Frame
from interlinked_harness.shell.interpreter import Interpreter
from interlinked_harness.shell.nodes import Node
from interlinked_harness.shell.scope import Scope, absolute, narrowed, union

_QUESTIONS = ("[", "test", "grep", "command", "which", "type", "read", "diff", "cmp", UNKNOWN)
_GRAMMARS = {".py": "python", **dict.fromkeys((".js", ".mjs", ".cjs", ".ts", ".mts"), "typescript")}
_BRANCHES = (
    *("if_statement", "while_statement", "match_statement", "switch_statement", "except_clause", "catch_clause"),
    *("conditional_expression", "ternary_expression"),
)
_IS_MAIN = lazy_regex(r"__name__|require\.main|import\.meta\.main")
_MAKE_CONDITIONAL = lazy_regex(r"(?ms)^ *ifn?(?:eq|def)\b.*?^ *endif\b")


class CertainInterpreter(Interpreter):
    """An interpreter that records a branch of a script file only if its condition is known to be true.

    In the command that the agent typed, every branch still counts.
    """

    def walk(self, node: Node, scopes: list[Scope], frame: Frame) -> Flow:
        if not frame.in_file:
            return super().walk(node, scopes, frame)
        match node:
            case nodes.If():
                return self._chosen_branch(node, scopes, frame)
            case nodes.Case():
                return self._chosen_arm(node, scopes, frame)
            case nodes.Chain():
                return self._links(node, scopes, frame)
            case nodes.While():
                return self._possibly(node, scopes, frame)
            case _:
                return super().walk(node, scopes, frame)

    def _walk_from(self, node: Node, scopes: list[Scope], otherwise: list[Scope], frame: Frame) -> Flow:
        return Flow([], []) if frame.in_file and not scopes else super()._walk_from(node, scopes, otherwise, frame)

    def _possibly(self, node: Node, scopes: list[Scope], frame: Frame) -> Flow:
        """Walk what may not run. Its effects are dropped, and the variables that it sets become unknown."""
        with self._unrecorded():
            flow = super().walk(node, scopes, frame)
        return either_way(*narrowed(union(scopes, *flow), 1))

    @contextlib.contextmanager
    def _unrecorded(self) -> Iterator[None]:
        effects = self.effects
        lists: list[list[Any]] = [effects.commands, effects.writes, effects.remote_writes, effects.deletes]
        lists.append(effects.constructs)
        lengths = [len(each) for each in lists]
        yield
        for each, length in zip(lists, lengths, strict=True):
            del each[length:]

    def _answer(self, condition: Node, scopes: list[Scope], frame: Frame) -> tuple[bool | None, Flow]:
        """Walk a condition, and return whether it is true (None if unknown) and the scopes after it.

        A command that is not a test is assumed to succeed.
        """
        before = len(self.effects.commands)
        flow = self.walk(condition, scopes, frame)
        questions = [each for each in self.effects.commands[before:] if each.program in _QUESTIONS]
        if not isinstance(condition, nodes.Simple | nodes.Pipeline | nodes.Subshell) or len(questions) > 1:
            return None, flow
        return _holds(questions[0]) if questions else True, flow

    def _chosen_branch(self, node: nodes.If, scopes: list[Scope], frame: Frame) -> Flow:
        for condition, body in node.branches:
            before = len(self.effects.commands)
            answer, _ = self._answer(condition, scopes, frame)
            if answer is None or not any(each.program in _QUESTIONS for each in self.effects.commands[before:]):
                return self._possibly(node, scopes, frame)
            if answer:
                return self.walk(body, scopes, frame)
        return self.walk(node.otherwise, scopes, frame)

    def _chosen_arm(self, node: nodes.Case, scopes: list[Scope], frame: Frame) -> Flow:
        subjects = {join(self.expander(scope, frame).value(node.subject)) for scope in scopes}
        if len(subjects) != 1 or UNKNOWN in (subject := subjects.pop()):
            return self._possibly(node, scopes, frame)
        for patterns, arm in zip(node.patterns, node.arms, strict=True):
            texts = (join(self.expander(scopes[0], frame).value(each)) for each in patterns)
            if any(fnmatch.fnmatchcase(subject, each) for each in texts):
                return self.walk(arm, scopes, frame)
        return either_way(*scopes)

    def _links(self, chain: nodes.Chain, scopes: list[Scope], frame: Frame) -> Flow:
        answer, flow = self._answer(chain.first, scopes, frame)
        for operator, node in chain.links:
            reached = (flow.ok if answer else union(*flow)) or scopes
            if answer is None:
                flow = self._possibly(node, reached, frame)
            elif answer == (operator == "&&"):
                answer, flow = self._answer(node, reached, frame)
        return either_way(*flow.ok) if answer else flow


def _holds(test: Command) -> bool | None:
    """The answer to a `test` that compares known words, or asks whether a file is there."""
    words = [each for each in test.args if each != "]"]
    if test.program not in ("[", "test") or UNKNOWN in "".join((test.cwd, *words)):
        return None
    match words:
        case [left, "=" | "==" | "!=" as operator, right]:
            return (left == right) == (operator != "!=")
        case ["-z" | "-n" as operator, word]:
            return bool(word) == (operator == "-n")
        case ["-d" | "-f" | "-e", name] if not test.remote:
            return os.path.exists(absolute(name, test.cwd))
        case _:
            return None


def without_branches(path: str, text: str) -> str:
    """The text of a program or a Makefile, without the parts that run only under some condition."""
    name = os.path.basename(path).lower()
    if "makefile" in name or name.endswith(".mk"):
        return _MAKE_CONDITIONAL.sub("", text)
    if (grammar := _GRAMMARS.get(os.path.splitext(name)[1])) is None:
        return text
    source, pending = bytearray(text.encode(errors="replace")), [parse(grammar, text)]
    while pending:  # from the end of the text, so that a cut moves nothing that is still to come
        node = pending.pop()
        if node.type in _BRANCHES and not _IS_MAIN.search(text_of(node.child_by_field_name("condition"))):
            stand_ins = {"except_clause": b"except Exception: pass", "catch_clause": b"catch {}"}
            source[node.start_byte : node.end_byte] = stand_ins.get(node.type, b"unknown")
        else:
            pending += node.named_children
    return source.decode(errors="replace")
