"""Parse tokens into the common tree for inline programs.

One forgiving grammar serves every language, and skips whatever it does not know.

Tree-sitter is not used here. We ship no grammar for Perl or awk, and each of the other four grammars has its own node
types, which would each need a translation into the common tree. Loading one would also add about 7 ms to every hook
that runs without a daemon.
"""

from collections.abc import Sequence

from interlinked_harness.core.effects import UNKNOWN
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.shell.inline import tree
from interlinked_harness.shell.inline.tokens import Token, tokens_of
from interlinked_harness.shell.inline.tree import NOTHING, Assign, Invoke, Member, Name, Node, Operation, Text

_END = Token("end")
_LEVELS = ("or and", "= += .=", "?", "|| ??", "&&", "== === != !== eq ne =~ < > <= >= >> << |", "+ - . ..", "* / %")
_STRENGTH = {operator: level for level, operators in enumerate(_LEVELS, 1) for operator in operators.split()}
_SPELLINGS = {
    "or": "||",
    "??": "||",
    "and": "&&",
    "===": "==",
    "eq": "==",
    "!==": "!=",
    "ne": "!=",
    ".": "+",
    "..": "+",
}
_DECLARATIONS = ("const", "let", "var", "my", "our", "local")
_NOISE = {*_DECLARATIONS, "await", "async", "new", "void", "export", "try", "finally", "else", "then", "BEGIN", "END"}
_MODIFIERS = ("if", "unless", "while", "until", "for", "foreach")
_NEVER_AN_ARGUMENT = {*_MODIFIERS, *_STRENGTH, "do", "end", "then", "else", "in", "x"}
_BARE_CALLS = ("fork", "unlink", "wait", "exit", "break", "last", "shift")
_PLAIN_REGEX = lazy_regex(r"/((?:\w|\\\.)+)\$/\w*")
_TOPIC = Name("$_")


def read_program(source: str, language: str) -> Node:
    return _Reader(tokens_of(source, language), language).block()


def _listed(items: Sequence[Node]) -> Node:
    return items[0] if len(items) == 1 else Operation("list", tuple(items))


