"""Walk an inline program's tree, taking every branch, and record on its `Process` what it would do."""

from collections import ChainMap
from collections.abc import Callable, Sequence

from interlinked_harness.core.effects import Construct, Word
from interlinked_harness.core.pace import Pace
from interlinked_harness.shell.inline import tree
from interlinked_harness.shell.inline.library import LIBRARY
from interlinked_harness.shell.inline.operators import member_of, named, narrowed, operate
from interlinked_harness.shell.inline.orms import ORM_MODELS, observe, row_of
from interlinked_harness.shell.inline.own_databases import note_setting
from interlinked_harness.shell.inline.process import Process
from interlinked_harness.shell.inline.services import SERVICES
from interlinked_harness.shell.inline.system import SYSTEM
from interlinked_harness.shell.inline.tree import NOTHING, Function, Node, Operation, Unparsed
from interlinked_harness.shell.inline.values import (
    OPAQUE,
    Invocation,
    Items,
    NameTest,
    OpenFile,
    Table,
    Thing,
    Value,
    elements,
    shallow,
    text_of,
)

_MODELS = LIBRARY | SERVICES | SYSTEM | ORM_MODELS
_IMPORTERS = {"require", "import", "__import__", "importlib.import_module"}
_MODULE_ALIASES = {"fs-extra": "fs", "graceful-fs": "fs", "fs/promises": "fs"}
_EVALUATORS = {"eval", "python:exec"}
_FILTERS = {"filter", "select"}
# A script file's other callbacks are handlers and tests, which may never run.
_CALLS_BACK_AT_ONCE = {
    *(*_FILTERS, "forEach", "map", "each", "then", "open", "glob", "chdir", "mktmpdir", "loop"),
    *("transaction", "$transaction", "find_each", "with_connection", "disable_referential_integrity"),
}
_ENDS_FORKING = {"accept", "wait", "waitpid", "exit", "_exit", "break", "last", "exec", "execv", "execvp"}
_SPARE_STEPS = 20_000
_STEPS_PER_CHARACTER = 4


