"""Walks a script as a shell would, taking every branch, and collects its effects."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from interlinked_harness.model.effects import UNKNOWN, Command, Effects, Word
from interlinked_harness.model.pace import Pace
from interlinked_harness.shell import nodes
from interlinked_harness.shell.builtins import EXITS_ON_ERROR, Flow, either_way, run_builtin
from interlinked_harness.shell.disk import Disk, OwnFile
from interlinked_harness.shell.expand import Expander, join
from interlinked_harness.shell.inline.programs import run_inline
from interlinked_harness.shell.nodes import Node, Redirect, Simple, TooComplex
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.outputs import output_of
from interlinked_harness.shell.reader import parse
from interlinked_harness.shell.scope import UNKNOWN_VALUE, Scope, Value, absolute, union
from interlinked_harness.shell.wrappers import Launch, launched_by

REMOTE_HOME = "/home/remote"
_INHERITED = ("HOME", "TMPDIR", "USER")


def shell_effects(
    text: str, cwd: str, pace: Pace, environment: Mapping[str, str] = os.environ, own_file: OwnFile = lambda path: None
) -> Effects:
    """Raises TooComplex for text that nests or expands without reasonable bound."""
    known = {"TMPDIR": "/tmp"} | {name: environment[name] for name in _INHERITED if environment.get(name)}
    interpreter = _Interpreter(pace, own_file)
    try:
        interpreter.script(text, Scope.starting(cwd, known), _Frame(stdout=interpreter.effects.printed))
    except RecursionError as error:
        raise TooComplex from error
    return interpreter.effects


@dataclass(frozen=True, slots=True)
class _Frame:
    """What surrounds the node being walked."""

    stdin: Value = ()
    stdout: list[Word] = field(default_factory=list)
    wrappers: tuple[str, ...] = ()
    remote: bool = False
    calling: tuple[str, ...] = ()  # the functions and script files under way
    local_names: set[str] = field(default_factory=set)
    traps: list[Word] = field(default_factory=list)
    returned: list[Scope] = field(default_factory=list)
    left_loop: list[Scope] = field(default_factory=list)


class _Interpreter:
    def __init__(self, pace: Pace, own_file: OwnFile) -> None:
        self.effects = Effects()
        self._pace = pace
        self._functions: dict[str, Node] = {}
        self._disk = Disk(self.effects, pace, own_file)
        self._ever_assigned: set[str] = set()

    def script(self, text: str, scope: Scope, frame: _Frame) -> None:
        frame = replace(frame, traps=[])
        flow = self._walk(parse(text, self._pace), [scope], frame)
        for trap in frame.traps:
            for last in union(*flow) or [scope]:
                self.script(trap, last, frame)

    def _walk(self, node: Node, scopes: list[Scope], frame: _Frame) -> Flow:
        self._pace.spend()
        match node:
            case Simple():
                return _merged([self._simple(node, scope, frame) for scope in scopes])
            case nodes.Sequence(items):
                flow = either_way(*scopes)
                for item in items:
                    scopes = union(*flow) or scopes
                    flow = self._walk_from(item, union(*flow), scopes, frame)
                    if isinstance(item, Simple) and item is not items[-1]:
                        flow = Flow(flow.ok, [scope for scope in flow.failed if not scope.get(EXITS_ON_ERROR)])
                return flow
            case nodes.Chain():
                return self._chain(node, scopes, frame)
            case nodes.Not(body):
                ok, failed = self._walk(body, scopes, frame)
                return Flow(failed, ok)
            case nodes.If():
                return self._if(node, scopes, frame)
            case nodes.While(condition, body):
                ok, failed = self._walk(condition, scopes, frame)
                inner = replace(frame, left_loop=[])
                return either_way(*union(failed, ok, *self._walk_from(body, ok, scopes, inner), inner.left_loop))
            case nodes.Function(name, body):
                self._functions[name] = body
                return either_way(*scopes)
            case _:
                return _merged([self._in_one_scope(node, scope, frame) for scope in scopes])

    def _walk_from(self, node: Node, scopes: list[Scope], otherwise: list[Scope], frame: _Frame) -> Flow:
        """Code that seems unreachable is still judged, in case we are wrong, but it changes nothing after it."""
        flow = self._walk(node, scopes or otherwise, frame)
        return flow if scopes else Flow([], [])

    def _chain(self, chain: nodes.Chain, scopes: list[Scope], frame: _Frame) -> Flow:
        ok, failed = self._walk(chain.first, scopes, frame)
        for operator, node in chain.links:
            if operator == "&&":
                ok, also_failed = self._walk_from(node, ok, scopes, frame)
                failed = union(failed, also_failed)
            else:
                also_ok, failed = self._walk_from(node, failed, scopes, frame)
                ok = union(ok, also_ok)
        return Flow(ok, failed)

    def _if(self, node: nodes.If, scopes: list[Scope], frame: _Frame) -> Flow:
        flows, undecided = [], scopes
        for condition, body in node.branches:
            ok, undecided = self._walk_from(condition, undecided, scopes, frame)
            flows.append(self._walk_from(body, ok, scopes, frame))
        return _merged([*flows, self._walk_from(node.otherwise, undecided, scopes, frame)])

    def _in_one_scope(
        self,
        node: nodes.Pipeline | nodes.Subshell | nodes.For | nodes.Case | nodes.Redirected,
        scope: Scope,
        frame: _Frame,
    ) -> Flow:
        match node:
            case nodes.Pipeline(stages):
                stdin = frame.stdin
                for stage in stages[:-1]:
                    stdin = tuple(self._capture(stage, scope, replace(frame, stdin=stdin)))
                self._walk(stages[-1], [scope], replace(frame, stdin=stdin))
                return either_way(scope)
            case nodes.Subshell(body):
                self._walk(body, [scope], frame)
                return either_way(scope)
            case nodes.For(name, items, body):
                scopes = [scope]
                for item in self._expander(scope, frame).arguments(items) or UNKNOWN_VALUE:
                    inner = replace(frame, left_loop=[])
                    flow = self._walk(body, [each.setting({name: (item,)}) for each in scopes], inner)
                    scopes = union(*flow, inner.left_loop) or scopes
                return either_way(*scopes)
            case nodes.Case(words, arms):
                self._expander(scope, frame).arguments(words)
                return _merged([either_way(scope), *(self._walk(arm, [scope], frame) for arm in arms)])
            case nodes.Redirected(body, redirects):
                return self._redirected(redirects, scope, frame, lambda inner: self._walk(body, [scope], inner))

    def _capture(self, node: Node, scope: Scope, frame: _Frame) -> list[Word]:
        frame = replace(frame, stdout=[])
        self._walk(node, [scope], frame)
        return frame.stdout

    def _expander(self, scope: Scope, frame: _Frame) -> Expander:
        return Expander(scope, lambda node: self._capture(node, scope, frame), self._ever_assigned, self._pace)

    def _simple(self, node: Simple, scope: Scope, frame: _Frame) -> Flow:
        self._pace.spend(8)
        argv = self._expander(scope, frame).arguments(node.words)
        assigned: dict[str, Value] = {}
        after = scope
        for assignment in node.assignments:
            value = self._expander(after, frame).value(assignment.value)
            if assignment.appends:
                before = after.get(assignment.name) or UNKNOWN_VALUE
                is_array = isinstance(assignment.value[-1], nodes.Array)
                value = (*before, *value) if is_array else (join((*before, *value)),)
            assigned[assignment.name] = value
            self._ever_assigned.update(() if argv and not node.declares else (assignment.name,))
            after = after.setting({assignment.name: value})

        def run(inner: _Frame) -> Flow:
            if argv and not node.declares:
                return self._run(argv, assigned, scope, inner, node.text)
            if not node.redirects or node.assignments:
                return either_way(_declared(argv, assigned, after, frame))
            inner.stdout.extend(inner.stdin)  # `$(<file)`
            return either_way(after)

        return self._redirected(node.redirects, scope, frame, run) if node.redirects else run(frame)

    def _redirected(
        self, redirects: Sequence[Redirect], scope: Scope, frame: _Frame, run: Callable[[_Frame], Flow]
    ) -> Flow:
        expander = self._expander(scope, frame)
        outputs: list[tuple[str, list[Word], bool]] = []
        for redirect in redirects:
            if redirect.operator == "<<<":
                text = join(expander.value(redirect.target), " ")
                frame = replace(frame, stdin=(Word.of(text + "\n", sources=text.sources),))
                continue
            for target in expander.arguments([redirect.target]):
                path = absolute(target, scope.cwd)
                if redirect.operator == "<":
                    # As `cat file |`, so that rules can see where the input comes from.
                    reader = replace(frame, stdin=(), stdout=[])
                    self._run([Word("cat"), Word("--"), target], {}, scope, reader, f"< {target}")
                    frame = replace(frame, stdin=tuple(reader.stdout))
                elif not (redirect.operator.endswith("&") and (target.isdigit() or target == "-")):
                    stream: list[Word] = []
                    if redirect.descriptor in ("", "1"):
                        frame = replace(frame, stdout=stream)
                    outputs.append((path, stream, redirect.operator.endswith(">>")))
        flow = run(frame)
        for path, stream, appends in [] if frame.remote else outputs:
            self._disk.redirect(path, stream, appends=appends)
        return flow

    def _run(self, argv: Sequence[Word], env: Mapping[str, Value], scope: Scope, frame: _Frame, text: str) -> Flow:
        self._pace.spend(len(argv) + sum(map(len, frame.stdin)) // 16)
        name = argv[0]
        if name in self._functions and name not in frame.calling:
            return self._call(argv, scope.setting(env), frame)
        command = Command(
            program=_program_name(name),
            args=tuple(argv[1:]),
            cwd=scope.cwd,
            text=text,
            stdin=frame.stdin,
            env={variable: " ".join(value) for variable, value in (scope.environment() | dict(env)).items()},
            wrappers=frame.wrappers,
            remote=frame.remote,
        )
        self.effects.commands.append(command)
        self._disk.run(command)
        if command.program == "trap":
            frame.traps.extend(Options(command.args).operands[:1])
        elif command.program in ("return", "break", "continue"):
            (frame.returned if command.program == "return" else frame.left_loop).append(scope)
            return Flow([], [])
        if flow := run_builtin(command, scope, self._disk.has_folder):
            return flow
        launches = launched_by(command)
        launches += run_inline(command, lambda file: self._disk.content_of(file, scope.cwd), self.effects, self._pace)
        if "/" in name and self._disk.content_of(name, scope.cwd):
            launches.append(Launch(argv, script_file=name))
        if not launches:
            frame.stdout.extend(output_of(command, lambda file: self._disk.content_of(file, scope.cwd)))
        flows = [self._launch(launch, command, env, scope, frame) for launch in launches]
        return flows[0] if launches and launches[0].same_shell else either_way(scope)

    def _call(self, argv: Sequence[Word], scope: Scope, frame: _Frame) -> Flow:
        frame = replace(frame, calling=(*frame.calling, argv[0]), local_names={"@"}, returned=[])
        flow = self._walk(self._functions[argv[0]], [scope.setting({"@": tuple(argv[1:])})], frame)
        outer = {name: scope.variables.get(name, UNKNOWN_VALUE) for name in frame.local_names}
        return either_way(*(each.setting(outer) for each in union(*flow, frame.returned)))

    def _launch(self, launch: Launch, by: Command, env: Mapping[str, Value], scope: Scope, frame: _Frame) -> Flow:
        env = {**env, **{name: (value,) for name, value in launch.env.items()}}
        if launch.remote:
            scope = Scope.starting(REMOTE_HOME, {"HOME": REMOTE_HOME})
        if launch.folder is not None:
            scope = scope.in_folder(launch.folder)
        frame = replace(
            frame,
            stdin=() if launch.took_stdin else frame.stdin,
            wrappers=(*frame.wrappers, by.program),
            remote=frame.remote or launch.remote,
        )
        script = launch.script
        if launch.script_file is not None and launch.script_file not in frame.calling:
            script = join(self._disk.content_of(launch.script_file, scope.cwd) or ())
            frame = replace(frame, calling=(*frame.calling, launch.script_file))
        if script is None:
            return either_way(scope) if launch.script_file else self._run(launch.argv, env, scope, frame, by.text)
        if launch.same_shell:
            return self._walk(parse(script, self._pace), [scope], frame)
        arguments = {"0": tuple(launch.argv[:1]) or UNKNOWN_VALUE, "@": tuple(launch.argv[1:])}
        self.script(script, scope.inherited().setting(env, export=True).setting(arguments), frame)
        return either_way(scope)


def _merged(flows: list[Flow]) -> Flow:
    if len(flows) == 1:
        return flows[0]
    return Flow(union(*(flow.ok for flow in flows)), union(*(flow.failed for flow in flows)))


def _declared(argv: Sequence[Word], assigned: Mapping[str, Value], scope: Scope, frame: _Frame) -> Scope:
    """The scope after plain assignments, or after `export`, `local` and their kin."""
    options = Options(argv[1:])
    names = [*assigned, *options.operands]
    if argv and (argv[0] == "export" or options.has("-x")):
        return scope.setting({name: scope.get(name) or UNKNOWN_VALUE for name in names}, export=True)
    if argv and argv[0] != "readonly":
        frame.local_names.update(names)
    return scope


def _program_name(word: str) -> str:
    """Lower case, because macOS finds `RM`; and without the version in `npx rimraf@5`."""
    name = word.rpartition("/")[2]
    return UNKNOWN if UNKNOWN in name else (name.partition("@")[0] or name).lower().removesuffix(".exe")
