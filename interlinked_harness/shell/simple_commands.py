"""Reads one simple command: its assignments, words and redirections, and the heredocs that follow its line."""

import re

from msgspec import Struct

from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.pace import Pace
from interlinked_harness.shell.nodes import (
    Assignment,
    Opaque,
    RawWord,
    Redirect,
    Simple,
    Substitution,
    Text,
    bare_text,
)
from interlinked_harness.shell.words import WordReader

BLANK = lazy_regex(r"(?:[ \t\r]|\\\r?\n)*+(?:#[^\n]*)?")
FUNCTION_PARENTHESES = lazy_regex(r"\([ \t]*\)")

_PLAIN_ARGUMENTS = lazy_regex(r"(?:[ \t]++(?![#}])[^\s;&|<>()'\"\\$`]++(?![^ \t\n;&|)]))++")
# `>!` and `>>|` are zsh's ways to overwrite a file.
_REDIRECT = lazy_regex(r"(\d{0,4}|\{\w{1,64}\})(<<<|<<-?|&>>?|[<>]&|>>|<>|[<>](?!\())(?:(?<=>)(?:\||!(?=\s)))?")
_ASSIGNMENT = lazy_regex(r"([A-Za-z_]\w*)(\+?)=", re.ASCII)
_ELEMENT_ASSIGNMENT = lazy_regex(r"([A-Za-z_]\w*+)\[(?=[^\n]{0,200}?\]\+?=)", re.ASCII)
_CLOSING_BRACE = lazy_regex(r"\}(?![^\s;&|<>)])")
_DECLARATIONS = frozenset(("export", "local", "declare", "typeset", "readonly"))


class _Heredoc(Struct):
    redirect: Redirect
    delimiter: str
    expands: bool
    strips_tabs: bool


class CommandReader(WordReader):
    def __init__(self, text: str, pace: Pace, *, is_zsh: bool = False) -> None:
        super().__init__(text, pace, is_zsh=is_zsh)
        self.heredocs: list[_Heredoc] = []  # those whose bodies begin after the next newline
        self.is_nested = False

    def simple_command(self) -> Simple:
        """Read up to the next operator. The command is empty if one comes at once."""
        command, start, end = Simple(), self.position, self.position
        while self.take(BLANK) and self.position < len(self.text) and self.text[self.position] not in "\n;|)":
            self.pace.spend()
            if redirect := self.redirect():
                command.redirects.append(redirect)
            elif (self.is_zsh and _CLOSING_BRACE.match(self.text, self.position)) or not self._add_word(command):
                break
            end = self.position
        command.text = self.text[start:end]
        return command

    def redirect(self) -> Redirect | None:
        if not (found := self.take(_REDIRECT)):
            return None
        self.take(BLANK)
        start = self.position
        redirect = Redirect(found[1], found[2], self.word())
        if found[2] in ("<<", "<<-"):
            spelled = self.text[start : self.position].replace("\\\n", "")
            delimiter = re.sub(r"""\\(.)|\$?'([^']*)'|\$?"([^"]*)\"""", r"\1\2\3", spelled)
            redirect.operator, redirect.target = "<<<", ()
            self.heredocs.append(_Heredoc(redirect, delimiter, delimiter == spelled, found[2] == "<<-"))
        return redirect

    def skip_newlines(self) -> None:
        """Skip blanks, comments and newlines, and read the heredocs that follow them."""
        while self.take(BLANK) and self.skip("\n"):
            self.pace.spend()
            for heredoc in self.heredocs:
                heredoc.redirect.target = self._body_of(heredoc)
            self.heredocs.clear()

    def _add_word(self, command: Simple) -> bool:
        may_assign = not command.words or command.declares
        if may_assign and (element := self.take(_ELEMENT_ASSIGNMENT)):
            parts = (*self.enclosed("[", "]", quoted=True), *self.word())
            command.assignments.append(Assignment(element[1], (Opaque(parts),), appends=False))
            return True
        word = self.word() or self._parenthesised_argument(command)
        if not word:
            return False
        first = word[0]
        if may_assign and isinstance(first, Text) and not first.quoted and (name := _ASSIGNMENT.match(first.text)):
            value: RawWord = (Text(first.text[name.end() :]), *word[1:])
            command.assignments.append(Assignment(name[1], value, bool(name[2])))
            return True
        command.declares = command.declares or (not command.words and bare_text(word) in _DECLARATIONS)
        command.words.append(word)
        if not command.declares and (plain := self.take(_PLAIN_ARGUMENTS)):
            arguments = plain[0].split()  # most arguments are of this kind, so they are read in one step
            self.pace.spend(len(arguments))
            command.words += [(Text(argument),) for argument in arguments]
        return True

    def _parenthesised_argument(self, command: Simple) -> RawWord:
        """Bash refuses `ls (a|b)`. It is a glob in zsh, and anything less plain is read as fish's substitution."""
        if command.words and (choices := self.choices()):
            return (Text(choices), *self.word())
        if not command.words or FUNCTION_PARENTHESES.match(self.text, self.position) or not self.skip("("):
            return ()
        return (Substitution(self.script(closer=")"), quoted=False), *self.word())

    def _body_of(self, heredoc: _Heredoc) -> RawWord:
        indent = "\t*+" if heredoc.strips_tabs else ""
        ending = r"(?:\r?\n|\Z|(?=\)))" if self.is_nested else r"(?:\r?\n|\Z)"
        last_line = re.compile(f"^{indent}{re.escape(heredoc.delimiter)}{ending}", re.M)
        end = last_line.search(self.text, self.position)
        body = self.text[self.position : end.start() if end else None].removesuffix("\n")
        self.position = end.end() if end else len(self.text)
        if heredoc.strips_tabs:
            body = re.sub(r"^\t+", "", body, flags=re.M)
        if heredoc.expands:
            return self.reader_of(body).quoted_text(heredoc=True)
        return (Text(body, quoted=True),)