class Evaluator:
    def __init__(self, process: Process, read: Callable[[str], Node], pace: Pace) -> None:
        self._process = process
        self._read = read
        self._pace = pace
        self._steps_left = _SPARE_STEPS
        self._variables: ChainMap[str, Value] = ChainMap()
        self._starred: list[str] = []  # modules whose every name is imported
        self._was_called: dict[Function, bool] = {}
        self._running: dict[Function, list[Value]] = {}  # with what each has returned so far
        self._methods_called: list[str] = []

    def run(self, source: str) -> None:
        """Evaluate a program without running it, recording its effects on the process.

        Raises Unparsed if it cannot be parsed, or if it loops or grows out of proportion to its text.
        """
        self._steps_left += _STEPS_PER_CHARACTER * len(source)
        self._value(self._read(source))
        while self._process.script_file is None and not all(self._was_called.values()):
            for function in list(self._was_called):
                if not self._was_called[function]:
                    self._apply(function, ())

    def _spend(self, steps: int) -> None:
        self._pace.spend(steps)
        self._steps_left -= steps
        if self._steps_left < 0:
            raise Unparsed

    def _value(self, node: Node) -> Value:
        value = self._evaluate(node)
        self._spend(1 + (len(value) // 64 if isinstance(value, Word) else len(elements(value)) // 4))
        return value

    def _values(self, nodes: Sequence[Node]) -> list[Value]:
        values: list[Value] = []
        for node in nodes:
            if isinstance(node, Operation) and node.operator == "spread":
                values += elements(self._value(node.operands[0]))
            else:
                values.append(self._value(node))
        return values

    def _evaluate(self, node: Node) -> Value:
        match node:
            case tree.Text(text):
                return Word(text)
            case tree.Name(name):
                return self._variables[name] if name in self._variables else named(name, self._process)
            case tree.Member(of, key):
                return self._member(self._value(of), text_of(self._value(key)))
            case tree.Invoke():
                return self._invoke(node)
            case Operation():
                return self._operation(node)
            case tree.Mapping(entries):
                return Table(dict(zip((key for key, _ in entries), (self._value(v) for _, v in entries), strict=True)))
            case tree.Assign(target, assigned):
                self._bind(target, value := self._value(assigned))
                return value
            case Function():
                self._was_called.setdefault(node, False)
                return node
            case tree.Each(target, over, body):
                return self._each(self._value(over), lambda item: self._with(target, item, body))
            case tree.While(test, body):
                return self._while(test, body)
            case tree.When():
                return self._when(node)

    def _member(self, of: Value, key: Word) -> Value:
        if isinstance(of, Thing) and of.name == "Dir" and "*" in key:  # Ruby's Dir["*.log"]
            return self._call(Invocation("Dir.glob", of, (key,)))
        if isinstance(of, Thing) and (stored := f"{of.name}.{key}") in self._variables:
            return self._variables[stored]
        return member_of(of, key, self._process)

    def _operation(self, node: Operation) -> Value:
        if node.operator == "block":
            return self._block(node.operands)
        if node.operator == "class":
            self._process.classes += 1
            self._block(node.operands)
            self._process.classes -= 1
            return OPAQUE
        operands = self._values(node.operands)
        if node.operator == "import":
            return self._module(text_of(operands[0]))
        if node.operator == "return" and self._running:
            self._running[next(reversed(self._running))] += operands
        return operate(node.operator, operands)

    def _module(self, name: str) -> Value:
        name = name.removeprefix("node:").removeprefix("npm:")
        return named(_MODULE_ALIASES.get(name, name), self._process)

    def _block(self, statements: Sequence[Node]) -> Value:
        for each in statements:  # most of these languages allow a call above its function
            if isinstance(each, tree.Assign) and isinstance(each.value, Function):
                self._value(each)
        value: Value = Items(())
        conditions = self._process.conditions
        for at, each in enumerate(statements):
            if isinstance(each, tree.When) and each.then in (
                Operation("skip"),
                Operation("block", (Operation("skip"),)),
            ):
                test = self._value(each.test)
                if isinstance(test, NameTest) and test.is_negated:
                    value = self._narrowing(test, Operation("block", (each.otherwise, *statements[at + 1 :])))
                    break
                self._process.conditions += 1  # the rest of the block may be skipped
                self._value(each.otherwise)
            else:
                value = self._value(each)
        self._process.conditions = conditions
        return value

    def _when(self, node: tree.When) -> Value:
        test = self._value(node.test)
        if isinstance(test, NameTest) and not test.is_negated:
            picked = self._narrowing(test, node.then)
            self._value(node.otherwise)
            return picked
        self._process.conditions += 1
        then, otherwise = self._value(node.then), self._value(node.otherwise)
        self._process.conditions -= 1
        return then if isinstance(then, Word) or node.otherwise is NOTHING else otherwise

    def _narrowing(self, test: NameTest, body: Node) -> Value:
        """Walk `body` with each tested glob narrowed to the names that pass the test."""
        results: list[Value] = []
        for name in test.globs:
            self._spend(len(self._variables))
            before = dict(self._variables)
            after = {key: new for key, old in before.items() if (new := narrowed(old, test, name)) is not old}
            self._variables.update(after)
            results += elements(self._value(body))
            self._variables.update({key: before[key] for key in after})
        return Items(tuple(results))

    def _with(self, target: Node, value: Value, body: Node) -> Value:
        self._bind(target, value)
        return self._value(body)

    def _each(self, over: Value, step: Callable[[Value], Value]) -> Value:
        """Apply `step` to each item of a collection, and gather the results.

        An empty list gets one unknown item, since it may have been filled in ways that we do not follow.
        """
        item = Thing(holds=over.holds) if isinstance(over, Thing) else OPAQUE
        item = row_of(over, self._process) or item
        items = over.values if isinstance(over, Items) and over.values else (item,)
        return Items(tuple(result for each in items for result in elements(step(each))))

    def _while(self, test: Node, body: Node) -> Value:
        start = len(self._methods_called)
        is_endless = self._value(test) in ("true", "1") or "fork" in self._methods_called[start:]
        self._value(body)
        called = set(self._methods_called[start:])
        if is_endless and called & {"fork", "pcntl_fork"} and not called & _ENDS_FORKING:
            self._process.constructs.append(Construct("fork-bomb", self._process.command.text))
        return OPAQUE

    def _bind(self, target: Node, value: Value) -> None:
        match target:
            case tree.Name("*") if isinstance(value, Thing):
                self._starred = [*self._starred[-7:], value.name.removesuffix("*")]
            case tree.Name(name):
                self._variables[name] = value
            case tree.Member(tree.Name(name), tree.Text(key)):
                owner = self._variables.get(name)
                if isinstance(owner, Table):
                    self._spend(len(owner.entries) // 16)
                    self._variables[name] = Table({**owner.entries, key: value})
                else:
                    self._variables[f"{name}.{key}"] = value
                if isinstance(value, OpenFile):
                    self._process.hand_over(value.path)
            case tree.Member(tree.Member() as settings, tree.Text(key)):
                note_setting(self._value(settings), key, value, self._process)
            case Operation("list", targets):
                for at, each in enumerate(targets):
                    known = value.values[at : at + 1] if isinstance(value, Items) else ()
                    self._bind(each, known[0] if known else Thing(holds=getattr(value, "holds", frozenset())))
            case tree.Mapping(entries):
                for key, each in entries:
                    self._bind(each, member_of(value, key, self._process))
            case _:
                pass

    def _invoke(self, node: tree.Invoke) -> Value:
        receiver: Value = OPAQUE
        if isinstance(node.callee, tree.Member):
            receiver, method = self._value(node.callee.of), text_of(self._value(node.callee.key))
            callee = receiver.entries.get(method) if isinstance(receiver, Table) else None
            name = f"{receiver.name[-200:] or '?'}.{method}" if isinstance(receiver, Thing) else f".{method}"
        else:
            callee = self._value(node.callee)
            name = callee.name if isinstance(callee, Thing) else "?"
            receiver = callee if isinstance(callee, Thing) else OPAQUE
        args = tuple(self._values(node.args))
        if isinstance(callee, Function):
            return self._apply(callee, args)
        if name in (".append", ".push", ".add", ".extend") and isinstance(node.callee, tree.Member):
            added = list(args)
            if name == ".extend":
                added = [each for arg in args for each in elements(arg)]
            self._bind(node.callee.of, Items((*elements(receiver), *added)))
        return self._call(Invocation(name, receiver, args))

    def _call(self, call: Invocation) -> Value:
        self._methods_called.append(call.method)
        keys = (*call.keys(self._process.language), *self._starred_names(call))
        if call.name in _IMPORTERS:
            return self._module(call.text(0))
        if keys[0] in _EVALUATORS or call.name in _EVALUATORS:
            return self._value(self._read(call.text(0))) if isinstance(call.arg(0), Word) else OPAQUE
        if call.name in ("map", "array_map") and call.args:
            return self._each(call.args[-1], lambda item: self._call_value(call.args[0], item))
        if call.name == "getattr":
            return member_of(call.arg(0), call.text(1), self._process)
        observe(call, self._process)
        model = next((_MODELS[key] for key in keys if key in _MODELS), None)
        if model is None and call.name.startswith("<content>."):
            model = _MODELS[".replace"] if call.method.startswith("replace") else None
        if model is None:
            for each in shallow(call.args):
                if isinstance(each, OpenFile):
                    self._process.hand_over(each.path)
        folder = self._process.cwd
        result = model(call, self._process) if model else None
        result = self._call_back(call, call.result() if result is None else result)
        if any(isinstance(each, Function) for each in call.args):  # Ruby's chdir lasts only for its block
            self._process.cwd = folder
        return result

    def _starred_names(self, call: Invocation) -> list[str]:
        return [name + call.name for module in self._starred for name in (module, f"{module.partition('.')[0]}.")]

    def _call_value(self, callee: Value, argument: Value) -> Value:
        if isinstance(callee, Function):
            return self._apply(callee, (argument,))
        name = callee.name if isinstance(callee, Thing) else text_of(callee)
        return self._call(Invocation(name, OPAQUE, (argument,)))

    def _call_back(self, call: Invocation, result: Value) -> Value:
        callback = next((each for each in call.args if isinstance(each, Function)), None)
        if callback is None and call.method in ("forEach", "map") and call.args:
            return self._each(call.receiver, lambda item: self._call_value(call.args[0], item))
        if callback is None or (self._process.script_file and call.method not in _CALLS_BACK_AT_ONCE):
            return result
        if call.name == "loop":
            return self._while(tree.Text("true"), tree.Invoke(callback))
        if call.method in _FILTERS:
            return self._each(call.receiver, lambda item: _passing(item, self._apply(callback, (item,))))
        subject = call.receiver if isinstance(call.receiver, Items) or call.method == "then" else result
        if isinstance(subject, Items) and call.method != "then":
            return self._each(subject, lambda item: self._apply(callback, (item,)))
        self._apply(callback, (OPAQUE, subject) if call.method == "readdir" else (subject,))
        return result

    def _apply(self, function: Function, args: Sequence[Value]) -> Value:
        if function in self._running:
            return OPAQUE
        self._was_called[function] = True
        self._running[function] = []
        outer, self._variables = self._variables, self._variables.new_child({"$_": Items(tuple(args))})
        self._receive(function.parameters, args)
        last = self._value(function.body)
        self._variables = outer
        returned = self._running.pop(function)
        if returned:
            return returned[-1]
        return OPAQUE if last == Items(()) else last

    def _receive(self, parameters: Sequence[Node], args: Sequence[Value]) -> None:
        by_name = args[-1].entries if args and isinstance(args[-1], Table) else {}
        for at, parameter in enumerate(parameters):
            target = parameter.target if isinstance(parameter, tree.Assign) else parameter
            if isinstance(target, Operation) and target.operator == "spread":
                self._bind(target.operands[0], Items(tuple(args[at:])))
            elif isinstance(target, tree.Name) and target.name in by_name:
                self._bind(target, by_name[target.name])
            elif at < len(args):
                self._bind(target, args[at])
            else:
                self._bind(target, self._value(parameter.value) if isinstance(parameter, tree.Assign) else OPAQUE)


def _passing(item: Value, test: Value) -> Value:
    if isinstance(test, NameTest) and not test.is_negated:
        return Items(tuple(narrowed(item, test, name) for name in test.globs))
    return Items((item,))
