"""Parses shell text into a tree, by recursive descent.

It reads all of bash, and the common forms of zsh. It never fails: a construct that is left open ends where the one
around it does, and a token that belongs to nothing is skipped. So a mistake on one line leaves the others whole.
"""

from collections import Counter

from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.pace import Pace
from interlinked_harness.shell import nodes
from interlinked_harness.shell.nodes import Node, Opaque, Parameter, Part, RawWord, Simple, Text, bare_text
from interlinked_harness.shell.simple_commands import BLANK, FUNCTION_PARENTHESES, CommandReader

# An operator that ends a list, or a word that may be reserved. A line continuation may cut the word in two.
_TOKEN = lazy_regex(r";;&?|;[&|]|[()]|(?:[a-z!{}\[]|\\\n){1,16}+(?![^\s;&|()<>])")
_CLOSERS = frozenset(("then", "elif", "else", "fi", "do", "done", "esac", "}", ")", ";;"))
_AND_OR = lazy_regex(r"&&|\|\|")
_PIPE = lazy_regex(r"\|(?!\|)&?")
_BACKGROUND = lazy_regex(r"&(?:[!|](?!\S))?")  # zsh disowns a job with `&!` and `&|`
_TIME_OPTIONS = lazy_regex(r"(?:[ \t]+(?:-p|--)(?!\S))*+")
_COPROCESS_NAME = lazy_regex(r"[ \t]+\w+(?=[ \t]+(?:\(|(?:\{|\[\[|if|for|while|until|case)\s))")
_LOOP_NAME = lazy_regex(r"[ \t]*+(?!(?:in|do)(?![^\s;]))(\w+)")
_TEST_GAP = lazy_regex(r"(?:\s#[^\n]*|[\s&|();]|[<>](?!\()|\\\n)*+")
_TEST_END = lazy_regex(r"\]\](?![^\s;&|()<>])")
_ANONYMOUS = "(anonymous)"
_NOTHING = nodes.Sequence(())
_MOST_STRAY_QUOTES = 3


def parse(text: str, pace: Pace) -> Node:
    """Parse shell text into a tree.

    An unclosed quote swallows the rest of the text, so the text is then parsed again without that quote, and the tree
    holds both readings.
    """
    pace.foresee(0 if "<<" in text else text.count(" "))  # a heredoc is one step, however many words it has
    readings: list[Node] = []
    for _ in range(1 + _MOST_STRAY_QUOTES):
        tree, reader = _best_reading(text, pace)
        readings.append(tree)
        if reader.unclosed_at is None:
            break
        text = text[: reader.unclosed_at] + text[reader.unclosed_at + 1 :]
    return readings[0] if len(readings) == 1 else nodes.Sequence(tuple(readings))


def _best_reading(text: str, pace: Pace) -> tuple[Node, "_Parser"]:
    """Bash and zsh disagree on whether a `}` after a command's words ends a group. Bash's reading is tried first."""
    pace.scan(len(text))
    bash = _Parser(text, pace)
    tree = bash.script()
    if bash.mistakes and "}" in text:
        zsh = _Parser(text, pace, is_zsh=True)
        other = zsh.script()
        if zsh.mistakes < bash.mistakes:
            return other, zsh
    return tree, bash


