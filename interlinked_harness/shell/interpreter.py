"""Follows a script's control flow as a shell would, but taking every branch."""

import glob
import os
from collections.abc import Mapping
from itertools import islice

from msgspec.structs import replace

from interlinked_harness.core.effects import UNKNOWN, Construct, Effects, Word
from interlinked_harness.core.pace import Pace
from interlinked_harness.shell import nodes, shapes
from interlinked_harness.shell.builtins import EXITS_ON_ERROR, Flow, either_way
from interlinked_harness.shell.disk import OwnFile
from interlinked_harness.shell.frame import Frame
from interlinked_harness.shell.nodes import Node, Simple, TooComplex
from interlinked_harness.shell.reader import parse
from interlinked_harness.shell.runner import Runner
from interlinked_harness.shell.scope import UNKNOWN_VALUE, Scope, narrowed, union

_INHERITED = ("HOME", "TMPDIR", "USER")
_MOST_MOVED = 20


def shell_effects(
    text: str, cwd: str, pace: Pace, environment: Mapping[str, str] = os.environ, own_file: OwnFile = lambda path: None
) -> Effects:
    """Work out what a shell script would do, without running it.

    Raises TooComplex if the text nests or expands beyond any reasonable bound.
    """
    return Interpreter(pace, own_file).effects_of(text, cwd, environment)


