"""Detect hazards in a script's structure, such as fork bombs and endless loops, whichever programs it runs."""

from collections.abc import Iterable, Iterator, Mapping
from math import prod

from interlinked_harness.core.effects import Command, Construct, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.pace import Pace
from interlinked_harness.shell import nodes
from interlinked_harness.shell.frame import Frame
from interlinked_harness.shell.nodes import Node, RawWord, Simple, Text, bare_text

DETACHERS = frozenset(("nohup", "setsid"))

_HUGE = 1_000_000
_RANGE = lazy_regex(r"\{(-?\d{1,18})\.\.(-?\d{1,18})(?:\.\.-?(\d{1,18}))?\}")
_INTEGER = lazy_regex(r"-?\d{1,18}")
_ALWAYS_TRUE = lazy_regex(r"(?:/usr)?(?:/bin/)?true|:|\[\[? +(?:1|true) +\]\]?|\(\( *1 *\)\)|sleep [\d.]+[smh]?")
_IDLE = (":", "true", "false", "continue")
_TESTS = ("[", "test", "")  # `[[` and `((` have no name
_WAYS_OUT = ("break", "exit", "return", "exec")
_DEEPEST_CALL = 3


def multiplies(name: str, functions: Mapping[str, Node], pace: Pace) -> bool:
    """Return whether a function always calls itself in a new process, as a fork bomb does."""
    reached = {(name, False)}
    for _ in range(_DEEPEST_CALL):
        calls = (_sure_calls(functions[each], forked, pace) for each, forked in reached if each in functions)
        reached = {call for each in calls for call in each}
        if (name, True) in reached:
            return True
    return False


def of_loop(loop: nodes.While | nodes.For, frame: Frame, pace: Pace) -> Iterator[Construct]:
    if not _is_endless(loop) or {"timeout", "gtimeout"} & set(frame.wrappers):
        return
    commands = list(_commands(loop.body, pace))
    names = {_name(command) for command in commands}
    if not names.isdisjoint(_WAYS_OUT):
        return
    text = f"an endless loop of: {'; '.join(command.text for command in commands[:4])}"
    waits = isinstance(loop, nodes.While) and _name(loop.condition) == "sleep"
    items = loop.body.items if isinstance(loop.body, nodes.Sequence) else (loop.body,)
    if not waits and all(isinstance(item, nodes.Subshell) and item.background for item in items):
        yield Construct("fork-bomb", text)
    elif not waits and all(isinstance(item, Simple) and _name(item) in _IDLE for item in items):
        yield Construct("spin", text)
    elif not DETACHERS.isdisjoint(frame.wrappers):
        yield Construct("detached-loop", text)
    elif frame.background:
        yield Construct("background-loop", text)


def huge_ranges(words: Iterable[RawWord], loop_items: Iterable[Word] = ()) -> Iterator[Construct]:
    """Find ranges that are large enough to exhaust memory.

    The shell holds a whole brace range in memory at once, and likewise all that `seq` prints for a loop.
    """
    for word in words:
        text = "".join(part.text for part in word if isinstance(part, Text) and not part.quoted)
        sizes = [_count(int(low), int(high), int(step or 1)) for low, high, step in _RANGE.findall(text)[:32]]
        if prod(sizes) >= _HUGE:
            yield Construct("huge-range", text)
    for source in {source for item in loop_items for source in item.sources}:
        if source.program == "seq" and _lines_of_seq(source) >= _HUGE:
            yield Construct("huge-range", source.text)


def _count(first: int, last: int, step: int) -> int:
    return abs(last - first) // (abs(step) or 1) + 1


def _lines_of_seq(command: Command) -> int:
    numbers = [int(arg) for arg in command.args if _INTEGER.fullmatch(arg)]
    if not numbers:
        return 0
    return _count(numbers[0] if numbers[1:] else 1, numbers[-1], numbers[1] if numbers[2:] else 1)


def _name(node: Node) -> str | None:
    return bare_text(node.words[0]) if isinstance(node, Simple) and node.words else None


def _is_endless(loop: nodes.While | nodes.For) -> bool:
    if isinstance(loop, nodes.For):
        header = loop.items[0][0] if not loop.name and loop.items else None
        if not isinstance(header, nodes.Opaque):
            return False
        clauses = "".join(part.text if isinstance(part, Text) else "$" for part in header.inner).split(";")
        return len(clauses) == 3 and clauses[1].strip() in ("", "1")
    if isinstance(loop.condition, nodes.Not):
        return _name(loop.condition.body) == "false"
    return isinstance(loop.condition, Simple) and _ALWAYS_TRUE.fullmatch(loop.condition.text[:64]) is not None


def _children(node: Node) -> Iterable[Node]:
    match node:
        case Simple() | nodes.Function():
            return ()
        case nodes.Sequence(items) | nodes.Pipeline(items) | nodes.Case(_, _, items):
            return items
        case nodes.Chain(first, links):
            return (first, *(link for _, link in links))
        case nodes.If(branches, otherwise):
            return (*(part for branch in branches for part in branch), otherwise)
        case _:
            return (node.body,)


def _commands(node: Node, pace: Pace) -> Iterator[Simple]:
    pace.spend()
    if isinstance(node, Simple):
        yield node
    for child in _children(node):
        yield from _commands(child, pace)


def _sure_calls(body: Node, forked: bool, pace: Pace) -> Iterator[tuple[str, bool]]:
    """Yield the commands that run before anything could end a recursion, and whether each gets a new process."""
    pending = [(body, forked)]
    while pending:
        pace.spend()
        node, forked = pending.pop()
        if isinstance(node, nodes.If | nodes.Case | nodes.For | nodes.While) or _name(node) in (*_TESTS, *_WAYS_OUT):
            return
        if name := _name(node):
            yield name, forked
        forks = isinstance(node, nodes.Pipeline) or (isinstance(node, nodes.Subshell) and node.background)
        pending += reversed([(child, forked or forks) for child in _children(node)])
