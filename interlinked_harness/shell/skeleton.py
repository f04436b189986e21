"""Parse a script's structure: tree-sitter-bash parses its keywords and operators, and we put the commands back."""

import threading
from collections.abc import Iterable
from itertools import pairwise

import tree_sitter
import tree_sitter_bash

from interlinked_harness.core.pace import Pace
from interlinked_harness.shell import nodes
from interlinked_harness.shell.nodes import Node, Redirect, Simple, bare_text

_LANGUAGE = tree_sitter.Language(tree_sitter_bash.language())
_NOTHING = nodes.Sequence(())
_SEPARATORS = ("\n", ";", "&")
_EXPECTS_A_COMMAND = (*_SEPARATORS, "&&", "||", "|", "(", "()", "{", "if", "then", "elif", "else", "while", "until")
_LIST_OPERATORS = frozenset((";", "&", "&&", "||", "|"))
_local = threading.local()


_Links = list[tuple[str, list[Node]]]  # `&&` or `||`, and the stages of the pipeline that follows it


class Skeleton:
    def __init__(self) -> None:
        self._tokens: list[str] = []
        self._length = 0
        self._commands: list[Simple] = []
        self._redirects: dict[int, list[Redirect]] = {}  # by the offset at which their compound command ends
        self._closed_at: int | None = None
        self._operators = 0

    def add(self, token: str) -> None:
        if token == "\n":
            if not self._tokens or self._tokens[-1] in (*_EXPECTS_A_COMMAND, "do", "p)"):
                return
            token = ";"
        self._tokens.append(token)
        self._operators += token in _LIST_OPERATORS
        self._length += len(token) + 1
        self._closed_at = None

    def add_command(self, command: Simple) -> None:
        self.add(f"c{len(self._commands)}")
        self._commands.append(command)

    def close(self, token: str) -> None:
        if token in ("fi", "done", "}") and self._closed_at is not None:
            self.add(";")  # bash lets one closing keyword follow another; the grammar does not always
        self.add(token)
        self._closed_at = self._length - 1

    def redirect_compound(self, redirect: Redirect) -> bool:
        if self._closed_at is not None:
            self._redirects.setdefault(self._closed_at, []).append(redirect)
        return self._closed_at is not None

    def build(self, pace: Pace) -> Node:
        if len(self._tokens) == len(self._commands) == 1:
            return self._commands[0]
        if self._is_plausible():
            if len(self._tokens) == len(self._commands) + self._operators:
                return self._plain_list()
            # Recovering from an error takes time that grows with the square of the input.
            pace.spend(len(self._tokens) ** 2 // 32)
            if not hasattr(_local, "parser"):
                _local.parser = tree_sitter.Parser(_LANGUAGE)
            root = _local.parser.parse(" ".join(self._tokens).encode()).root_node
            if not root.has_error and (tree := _Builder(self._commands, self._redirects).whole(root)):
                return tree
        # Bash would refuse this text, but another shell may not: judge each command as if it ran.
        loose = (nodes.Redirected(_NOTHING, tuple(redirects)) for redirects in self._redirects.values())
        return nodes.Sequence((*self._commands, *loose))

    def _plain_list(self) -> Node:
        """Build the tree for a command line that has no nesting, without tree-sitter.

        Most command lines are like this, and calling the parser would double their cost.
        """
        commands = iter(self._commands)
        items: list[Node] = []
        links: _Links = [("", [])]
        for token in (*self._tokens, ";"):
            if token in ("&&", "||"):
                links.append((token, []))
            elif token not in _LIST_OPERATORS:
                links[-1][1].append(next(commands))
            elif token != "|" and links[0][1]:
                items.append(nodes.Subshell(_chained(links), background=True) if token == "&" else _chained(links))
                links = [("", [])]
        return items[0] if len(items) == 1 else nodes.Sequence(tuple(items))

    def _is_plausible(self) -> bool:
        """Return whether every pipe, `&&` and `||` has something on both sides.

        This spares the parser the commonest broken input, a cut-off or table-like line, on which it is slowest.
        """
        joins = ("|", "&&", "||")
        return not any(
            (left in joins and right in (*joins, *_SEPARATORS)) or (left in _SEPARATORS and right in joins)
            for left, right in pairwise((";", *self._tokens, ";"))
        )


def _chained(links: _Links) -> Node:
    joined = [(join, stages[0] if len(stages) == 1 else nodes.Pipeline(tuple(stages))) for join, stages in links]
    return nodes.Chain(joined[0][1], tuple(joined[1:])) if len(joined) > 1 else joined[0][1]


class _Builder:
    def __init__(self, commands: list[Simple], redirects: dict[int, list[Redirect]]) -> None:
        self._unplaced = {f"c{number}".encode(): command for number, command in enumerate(commands)}
        self._redirects = dict(redirects)

    def whole(self, root: tree_sitter.Node) -> Node | None:
        """Convert tree-sitter's parse of the skeleton into our tree.

        Returns None unless every command and redirect was placed in it, so that a misparse cannot hide one.
        """
        try:
            tree = self._node(root)
        except LookupError:
            return None
        return None if self._unplaced or self._redirects else tree

    def _command(self, placeholder: tree_sitter.Node) -> Simple:
        return self._unplaced.pop(placeholder.text or b"")

    def _node(self, node: tree_sitter.Node) -> Node:
        if node.type == "command":
            return self._command(node)
        built = self._compound(node, node.children)
        # A loop and its body end together, and the redirect is the loop's.
        redirects = None if node.type == "do_group" else self._redirects.pop(node.end_byte, None)
        return nodes.Redirected(built, tuple(redirects)) if redirects else built

    def _compound(self, node: tree_sitter.Node, children: list[tree_sitter.Node]) -> Node:
        match node.type:
            case "program" | "compound_statement" | "do_group" | "else_clause":
                return self._sequence(children)
            case "subshell":
                return nodes.Subshell(self._sequence(children))
            case "list" | "pipeline":
                return self._chain(node)
            case "negated_command":
                return nodes.Not(self._node(children[1]))
            case "if_statement":
                return self._if(children)
            case "while_statement":
                condition = self._sequence(children[:-1])
                is_until = children[0].type == "until"
                return nodes.While(nodes.Not(condition) if is_until else condition, self._node(children[-1]))
            case "for_statement":
                name, *items = self._command(children[3]).words
                return nodes.For(bare_text(name), tuple(items), self._node(children[-1]))
            case "case_statement":
                arms = (self._sequence(item.children[2:]) for item in children if item.type == "case_item")
                return nodes.Case(tuple(self._command(children[1]).words), tuple(arms))
            case "function_definition":
                header = self._command(children[0]).words[0]
                return nodes.Function(bare_text(header), self._node(children[-1]))
            case _:
                raise LookupError(node.type)

    def _sequence(self, children: Iterable[tree_sitter.Node]) -> Node:
        items: list[Node] = []
        for child in children:
            if child.is_named:
                items.append(self._node(child))
            elif child.type == "&":
                items[-1] = nodes.Subshell(items[-1], background=True)
        return items[0] if len(items) == 1 else nodes.Sequence(tuple(items))

    def _chain(self, node: tree_sitter.Node) -> Node:
        """Flatten a chain of pipes, `&&` and `||`. It avoids recursion, since a long chain is a deep tree."""
        links: _Links = [("", [])]
        pending = [node]
        while pending:
            child = pending.pop()
            if child.type in ("list", "pipeline"):
                pending += reversed(child.children)
            elif child.is_named:
                links[-1][1].append(self._node(child))
            elif child.type != "|":
                links.append((child.type, []))
        return _chained(links)

    def _if(self, children: list[tree_sitter.Node]) -> Node:
        clauses = ("elif_clause", "else_clause")
        branches = [self._branch([child for child in children if child.type not in clauses])]
        branches += (self._branch(child.children) for child in children if child.type == "elif_clause")
        otherwise = [self._node(child) for child in children if child.type == "else_clause"]
        return nodes.If(tuple(branches), otherwise[0] if otherwise else _NOTHING)

    def _branch(self, children: list[tree_sitter.Node]) -> tuple[Node, Node]:
        then = [child.type for child in children].index("then")
        return self._sequence(children[:then]), self._sequence(children[then:])
