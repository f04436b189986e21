"""Reading shell text into a tree.

tree-sitter-bash was written for editors. It gets the nesting of lists, pipelines and compound commands
right, but misreads words and heredocs without flagging an error: `$a/$b/c` becomes two words, and
backticks in a heredoc vanish. So the words are read here, and tree-sitter is given a skeleton in
which each simple command is one placeholder: `if c0; then c1 | c2; fi`.
"""

import re

from msgspec import Struct

from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.pace import Pace
from interlinked_harness.shell.nodes import (
    Assignment,
    Node,
    Opaque,
    Parameter,
    Part,
    RawWord,
    Redirect,
    Sequence,
    Simple,
    Text,
    bare_text,
)
from interlinked_harness.shell.skeleton import Skeleton
from interlinked_harness.shell.words import WordReader

_BLANK = lazy_regex(r"(?:[ \t\r]|\\\r?\n)*+(?:#[^\n]*)?")
_PLAIN_ARGUMENTS = lazy_regex(r"(?:[ \t]++(?!#)[^\s;&|<>()'\"\\$`]++(?![^ \t\n;&|)]))++")
_OPERATOR = lazy_regex(r";;&|;;|;&|&&|\|\||\|&|[;|&()\n]")
_REDIRECT = lazy_regex(r"(\d{0,4}|\{\w{1,64}\})(<<<|<<-?|&>>?|[<>]&|>>|>\||<>|[<>](?!\())")
_ASSIGNMENT = lazy_regex(r"([A-Za-z_]\w*)(\[[^]]*\])?(\+?)=", re.ASCII)
_FUNCTION_PARENTHESES = lazy_regex(r"\([ \t]*\)")
_TIME_OPTION = lazy_regex(r"[ \t]+(-p|--)(?=\s)")
_COPROCESS_NAME = lazy_regex(r"[ \t]+\w+(?=[ \t]+[{(])")
_IN = lazy_regex(r"\s*in(?![^\s;])")
_NEGATABLE = lazy_regex(r"[ \t]+(?!(?:[{!]|if|for|while|until|case|time)\s)")
_TEST_GAP = lazy_regex(r"(?:[\s&|();]|[<>](?!\()|\\\n)*+")
_OPENING_KEYWORDS = frozenset(("if", "then", "elif", "else", "while", "until", "do", "{"))
_CLOSING_KEYWORDS = frozenset(("fi", "done", "}"))
_DECLARATIONS = frozenset(("export", "local", "declare", "typeset", "readonly"))
_MOST_STRAY_QUOTES = 3


def parse(text: str, pace: Pace) -> Node:
    """Parse shell text into a tree.

    An unclosed quote swallows the rest of the text, so the text is then parsed again without that quote, and the tree
    holds both readings.
    """
    pace.foresee(0 if "<<" in text else text.count(" "))  # a heredoc is one step, however many words it has
    readings: list[Node] = []
    for _ in range(1 + _MOST_STRAY_QUOTES):
        pace.scan(len(text))
        reader = _ScriptReader(text, pace)
        readings.append(reader.script(nested=False))
        if reader.unclosed_at is None:
            break
        text = text[: reader.unclosed_at] + text[reader.unclosed_at + 1 :]
    return readings[0] if len(readings) == 1 else Sequence(tuple(readings))


class _Heredoc(Struct):
    redirect: Redirect
    delimiter: str
    expands: bool
    strips_tabs: bool


class _ScriptReader(WordReader):
    def script(self, *, nested: bool) -> Node:
        return _Level(self, nested).read()