class Interpreter(Runner):
    def effects_of(self, text: str, cwd: str, environment: Mapping[str, str] = os.environ) -> Effects:
        try:
            self.script(text, _first_scope(cwd, environment), Frame(stdout=self.effects.printed))
        except RecursionError as error:
            raise TooComplex from error
        return self.effects

    def folders_after(self, text: str, folders: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Return where a shell that starts in one of `folders` may be if the script succeeds, and if it fails."""
        scopes = [_first_scope(each, os.environ) for each in folders]
        ok, failed = self.walk(parse(text, self.pace), scopes, Frame(stdout=[], traps=[]))
        return tuple(dict.fromkeys(each.cwd for each in ok)), tuple(dict.fromkeys(each.cwd for each in failed))

    def walk(self, node: Node, scopes: list[Scope], frame: Frame) -> Flow:
        self.pace.spend()
        match node:
            case Simple() if len(scopes) == 1:
                return self.simple(node, scopes[0], frame)
            case nodes.Sequence(items):
                return self._sequence(items, scopes, frame)
            case nodes.Chain():
                return self._chain(node, scopes, frame)
            case nodes.Not(body):
                ok, failed = self.walk(body, scopes, frame)
                return Flow(failed, ok)
            case nodes.Subshell(body, background):
                self.walk(body, scopes, replace(frame, background=True) if background else frame)
                return either_way(*scopes)
            case nodes.If():
                return self._if(node, scopes, frame)
            case nodes.While(condition, body):
                self.effects.constructs += shapes.of_loop(node, frame, self.pace)
                ok, failed = self.walk(condition, scopes, frame)
                inner = replace(frame, left_loop=[])
                return either_way(*union(failed, ok, *self._walk_from(body, ok, scopes, inner), inner.left_loop))
            case nodes.Case():
                return self._case(node, scopes, frame)
            case nodes.Function(name, body):
                self.functions[name] = body
                if shapes.multiplies(name, self.functions, self.pace):
                    self.effects.constructs.append(Construct("fork-bomb", f"the function {name}"))
                return either_way(*scopes)
            case _:
                if len(scopes) > 1:
                    scopes = narrowed(scopes, frame.most_scopes)
                    frame = replace(frame, most_scopes=frame.most_scopes // len(scopes))
                return _merged([self._in_one_scope(node, scope, frame) for scope in scopes])

    def _walk_from(self, node: Node, scopes: list[Scope], otherwise: list[Scope], frame: Frame) -> Flow:
        """Walk `node` from `scopes`, or from `otherwise` if no scope reaches it.

        Code that seems unreachable is still judged, in case we are wrong, but it has no effect on what follows.
        """
        flow = self.walk(node, scopes or otherwise, frame)
        return flow if scopes else Flow([], [])

    def _sequence(self, items: tuple[Node, ...], scopes: list[Scope], frame: Frame) -> Flow:
        flow = either_way(*scopes)
        for item in items:
            reached = union(*flow)
            scopes = reached or scopes
            flow = self._walk_from(item, reached, scopes, frame)
            if isinstance(item, Simple) and item is not items[-1]:
                flow = Flow(flow.ok, [scope for scope in flow.failed if not scope.variables.get(EXITS_ON_ERROR)])
        return flow

    def _chain(self, chain: nodes.Chain, scopes: list[Scope], frame: Frame) -> Flow:
        ok, failed = self.walk(chain.first, scopes, frame)
        for operator, node in chain.links:
            if operator == "&&":
                ok, also_failed = self._walk_from(node, ok, scopes, frame)
                failed = union(failed, also_failed)
            else:
                also_ok, failed = self._walk_from(node, failed, scopes, frame)
                ok = union(ok, also_ok)
        return Flow(ok, failed)

    def _case(self, node: nodes.Case, scopes: list[Scope], frame: Frame) -> Flow:
        for scope in scopes:
            self.expander(scope, frame).arguments((node.subject, *(each for arm in node.patterns for each in arm)))
        return _merged([either_way(*scopes), *(self.walk(arm, scopes, frame) for arm in node.arms)])

    def _if(self, node: nodes.If, scopes: list[Scope], frame: Frame) -> Flow:
        flows, undecided = [], scopes
        for condition, body in node.branches:
            ok, undecided = self._walk_from(condition, undecided, scopes, frame)
            flows.append(self._walk_from(body, ok, scopes, frame))
        return _merged([*flows, self._walk_from(node.otherwise, undecided, scopes, frame)])

    def _in_one_scope(
        self, node: Simple | nodes.Pipeline | nodes.For | nodes.Redirected, scope: Scope, frame: Frame
    ) -> Flow:
        match node:
            case Simple():
                return self.simple(node, scope, frame)
            case nodes.Pipeline(stages):
                stdin = frame.stdin
                for stage in stages[:-1]:
                    stdin = tuple(self.capture(stage, scope, replace(frame, stdin=stdin)))
                self.walk(stages[-1], [scope], replace(frame, stdin=stdin))
                return either_way(scope)
            case nodes.For():
                return self._for(node, scope, frame)
            case nodes.Redirected(body, redirects):
                return self.redirected(redirects, scope, frame, lambda inner: self.walk(body, [scope], inner))

    def _for(self, loop: nodes.For, scope: Scope, frame: Frame) -> Flow:
        items: list[Word] = self.expander(scope, frame).arguments(loop.items)
        self.effects.constructs += shapes.of_loop(loop, frame, self.pace)
        self.effects.constructs += shapes.huge_ranges(loop.items, items)
        scopes = [scope]
        for item in items or UNKNOWN_VALUE:
            inner = replace(frame, left_loop=[])
            writes_before = len(self.effects.writes)
            flow = self.walk(loop.body, [each.setting({loop.name: (item,)}) for each in scopes], inner)
            if item.pattern and any(
                each.moves and UNKNOWN in each.path for each in self.effects.writes[writes_before:]
            ):
                self._move_one_by_one(loop, item.pattern, scopes[0], frame)
            scopes = union(*flow, inner.left_loop) or scopes
        return either_way(*scopes)

    def _move_one_by_one(self, loop: nodes.For, pattern: str, scope: Scope, frame: Frame) -> None:
        """Walk a loop again for each of a glob's first files, since only the real names show which moves collide."""
        self.pace.will_wait()
        effects = self.effects
        commands, writes, deletes = len(effects.commands), len(effects.writes), len(effects.deletes)
        for name in sorted(islice(glob.iglob(pattern, root_dir=scope.cwd), _MOST_MOVED)):
            self.walk(loop.body, [scope.setting({loop.name: (Word(name),)})], replace(frame, left_loop=[], stdout=[]))
        effects.writes[writes:] = [each for each in effects.writes[writes:] if each.moves and UNKNOWN not in each.path]
        del effects.commands[commands:], effects.deletes[deletes:]


def _first_scope(cwd: str, environment: Mapping[str, str]) -> Scope:
    known = {"TMPDIR": "/tmp"} | {name: value for name in _INHERITED if (value := environment.get(name))}
    return Scope.starting(cwd, known)


def _merged(flows: list[Flow]) -> Flow:
    if len(flows) == 1:
        return flows[0]
    return Flow(union(*(flow.ok for flow in flows)), union(*(flow.failed for flow in flows)))