class _Parser(CommandReader):
    def __init__(self, text: str, pace: Pace, *, is_zsh: bool = False) -> None:
        super().__init__(text, pace, is_zsh=is_zsh)
        self.mistakes = 0
        self._awaited = Counter[str]()  # the closers of the constructs that are open

    def script(self, closer: str = "") -> Node:
        if not closer:
            return self._list()
        outer = self._awaited, self.heredocs, self.is_nested
        self._awaited, self.heredocs, self.is_nested = Counter(), [], True
        body = self._closed_list(closer)
        self._awaited, self.heredocs, self.is_nested = outer[0], outer[1] + self.heredocs, outer[2]
        return body

    def _peek(self) -> str:
        """The next token, if it may be reserved. All four endings of a `case` arm are given as `;;`."""
        self.take(BLANK)
        found = _TOKEN.match(self.text, self.position)
        if not found:
            return ""
        return ";;" if found[0][0] == ";" else found[0].replace("\\\n", "")

    def _accept(self, token: str) -> bool:
        return self._peek() == token and bool(self.take(_TOKEN))

    def _expect(self, token: str) -> None:
        if not self._accept(token):
            self.mistakes += 1

    def _closed_list(self, closer: str) -> Node:
        body = self._list(closer)
        self._expect(closer)
        return body

    def _list(self, *closers: str, may_precede_a_brace: bool = False) -> Node:
        """Read commands up to a token that closes some open construct, and leave that token to be read."""
        self._awaited.update(closers)
        items: list[Node] = []
        while True:
            self.skip_newlines()
            token, start = self._peek(), self.position
            if start == len(self.text) or self._awaited[token]:
                break
            if token in _CLOSERS:
                self.mistakes += bool(self.take(_TOKEN))
                continue
            item = self._chain()
            if item is not _NOTHING:
                is_at_the_body = may_precede_a_brace and self._peek() == "{"
                items.append(nodes.Subshell(item, background=True) if self.take(_BACKGROUND) else item)
                if is_at_the_body:
                    break
            if self._peek() != ";;" and not self.skip(";") and self.position == start:
                self.mistakes, self.position = self.mistakes + 1, start + 1
        self._awaited.subtract(closers)
        return items[0] if len(items) == 1 else nodes.Sequence(tuple(items))

    def _chain(self) -> Node:
        first, links = self._pipeline(), []
        while operator := self.take(_AND_OR):
            self.skip_newlines()
            links.append((operator[0], self._pipeline()))
        return nodes.Chain(first, tuple(links)) if links else first

    def _pipeline(self) -> Node:
        is_negated = False
        while (token := self._peek()) in ("!", "time"):
            self.take(_TOKEN)
            self.take(_TIME_OPTIONS)
            is_negated ^= token == "!"
        stages = [self._command(token)]
        while self.take(_PIPE):
            self.skip_newlines()
            self._accept("!")
            stages.append(self._command(self._peek()))
        body = stages[0] if len(stages) == 1 else nodes.Pipeline(tuple(stages))
        return nodes.Not(body) if is_negated else body

    def _command(self, token: str) -> Node:
        """Read one command with its redirections, and the blanks after it."""
        self.pace.spend()
        if token in _CLOSERS or self._awaited[token]:
            return _NOTHING
        if not token or (compound := self._compound(token)) is None:
            command = self.simple_command()
            if self.take(FUNCTION_PARENTHESES):
                return self._function(command.words)
            return command if command.text else _NOTHING
        redirects = []
        while self.take(BLANK) and (redirect := self.redirect()):
            redirects.append(redirect)
        return nodes.Redirected(compound, tuple(redirects)) if redirects else compound

    def _compound(self, token: str) -> Node | None:
        start = self.position
        if token == "(" and (arithmetic := self.arithmetic()):
            return Simple(words=[(arithmetic,)], text=self.text[start : self.position])
        if token == "(" and self.take(FUNCTION_PARENTHESES):
            return self._function([])
        self.take(_TOKEN)
        match token:
            case "(":
                return nodes.Subshell(self._closed_list(")"))
            case "{":
                return self._group()
            case "[[":
                return Simple(words=[(self._test(),)], text=self.text[start : self.position])
            case "if":
                return self._if()
            case "while" | "until":
                condition = self._list("do", may_precede_a_brace=True)
                return nodes.While(nodes.Not(condition) if token == "until" else condition, self._loop_body())
            case "for" | "select" | "foreach":
                return self._for(is_ended_by_end=token == "foreach")
            case "repeat" if self.text[self.position : self.position + 2].strip(" \t$").isdigit():
                return nodes.For("", (self._next_word(),), self._loop_body())
            case "case":
                return self._case()
            case "function":
                return self._function(self._function_names())
            case "coproc":
                self.take(_COPROCESS_NAME)
                return nodes.Subshell(self._command(self._peek()), background=True)
            case _:
                self.position = start
                return None

    def _next_word(self) -> RawWord:
        self.take(BLANK)
        return self.word()

    def _group(self) -> Node:
        body = self._closed_list("}")
        if self._accept("always") and self._accept("{"):  # zsh's `finally`
            return nodes.Sequence((body, self._closed_list("}")))
        return body

    def _test(self) -> Opaque:
        parts: list[Part] = []
        while self.take(_TEST_GAP) and not self.take(_TEST_END) and (word := self.word()):
            parts += word
        return Opaque(tuple(parts))

    def _if(self) -> Node:
        branches = []
        while True:
            condition = self._list("then", "fi", may_precede_a_brace=True)
            if has_braces := self._accept("{"):  # zsh's short form, which has no `fi`
                branches.append((condition, self._closed_list("}")))
            else:
                self._expect("then")
                branches.append((condition, self._list("elif", "else", "fi")))
            if not self._accept("elif"):
                break
        otherwise: Node = _NOTHING
        if self._accept("else"):
            otherwise = self._command(self._peek()) if has_braces else self._list("fi")
        if not has_braces:
            self._expect("fi")
        return nodes.If(tuple(branches), otherwise)

    def _for(self, *, is_ended_by_end: bool) -> Node:
        self.take(BLANK)
        if arithmetic := self.arithmetic():
            return nodes.For("", ((arithmetic,),), self._loop_body())
        names = [found[1] for found in iter(lambda: self.take(_LOOP_NAME), None)] or [""]
        self.skip_newlines()
        items: tuple[RawWord, ...] = ((Parameter("@", quoted=True),),)
        if self._accept("in"):
            items = tuple(iter(self._next_word, ()))
        elif self.skip("("):
            items = self.array().items
        body = self._closed_list("end") if is_ended_by_end else self._loop_body()
        return nodes.For(names[0], items, body)

    def _loop_body(self) -> Node:
        """`do … done`, or else a group, or zsh's single command."""
        self.take(BLANK)
        self.skip(";")
        self.skip_newlines()
        if self._accept("do"):
            return self._closed_list("done")
        return self._closed_list("}") if self._accept("{") else self._chain()

    def _case(self) -> Node:
        subject, all_patterns, arms = self._next_word(), [], []
        self.skip_newlines()
        closer = "}" if self._accept("{") else "esac"
        self._accept("in")
        while True:
            self.skip_newlines()
            if self._peek() == closer or not (patterns := self._patterns()):
                break
            all_patterns.append(tuple(patterns))
            arms.append(self._list(";;", closer))
            if not self._accept(";;"):
                break
        self._expect(closer)
        return nodes.Case(subject, tuple(all_patterns), tuple(arms))

    def _patterns(self) -> list[RawWord]:
        """Read an arm's patterns. If none are there, nothing is read."""
        start, waiting = self.position, len(self.heredocs)
        self.skip("(")
        patterns = [self._next_word()]
        while self.take(BLANK) and self.skip("|"):
            patterns.append(self._next_word())
        # To read a nested `case` twice would double the work at each level.
        if self.skip(")") or "case" in self.text[start : self.position]:
            return patterns
        self.position = start
        del self.heredocs[waiting:]
        return []

    def _function_names(self) -> list[RawWord]:
        names = [] if self._peek() == "{" else [self._next_word()]
        self.take(BLANK)
        self.take(FUNCTION_PARENTHESES)
        return names

    def _function(self, names: list[RawWord]) -> Node:
        self.skip_newlines()
        body = self._command(self._peek())
        if names:
            definitions = tuple(nodes.Function(bare_text(name), body) for name in names)
            return definitions[0] if len(definitions) == 1 else nodes.Sequence(definitions)
        call = self.simple_command()  # zsh runs a function that has no name at once
        call.words.insert(0, (Text(_ANONYMOUS),))
        return nodes.Sequence((nodes.Function(_ANONYMOUS, body), call))