class _Level:
    """Reads one level of nesting: a whole script, or the inside of one substitution."""

    def __init__(self, reader: WordReader, nested: bool) -> None:
        self._reader = reader
        self._nested = nested
        self._skeleton = Skeleton()
        self._command: Simple | None = None
        self._command_start = self._command_end = 0
        self._heredocs: list[_Heredoc] = []
        self._cases: list[Simple] = []
        self._depth = 0

    def read(self) -> Node:
        reader = self._reader
        while reader.take(_BLANK) and reader.position < len(reader.text):
            reader.pace.spend()
            start = reader.position
            if redirect := reader.take(_REDIRECT):
                self._redirect(redirect[1], redirect[2], start)
            elif self._command is None and (arithmetic := reader.arithmetic()):
                self._extend(start).words.append((arithmetic,))
            elif self._command is not None and reader.take(_FUNCTION_PARENTHESES):
                self._end_command()
                self._skeleton.add("()")
            elif operator := reader.take(_OPERATOR):
                if operator[0] == ")" and self._nested and not self._depth:
                    break
                self._operator(operator[0])
            elif word := reader.word(starts_command=self._command is None):
                self._word(word, start)
        self._end_command()
        return self._skeleton.build(reader.pace)

    def _extend(self, start: int) -> Simple:
        if self._command is None:
            self._command, self._command_start = Simple(), start
        self._command_end = self._reader.position
        return self._command

    def _end_command(self) -> None:
        if self._command is not None:
            self._command.text = self._reader.text[self._command_start : self._command_end]
            self._skeleton.add_command(self._command)
            self._command = None

    def _operator(self, operator: str) -> None:
        self._end_command()
        self._depth += (operator == "(") - (operator == ")" and self._depth > 0)
        if operator == ")":
            self._skeleton.close(")")
        elif operator in (";;", ";&", ";;&") and self._cases:
            self._skeleton.add(";;")
            self._case_pattern()
        else:
            self._skeleton.add("|" if operator == "|&" else operator)
        if operator == "\n":
            self._read_heredocs()

    def _word(self, word: RawWord, start: int) -> None:
        if self._command is None and self._keyword(bare_text(word), start):
            return
        command = self._extend(start)
        first = word[0]
        may_assign = (not command.words or command.declares) and isinstance(first, Text) and not first.quoted
        if may_assign and isinstance(first, Text) and (name := _ASSIGNMENT.match(first.text)):
            value: RawWord = (Text(first.text[name.end() :]), *word[1:])
            command.assignments.append(Assignment(name[1], (Opaque(value),) if name[2] else value, bool(name[3])))
        else:
            command.declares = command.declares or (not command.words and bare_text(word) in _DECLARATIONS)
            command.words.append(word)
            if not command.declares and (plain := self._reader.take(_PLAIN_ARGUMENTS)):
                arguments = plain[0].split()  # most arguments are of this kind, so they are read in one step
                self._reader.pace.spend(len(arguments))
                command.words += [(Text(argument),) for argument in arguments]
                self._extend(start)

    def _keyword(self, keyword: str, start: int) -> bool:
        reader, skeleton = self._reader, self._skeleton
        if keyword in _OPENING_KEYWORDS:
            skeleton.add(keyword)
        elif keyword in _CLOSING_KEYWORDS:
            skeleton.close(keyword)
        elif keyword == "!":
            if reader.take(_NEGATABLE):  # the grammar has no `!` before a compound command
                skeleton.add("!")
        elif keyword in ("time", "coproc"):
            reader.take(_TIME_OPTION if keyword == "time" else _COPROCESS_NAME)
        elif keyword in ("for", "select"):
            self._for_header()
        elif keyword == "case":
            self._case_header()
        elif keyword == "esac" and self._cases:
            self._end_case()
        elif keyword == "function":
            skeleton.add_command(Simple(words=[self._next_word()]))
            reader.take(_BLANK)
            reader.take(_FUNCTION_PARENTHESES)
            skeleton.add("()")
        elif keyword == "[[":
            test = self._test()
            self._extend(start).words.append((test,))
        else:
            return False
        return True

    def _next_word(self) -> RawWord:
        self._reader.take(_BLANK)
        return self._reader.word()

    def _for_header(self) -> None:
        self._reader.take(_BLANK)
        if arithmetic := self._reader.arithmetic():
            words: list[RawWord] = [(), (arithmetic,)]
        else:
            words = [self._next_word()]
            words += iter(self._next_word, ()) if self._reader.take(_IN) else [(Parameter("@", quoted=True),)]
        self._reader.take(_BLANK)
        self._reader.skip(";")
        self._skeleton.add("for v in")
        self._skeleton.add_command(Simple(words=words, declares=True))
        self._skeleton.add(";")

    def _case_header(self) -> None:
        self._cases.append(Simple(words=[self._next_word()], declares=True))
        self._reader.take(_IN)
        self._skeleton.add("case")
        self._skeleton.add_command(self._cases[-1])
        self._skeleton.add("in")
        self._case_pattern()

    def _case_pattern(self) -> None:
        reader = self._reader
        while reader.take(_BLANK) and reader.skip("\n"):
            self._read_heredocs()
        reader.skip("(")
        while pattern := self._next_word():
            if bare_text(pattern) == "esac":
                self._end_case()
                return
            self._cases[-1].words.append(pattern)
            reader.take(_BLANK)
            if not reader.skip("|"):
                break
        reader.skip(")")
        self._skeleton.add("p)")

    def _end_case(self) -> None:
        self._cases.pop()
        self._skeleton.close("esac")

    def _test(self) -> Opaque:
        parts: list[Part] = []
        while self._reader.take(_TEST_GAP) and (word := self._reader.word()) and bare_text(word) != "]]":
            parts += word
        return Opaque(tuple(parts))

    def _redirect(self, descriptor: str, operator: str, start: int) -> None:
        reader = self._reader
        reader.take(_BLANK)
        target_start = reader.position
        redirect = Redirect(descriptor, operator, reader.word())
        if operator in ("<<", "<<-"):
            spelled = reader.text[target_start : reader.position]
            delimiter = re.sub(r"""['"\\]""", "", spelled)
            redirect.operator, redirect.target = "<<<", ()
            self._heredocs.append(_Heredoc(redirect, delimiter, delimiter == spelled, operator == "<<-"))
        if self._command is not None or not self._skeleton.redirect_compound(redirect):
            self._extend(start).redirects.append(redirect)

    def _read_heredocs(self) -> None:
        reader = self._reader
        for heredoc in self._heredocs:
            indent = "\t*+" if heredoc.strips_tabs else ""
            ending = r"(?:\r?\n|\Z|(?=\)))" if self._nested else r"(?:\r?\n|\Z)"
            last_line = re.compile(f"^{indent}{re.escape(heredoc.delimiter)}{ending}", re.M)
            end = last_line.search(reader.text, reader.position)
            body = reader.text[reader.position : end.start() if end else None].removesuffix("\n")
            reader.position = end.end() if end else len(reader.text)
            if heredoc.strips_tabs:
                body = re.sub(r"^\t+", "", body, flags=re.M)
            if heredoc.expands:
                heredoc.redirect.target = _ScriptReader(body, reader.pace).quoted_text(heredoc=True)
            else:
                heredoc.redirect.target = (Text(body, quoted=True),)
        self._heredocs.clear()
