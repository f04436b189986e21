"""Simulate one simple command: expand it, record its effects, and follow whatever it starts."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from interlinked_harness.core.effects import UNKNOWN, Command, Effects, Word
from interlinked_harness.core.pace import Pace
from interlinked_harness.shell import shapes
from interlinked_harness.shell.builtins import EXITS_ON_ERROR, Flow, either_way, run_builtin
from interlinked_harness.shell.disk import Disk, OwnFile
from interlinked_harness.shell.expand import Expander, join
from interlinked_harness.shell.frame import Frame
from interlinked_harness.shell.launch import Launch, settings_in
from interlinked_harness.shell.nodes import Array, Node, Redirect, Simple
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.outputs import output_of
from interlinked_harness.shell.reader import parse
from interlinked_harness.shell.remote_copies import REMOTE_HOME
from interlinked_harness.shell.scope import UNKNOWN_VALUE, Scope, Value, absolute, union

if TYPE_CHECKING:
    from interlinked_harness.shell.launching import Launches

_MOST_REDIRECTED = 32
_GIT_PROOFS = ("stash", "add", "commit", "checkout", "switch", "merge", "branch", "tag")
# Most calls use only these, and then a hook that has no daemon need not import what follows other programs.
_START_NOTHING = frozenset(
    ("ls", "cat", "head", "tail", "wc", "grep", "echo", "printf", "pwd", "test", "[", "cut", "tr", "uniq", "true")
)
_VERSIONED = {"python": "python", "py": "python", "pypy": "python", "pip": "pip", "php": "php", "nodejs": "node"}
_GNU_ON_A_MAC = frozenset(
    f"g{name}" for name in ("find", "xargs", "mv", "cp", "ln", "tee", "cat", "grep", "chmod", "chown", "shred", "env")
)


class Runner(ABC):
    """The half of the interpreter that handles simple commands. `Interpreter` adds the control flow."""

    def __init__(self, pace: Pace, own_file: OwnFile) -> None:
        self.effects = Effects()
        self.pace = pace
        self.functions: dict[str, Node] = {}
        self._aliases: dict[str, Word] = {}
        self._disk = Disk(self.effects, pace, own_file)
        self._ever_assigned: set[str] = set()

    @abstractmethod
    def walk(self, node: Node, scopes: list[Scope], frame: Frame) -> Flow:
        """Follow a part of the script from each of the scopes in which it may be reached."""

    def script(self, text: str, scope: Scope, frame: Frame) -> None:
        frame = replace(frame, traps=[])
        flow = self.walk(parse(text, self.pace), [scope], frame)
        for trap in frame.traps:
            for last in union(*flow) or [scope]:
                self.script(trap, last, replace(frame, wrappers=(*frame.wrappers, "trap")))

    def capture(self, node: Node, scope: Scope, frame: Frame) -> list[Word]:
        frame = replace(frame, stdout=[])
        self.walk(node, [scope], frame)
        return frame.stdout

    def expander(self, scope: Scope, frame: Frame) -> Expander:
        return Expander(scope, lambda node: self.capture(node, scope, frame), self._ever_assigned, self.pace)

    def simple(self, node: Simple, scope: Scope, frame: Frame) -> Flow:
        self.pace.spend(8)
        argv = self.expander(scope, frame).arguments(node.words)
        if ".." in node.text:
            self.effects.constructs += shapes.huge_ranges(node.words)
        if not (node.words or node.assignments) and all(">" in each.operator for each in node.redirects):
            argv = [Word(":")]
        is_program = bool(argv) and (not node.declares or _lists_variables(node, argv))
        assigned: dict[str, Value] = {}
        after = scope
        for assignment in node.assignments:
            value = self.expander(after, frame).value(assignment.value)
            if assignment.appends:
                before = after.get(assignment.name) or UNKNOWN_VALUE
                is_array = isinstance(assignment.value[-1], Array)
                value = (*before, *value) if is_array else (join((*before, *value)),)
            assigned[assignment.name] = value
            self._ever_assigned.update(() if is_program else (assignment.name,))
            after = after.setting({assignment.name: value})

        def run(inner: Frame) -> Flow:
            if is_program:
                return self._run(argv, assigned, scope, inner, node.text)
            if not node.redirects or node.assignments:
                return either_way(_declared(argv, assigned, after, frame))
            inner.stdout.extend(inner.stdin)  # `$(<file)`
            return either_way(after)

        return self.redirected(node.redirects, scope, frame, run) if node.redirects else run(frame)

    def redirected(
        self, redirects: Sequence[Redirect], scope: Scope, frame: Frame, run: Callable[[Frame], Flow]
    ) -> Flow:
        expander = self.expander(scope, frame)
        outputs: list[tuple[Word, list[Word], bool]] = []
        for redirect in redirects:
            if redirect.operator == "<<<":
                text = join(expander.value(redirect.target), " ")
                frame = replace(frame, stdin=(Word.of(text + "\n", sources=text.sources),))
                continue
            for target in expander.arguments([redirect.target]):
                if redirect.operator == "<":
                    # As `cat file |`, so that rules can see where the input comes from.
                    reader = replace(frame, stdin=(), stdout=[])
                    self._run([Word("cat"), Word("--"), target], {}, scope, reader, f"< {target}")
                    frame = replace(frame, stdin=tuple(reader.stdout))
                elif not (redirect.operator.endswith("&") and (target.isdigit() or target == "-")):
                    stream: list[Word] = []
                    if redirect.descriptor in ("", "1"):
                        frame = replace(frame, stdout=stream)
                    outputs.append((target, stream, redirect.operator.endswith(">>")))
        first = len(self.effects.commands)
        flow = run(frame)
        for name, stream, appends in outputs:
            if frame.remote:
                self._disk.redirect_remotely(name, scope.cwd, frame.parent, appends=appends)
            else:
                commands = self.effects.commands[first : first + _MOST_REDIRECTED]
                self._disk.redirect(name, scope.cwd, stream, commands, appends=appends)
        return flow

    def _run(self, argv: Sequence[Word], env: Mapping[str, Value], scope: Scope, frame: Frame, text: str) -> Flow:
        self.pace.spend(len(argv) + sum(map(len, frame.stdin)) // 16)
        # Each letter of `-abc` is an option of its own to every rule that reads them.
        self.pace.spend(sum(len(each) for each in argv if each.startswith("-") and not each.startswith("--")))
        name = argv[0]
        if name in self._aliases and f"alias {name}" not in frame.calling:
            # Whether a shell expands aliases depends on how it was started, so both readings are judged.
            body = parse(f'{self._aliases[name]} "$@"', self.pace)
            self._call(f"alias {name}", body, argv[1:], scope.setting(env, export=True), frame)
        if name in self.functions and name not in frame.calling:
            return self._call(name, self.functions[name], argv[1:], scope.setting(env), frame)
        given = {variable: " ".join(value) for variable, value in env.items()}
        command = Command(
            program=_program_name(name),
            spelled=name,
            args=tuple(argv[1:]),
            cwd=scope.cwd,
            text=text,
            stdin=frame.stdin,
            env={**scope.environment, **given} if given else scope.environment,
            wrappers=frame.wrappers,
            remote=frame.remote,
            background=frame.background,
            parent=frame.parent,
            succeeded=scope.succeeded,
        )
        self.effects.commands.append(command)
        self._disk.run(command, frame)
        if command.program == "trap":
            frame.traps.extend(Options(command.args).operands[:1])
        elif command.program == "alias":
            self._aliases |= settings_in(command.args)
        elif command.program in ("return", "break", "continue"):
            (frame.returned if command.program == "return" else frame.left_loop).append(scope)
            return Flow([], [])
        return run_builtin(command, scope, self._disk.has_folder) or self._start(command, name, env, scope, frame)

    @cached_property
    def _launches(self) -> "Launches":
        from interlinked_harness.shell.launching import Launches

        return Launches(self.effects, self.pace)

    def _start(self, command: Command, name: Word, env: Mapping[str, Value], scope: Scope, frame: Frame) -> Flow:
        def read_file(file: Word) -> Value | None:
            return self._disk.content_of(file, scope.cwd)

        launches = [] if name in _START_NOTHING else self._launches.of(command, name, read_file)
        commands_before = len(self.effects.commands)
        flows = [self._launch(launch, command, env, scope, frame) for launch in launches]
        if len(self.effects.commands) == commands_before:
            frame.stdout.extend(output_of(command, read_file))
        if launches and launches[0].same_shell:
            return flows[0]
        if _proves_something(command):
            return Flow([replace(scope, succeeded=(*scope.succeeded[-3:], command))], [scope])
        return Flow([scope], [scope])

    def _call(self, name: str, body: Node, args: Sequence[Word], scope: Scope, frame: Frame) -> Flow:
        frame = replace(frame, calling=(*frame.calling, name), local_names={"@"}, returned=[])
        flow = self.walk(body, [scope.setting({"@": tuple(args)})], frame)
        outer = {local: scope.variables.get(local, UNKNOWN_VALUE) for local in frame.local_names}
        return either_way(*union(each.setting(outer) for each in union(*flow, frame.returned)))

    def _launch(self, launch: Launch, by: Command, env: Mapping[str, Value], scope: Scope, frame: Frame) -> Flow:
        env = {**env, **{name: (value,) for name, value in launch.env.items()}}
        if launch.remote:
            scope = Scope.starting(REMOTE_HOME, {"HOME": REMOTE_HOME})
        if launch.folder is not None:
            scope = scope.in_folder(launch.folder)
        frame = replace(
            frame,
            stdin=() if launch.took_stdin else frame.stdin,
            wrappers=(*frame.wrappers, by.program),
            parent=by,
            remote=frame.remote or launch.remote,
            mounts=launch.mounts if launch.remote else frame.mounts,
        )
        if launch.package_script is not None:
            from interlinked_harness.shell.own_scripts import package_scripts

            for name, step in package_scripts(launch, scope.cwd, self._disk, self.pace):
                if name not in frame.calling:
                    inner = replace(frame, calling=(*frame.calling, name), in_file=True)
                    self._shell(step.script or "", step, env, scope.in_folder(step.folder or "."), inner)
            return either_way(scope)
        if launch.script_file is not None:
            path = os.path.normpath(absolute(launch.script_file, scope.cwd))
            content = None if path in frame.calling else self._disk.content_of(launch.script_file, scope.cwd)
            if content is None:
                return either_way(scope)
            frame = replace(frame, calling=(*frame.calling, path), in_file=not path.startswith("/dev/"))
            return self._shell(join(content), launch, env, scope, frame)
        if launch.script is None:
            return self._run(launch.argv, env, scope, frame, by.text)
        return self._shell(launch.script, launch, env, scope, replace(frame, in_file=frame.in_file or launch.in_file))

    def _shell(self, text: str, launch: Launch, env: Mapping[str, Value], scope: Scope, frame: Frame) -> Flow:
        own: dict[str, Value] = {"BASH_SOURCE": (launch.script_file,)} if launch.script_file else {}
        if launch.same_shell:
            return self.walk(parse(text, self.pace), [scope.setting(own)], frame)
        own |= {"0": tuple(launch.argv[:1]) or UNKNOWN_VALUE, "@": tuple(launch.argv[1:])}
        own |= {EXITS_ON_ERROR: UNKNOWN_VALUE} if launch.exits_on_error else {}
        self.script(text, scope.inherited().setting(env, export=True).setting(own), frame)
        return either_way(scope)


def _proves_something(command: Command) -> bool:
    """Return whether rules care that this command succeeded, because it saves work or creates something new."""
    if command.program == "git":
        return any(name in _GIT_PROOFS for name in command.args[:1])
    return command.program in ("createdb", "psql") or (
        command.program in ("docker", "podman") and "--name" in command.text
    )


def _lists_variables(node: Simple, argv: Sequence[Word]) -> bool:
    options = Options(argv[1:])
    return not node.assignments and (not options.operands or options.has("-p"))


def _declared(argv: Sequence[Word], assigned: Mapping[str, Value], scope: Scope, frame: Frame) -> Scope:
    """Return the scope after plain assignments, or after `export`, `local` and similar builtins."""
    if not argv:
        return scope
    options = Options(argv[1:])
    names = [*assigned, *options.operands]
    if argv[0] == "export" or options.has("-x"):
        return scope.setting({name: scope.get(name) or UNKNOWN_VALUE for name in names}, export=True)
    if argv[0] != "readonly":
        frame.local_names.update(names)
    return scope


def _program_name(word: str) -> str:
    """Normalise a command word to the program name that rules match on.

    It is lower-cased, because macOS finds `RM`, and loses any version, as in `npx rimraf@5`.
    """
    name = word.rpartition("/")[2].removeprefix("=")  # zsh expands `=rm` to its path
    if UNKNOWN in name:
        return UNKNOWN
    name = (name.partition("@")[0] or name).lower().removesuffix(".exe")
    return name[1:] if name in _GNU_ON_A_MAC else _VERSIONED.get(name.rstrip("0123456789."), name)