class _Reader:
    def __init__(self, tokens: Sequence[Token], language: str) -> None:
        ignores_lines = language in ("perl", "php")
        self._pending = [
            each for each in reversed(tokens) if not (ignores_lines and each == Token("end", "\n", (), each.is_spaced))
        ]
        self._language = language
        self._uses_end = language in ("ruby", "lua")

    def _peek(self, ahead: int = 0) -> Token:
        return self._pending[-1 - ahead] if ahead < len(self._pending) else _END

    def _next(self) -> Token:
        return self._pending.pop() if self._pending else _END

    def _sees(self, *texts: str, ahead: int = 0) -> bool:
        token = self._peek(ahead)
        return token.text in texts and token.kind not in ("literal", "words")

    def _accept(self, *texts: str) -> Token | None:
        return self._next() if self._sees(*texts) else None

    def _within(self, group: Token) -> "_Reader":
        return _Reader(group.inside, self._language)

    def block(self) -> Node:
        statements: list[Node] = []
        while self._pending and not (self._uses_end and self._accept("end")):
            if not self._accept("\n", ";", ","):
                statements.append(self._statement())
        return Operation("block", tuple(statements))

    def items(self, *, in_brackets: bool = True) -> tuple[Node, ...]:
        """Read a list of arguments or elements. Those that have a key are gathered into one `Mapping` at the end."""
        plain: list[Node] = []
        keyed: list[tuple[str, Node]] = []
        while self._pending:
            if in_brackets and self._accept(",", "\n", ";", ":"):
                continue
            is_callback = self._sees("&") or (self._language == "js" and self._sees("=>", ahead=1))
            if self._sees(":", "=>", ahead=1) and not is_callback:
                key, _ = self._next(), self._next()
                keyed.append((key.text or "".join(each.text for each in key.inside), self._expression(1)))
            else:
                plain.append(self._expression(1))
            if not in_brackets and not self._accept(","):
                break
        return (*plain, tree.Mapping(tuple(keyed))) if keyed else tuple(plain)

    def _statement(self) -> Node:
        if keyword := self._accept(*_MODIFIERS):
            return self._compound(keyword.text)
        if self._language == "js" and self._sees("import") and not self._sees("(", ".", ahead=1):
            return self._import()
        if self._language == "js" and self._sees_class_or_method():
            return self._class()
        node = self._within(self._next()).block() if self._sees("{") else self._expression()
        if self._language in ("ruby", "perl") and (keyword := self._accept(*_MODIFIERS)):
            return _governed(keyword.text, _TOPIC, _listed(self.items(in_brackets=False)), node)
        return node

    def _sees_class_or_method(self) -> bool:
        at = int(self._sees("async", "export"))
        if self._sees("class", ahead=at):
            return self._peek(at + 1).kind == "name"
        is_a_name = self._peek(at).kind == "name" and not self._sees("function", "catch", "switch", ahead=at)
        return is_a_name and self._sees("(", ahead=at + 1) and self._sees("{", ahead=at + 2)

    def _class(self) -> Node:
        """Read a class, or a method of an object. Calls to these are not followed, so the body is only marked."""
        while self._pending and not self._sees("{"):
            self._next()
        return Operation("class", (self._within(self._next()).block(),))

    def _import(self) -> Node:
        targets: list[Node] = []
        while self._pending and self._peek().kind != "literal":
            if not self._accept("import", "*", "as", "from", ",", "\n"):
                targets.append(self._atom(self._next()))
        module = tree.imported(self._next().text)
        return Operation("block", tuple(Assign(target, module) for target in targets))

    def _compound(self, keyword: str) -> Node:
        target: Node = _TOPIC
        self._accept("my", "await")
        if keyword.startswith("for") and self._peek().kind == "name":
            target = Name(self._next().text)
            self._accept("in")
        if self._uses_end:
            head = self._expression(takes_block=False)
            self._accept("do", "then")
            return _governed(keyword, target, head, self.block())
        target, head = self._within(self._next())._head(target) if self._sees("(") else (target, NOTHING)
        if head == Text("true") and keyword == "for":
            keyword = "while"
        self._accept("\n")
        return _governed(keyword, target, head, self._statement())

    def _head(self, target: Node) -> tuple[Node, Node]:
        """Read the parentheses after a keyword, and return the loop's variable and its iterable or condition."""
        if all(each.kind == "end" for each in self._pending):
            return target, Text("true")
        self._accept(*_DECLARATIONS)
        first = self._expression()
        if self._accept("of", "in"):
            return first, self._expression()
        if self._accept("as"):
            return self._expression(), first
        return target, _listed((first, *self.items()))

    def _expression(self, weakest: int = 0, *, takes_block: bool = True) -> Node:
        left = self._postfix(self._operand(), takes_block=takes_block)
        while True:
            token = self._peek()
            if self._language == "awk" and self._starts_argument() and weakest < _STRENGTH["+"]:
                left = Operation("+", (left, self._expression(_STRENGTH["+"])))
                continue
            strength = _STRENGTH.get(token.text, 0) if token.kind in ("operator", "name") else 0
            if strength <= weakest:
                return left
            self._next()
            self._accept("\n")
            assigns = strength == _STRENGTH["="]
            left = self._combine(token.text, left, self._expression(strength - assigns, takes_block=takes_block))

    def _combine(self, operator: str, left: Node, right: Node) -> Node:
        if operator == "?":
            return tree.When(left, right, self._expression(1) if self._accept(":") else NOTHING)
        if operator in ("=", "+=", ".="):
            return Assign(left, right if operator == "=" else Operation("+", (left, right)))
        if operator == "=~":
            return Invoke(Member(right, Text("test")), (left,))
        if operator == "|" and self._language == "awk":
            return Invoke(Name("system"), (left,) if "getline" in repr(right)[:80] else (right, left))
        return Operation(_SPELLINGS.get(operator, operator), (left, right))

    def _operand(self) -> Node:
        while declared := self._accept(*_NOISE):
            if declared.text in _DECLARATIONS and self._sees(":", ahead=1):
                return self._without_type(Name(self._next().text))
        if self._peek().kind == "end":
            return NOTHING
        if self._language == "js" and self._sees("=>", ahead=1):
            declared, _ = self._next(), self._next()
            self._accept("\n")
            parameters = self._within(declared).items() if declared.kind == "group" else (Name(declared.text),)
            body = self._within(self._next()).block() if self._sees("{") else self._expression(1)
            return tree.Function(_without_types(parameters), body)
        if self._accept("function", "sub", "def"):
            return self._function()
        if prefix := self._accept("!", "not", "...", "return"):
            operator = {"not": "!", "...": "spread"}.get(prefix.text, prefix.text)
            return Operation(operator, (self._expression(0 if operator == "return" else len(_LEVELS)),))
        if self._accept("continue", "next"):
            return Operation("skip")
        if self._accept("@", "&", "\\"):
            return self._operand()
        token = self._next()
        return self._call_without_brackets(self._atom(token)) if token.kind == "name" else self._atom(token)

    def _without_type(self, name: Node) -> Node:
        while self._peek().kind != "end" and not self._sees("=", "of"):
            self._next()
        return name

    def _function(self) -> Node:
        name = self._next().text if self._peek().kind == "name" else ""
        parameters = _without_types(self._within(self._next()).items()) if self._sees("(") else ()
        while not self._uses_end and self._pending and not self._sees("{", ";"):
            self._next()
        function = tree.Function(parameters, self.block() if self._uses_end else self._within(self._next()).block())
        return Assign(Name(name), function) if name else function

    def _atom(self, token: Token) -> Node:
        match token.kind:
            case "name":
                plain = _PLAIN_REGEX.fullmatch(token.text)
                return Operation("ending", (Text(plain[1].replace("\\", "")),)) if plain else Name(token.text)
            case "literal":
                return Text(token.text)
            case "words":
                return Operation("list", tuple(map(Text, token.text.split())))
            case "template" | "shell":
                text = Operation("+", tuple(map(self._atom, token.inside)))
                return text if token.kind == "template" else Invoke(Name("system"), (text,))
            case "group" if token.text == "{":
                return self._within(token)._braces()
            case "group":
                items = self._within(token).items()
                return _listed(items) if token.text == "(" else Operation("list", items)
            case _:
                return Text(self._next().text) if token.text == ":" and self._language == "ruby" else NOTHING

    def _braces(self) -> Node:
        while self._accept("\n"):
            pass
        is_keyed = self._sees(":", "=>", ",", "as", "", ahead=1) or self._sees("...")
        if not is_keyed:
            return self.block()
        self._pending = [Token("operator", ":") if each.text == "as" else each for each in self._pending]
        entries: list[tuple[str, Node]] = []
        for item in self.items():
            key = item.name if isinstance(item, Name) else UNKNOWN
            entries += item.entries if isinstance(item, tree.Mapping) else [(key, item)]
        return tree.Mapping(tuple(entries))

    def _starts_argument(self) -> bool:
        token = self._peek()
        if token.kind == "name":
            return token.text not in _NEVER_AN_ARGUMENT
        if token.kind == "group":
            return token.is_spaced and token.text != "{" and self._language in ("ruby", "perl")
        return token.kind not in ("operator", "end")

    def _call_without_brackets(self, callee: Node) -> Node:
        name = callee.name if isinstance(callee, Name) else ""
        is_allowed = self._language in ("ruby", "perl") or (
            self._language != "js" and name in ("print", "printf", "echo")
        )
        if not is_allowed or name.startswith("$") or self._sees("("):
            return callee
        if self._language == "awk":
            return Invoke(callee, (self._expression(_STRENGTH["|"]),))
        if self._starts_argument():
            return Invoke(callee, self.items(in_brackets=False))
        if name in _BARE_CALLS:
            return Invoke(callee, (_TOPIC,))
        return Invoke(callee) if isinstance(callee, Member) and not self._sees("=") else callee

    def _postfix(self, node: Node, *, takes_block: bool) -> Node:
        dots = ("->", "::") if self._language in ("perl", "php") else (".", "?.", "::")
        while node is not NOTHING:
            if self._sees("\n") and self._sees(*dots, ahead=1):
                self._next()
            token = self._peek()
            if self._accept(*dots):
                if self._peek().kind == "name":
                    node = self._call_without_brackets(Member(node, Text(self._next().text)))
            elif self._sees("(") and not isinstance(node, Text | Assign):
                node = Invoke(node, self._within(self._next()).items())
            elif self._accept("["):
                node = Member(node, _listed(self._within(token).items()))
            elif self._language == "perl" and self._sees("{") and isinstance(node, Name) and node.name[0] == "$":
                node = Member(node, Text("".join(each.text for each in self._next().inside) or UNKNOWN))
            elif self._language == "ruby" and (self._sees("{") or (takes_block and self._sees("do"))):
                block = (self if self._next().text == "do" else self._within(token))._ruby_block()
                node = Invoke(node.callee, (*node.args, block)) if isinstance(node, Invoke) else Invoke(node, (block,))
            elif self._language in ("js", "lua") and token.kind == (
                "template" if self._language == "js" else "literal"
            ):
                node = Invoke(node, (self._atom(self._next()),))
            else:
                break
        return node

    def _ruby_block(self) -> Node:
        parameters: list[Node] = []
        if self._accept("|"):
            while self._pending and not self._accept("|"):
                if (token := self._next()).kind == "name":
                    parameters.append(Name(token.text))
        return tree.Function(tuple(parameters) or (Name("_1"),), self.block())


def _without_types(parameters: Sequence[Node]) -> tuple[Node, ...]:
    """Strip the type annotations from parameters.

    `(path: string)` parses as a keyed item. So does `({path})`, but there the key and the name are the same.
    """
    plain: list[Node] = []
    for each in parameters:
        is_typed = isinstance(each, tree.Mapping) and any(value != Name(key) for key, value in each.entries)
        plain += [Name(key) for key, _ in each.entries] if is_typed and isinstance(each, tree.Mapping) else [each]
    return tuple(plain)


def _governed(keyword: str, target: Node, head: Node, body: Node) -> Node:
    if keyword in ("unless", "until"):
        head = Operation("!", (head,))
    if keyword in ("if", "unless"):
        return tree.When(head, body, NOTHING)
    return tree.While(head, body) if keyword in ("while", "until") else tree.Each(target, head, body)
