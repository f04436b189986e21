"""Translate PowerShell into the POSIX script that would have the same effects."""

import shlex
from collections.abc import Sequence

from interlinked_harness.core.effects import UNKNOWN
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.pace import Pace
from interlinked_harness.shell.dialects import windows
from interlinked_harness.shell.dialects.cmdlets import CMDLETS, Arguments, Cmdlet, Stream
from interlinked_harness.shell.dialects.name_filters import narrowed
from interlinked_harness.shell.dialects.powershell_syntax import (
    Group,
    Part,
    Term,
    Text,
    Token,
    Variable,
    bare,
    constant,
    inside,
    split,
    tokens_of,
)
from interlinked_harness.shell.nodes import TooComplex

_Tokens = tuple[Token, ...]

_KEYWORDS = ("if", "elseif", "else", "foreach", "for", "while", "do", "switch", "try", "catch", "finally", "function")
_ALSO_PROGRAMS = ("rm", "rmdir", "ls", "cat", "cp", "mv", "echo")  # outside Windows these are not aliases
_PASS_THROUGH = ("select-object", "select", "sort-object", "sort", "out-string", "out-host", "format-table", "ft")
_SAME_PATH = ("", "fullname", "path", "pspath", "name", "providerpath")
_CONSTANTS = {"null": "''", "true": "true", "false": "false", "home": '"$HOME"', "pwd": '"$PWD"', "args": '"$@"'}
_PARAMETER = lazy_regex(r"-([A-Za-z]\w*+)(:?)")
_FILE_METHOD = lazy_regex(r"\[(?:system\.)?(?:io\.)?(\w++)\]::(\w++)")
_STATIC_METHODS = {
    ("file", "delete"): "rm -- {0}",
    ("file", "writealltext"): "printf %s {1} > {0}",
    ("file", "readalltext"): "cat -- {0}",
    ("file", "readalllines"): "cat -- {0}",
    ("directory", "delete"): "rm -r -- {0}",
    ("path", "gettemppath"): "echo /tmp/",
    ("path", "gettempfilename"): "mktemp",
    ("path", "combine"): "echo {0}/{1}",
    ("environment", "getfolderpath"): 'echo "$HOME"',
}
_MOST_WORDS = 4096


def from_powershell(source: str, folder: str, arguments: Sequence[str], pace: Pace) -> str:
    """Translate a script that lies in `folder`, and is given `arguments`."""
    given = tuple((Text(each),) for each in arguments)
    return _Translator(folder, pace).script(tokens_of(source), given)


class _Translator:
    def __init__(self, folder: str, pace: Pace) -> None:
        self._folder = folder
        self._pace = pace
        self._functions: dict[str, _Tokens] = {}  # the declared parameters of each

    def script(self, tokens: _Tokens, given: _Tokens) -> str:
        return f"{self._passed(_declared(tokens), given)}\n{self._block(tokens)}"

    def _block(self, tokens: _Tokens) -> str:
        return "\n".join(self._statement(each) for each in _statements(tokens)) or ":"

    def _statement(self, tokens: _Tokens) -> str:
        keyword = bare(tokens[0])
        if keyword in _KEYWORDS:
            return self._compound(keyword, tokens[1:])
        if keyword == "param":
            return ":"
        if tokens[1:2] in (("=",), ("+=",)) and isinstance(target := tokens[0][-1], Variable):
            return self._assignment(target.name, str(tokens[1]), tokens[2:])
        chains = [[self._pipeline(each).as_command() for each in split(chain, "&&")] for chain in split(tokens, "||")]
        return " || ".join(" && ".join(chain) for chain in chains if chain) or ":"

    def _assignment(self, name: str, operator: str, value: _Tokens) -> str:
        words = self._pipeline(value).as_words()
        if name.startswith("env:"):
            return f"export {name[4:].upper()}={words[0] if words else ''}"
        return f"{_own_name(name) if '.' not in name else 'member'}{operator}({' '.join(words)})"

    def _compound(self, keyword: str, tokens: _Tokens) -> str:
        head = next((each for token in tokens if (each := inside(token, "(")) is not None), ())
        blocks = [each for token in tokens if (each := inside(token, "{")) is not None]
        if keyword == "function":
            return self._function(tokens, head, blocks[0] if blocks else ())
        body = self._block(blocks[0]) if blocks else ":"
        match keyword, head:
            case "foreach", ((Variable(name),), _, *items):
                return _loop(_own_name(name), self._pipeline(tuple(items)), body)
            case (("try" | "finally" | "do"), _):
                return body
            case "if", (first, *_) if bare(first) == "test-path":
                return f"if {self._pipeline(head).as_command()}; then\n{body}\nfi"
        # An `else` too is taken as something that may run or not.
        return f"if {{ {self._block(head)}\n}} > /dev/null; test {UNKNOWN}; then\n{body}\nfi"

    def _function(self, tokens: _Tokens, parameters: _Tokens, body: _Tokens) -> str:
        match tokens:
            case ((Text(name), *attached), *_):
                parameters = inside(tuple(attached), "(") or parameters or _declared(body)
                self._functions[name.lower()] = parameters
                return f"{shlex.quote(name.lower())}() {{\n{self._block(body)}\n}}"
            case _:
                return ":"

    def _passed(self, declared: _Tokens, given: _Tokens) -> str:
        """Return the assignments that give a function's or a script's parameters their values."""
        values: dict[str, str] = {}
        switches: list[str] = []
        for parameter in split(declared, ","):
            for at, token in enumerate(parameter):
                if isinstance(last := token[-1], Variable) and parameter[at + 1 : at + 2] in ((), ("=",), ("\n",)):
                    values[last.name] = " ".join(self._expression(parameter[at + 2 :]).as_words()) or UNKNOWN
                    switches += [last.name] if "[switch]" in bare(token[:1]) else []
                    break
        if not values:
            return ":"
        positional = " ".join(name for name in values if name not in switches)
        arguments = self._bound(Cmdlet(Arguments.content, positional, " ".join(switches)), given, Stream())
        return "; ".join(f"{_own_name(name)}=({arguments.text(name) or value})" for name, value in values.items())

    def _pipeline(self, tokens: _Tokens) -> Stream:
        stream = Stream()
        for written in split(tokens, "|"):
            stage, redirects = self._without_redirects(written)
            stream = self._stage(stage, stream) if stage else stream
            if redirects:
                stream = Stream(command=f"{stream.as_command()} {redirects}")
            self._pace.spend(len(stream.words) + len(stream.command) // 16)
            if len(stream.words) > _MOST_WORDS:
                raise TooComplex
        return stream

    def _without_redirects(self, tokens: _Tokens) -> tuple[_Tokens, str]:
        kept: list[Token] = []
        redirects: list[str] = []
        remaining = iter(tokens)
        for token in remaining:
            if not isinstance(token, str) or ">" not in token:
                kept.append(token)
            elif "&" not in token:
                target = "".join(self._words(next(remaining, ""))[:1])
                is_discarded = target in ("", _CONSTANTS["null"])
                redirects.append(f"{token.lstrip('*')} {'/dev/null' if is_discarded else target}")
        return tuple(kept), " ".join(redirects)

    def _stage(self, tokens: _Tokens, piped: Stream) -> Stream:
        is_called = tokens[0] == "&" or bare(tokens[0]) == "."
        if is_called and tokens[1:]:
            tokens = tokens[1:]
        if (block := inside(tokens[0], "{")) is not None:
            return Stream(command=f"{{ {self._block(block)}\n}}")
        name = (constant(tokens[0]) or "").lower() if is_called else bare(tokens[0])
        if not is_called and (not name or name[0] in "[-!"):
            return self._expression(tokens)
        rest = tokens[1:]
        if name in self._functions:
            return Stream(command=f"{{ {self._passed(self._functions[name], rest)}; {shlex.quote(name)}; }}")
        if name in ("foreach-object", "foreach", "%", "invoke-command", "icm"):
            bodies = [self._block(each) for token in rest if (each := inside(token, "{")) is not None]
            if not bodies and any(bare(each) == "delete" for each in rest):
                bodies = ['rm -- "$ps__"']
            return Stream(command=_loop("ps__", piped, "\n".join(bodies))) if bodies else piped
        if name in ("where-object", "where", "?"):
            return piped if piped.command else Stream(narrowed(piped.words, rest) or ["''"])
        if name in ("invoke-expression", "iex"):
            words = self._all_words(tuple(each for each in rest if bare(each) != "-command"))
            return (Stream(words) if words else piped).into("pwsh -Command -")
        if name in _PASS_THROUGH:
            return piped
        return self._command(name, tokens, piped)

    def _command(self, name: str, tokens: _Tokens, piped: Stream) -> Stream:
        cmdlet = CMDLETS.get(name.rpartition("\\")[2])
        if cmdlet:
            arguments = self._bound(cmdlet, tokens[1:], piped)
            if "whatif" in arguments.given:
                return Stream(command=":")
            if not (name in _ALSO_PROGRAMS and UNKNOWN in arguments.given):
                result = cmdlet.translate(arguments)
                return Stream(command=result) if isinstance(result, str) else result
        words = [word for token in tokens if bare(token) != "--%" for word in self._native_words(token)]
        return piped.into(" ".join(("pwsh -File", *words) if name.endswith(".ps1") else words) or ":")

    def _bound(self, cmdlet: Cmdlet, tokens: _Tokens, piped: Stream) -> Arguments:
        """Match arguments to parameters. One that the cmdlet is not known to have is noted under UNKNOWN."""
        arguments = Arguments(piped)
        unnamed: list[list[str]] = []
        pending = _lists(tokens)[::-1]
        while pending:
            items = pending.pop()
            first, *others = items[0]
            spelled = _PARAMETER.match(first.text) if isinstance(first, Text) and not first.is_quoted else None
            if spelled is None or not isinstance(first, Text):
                unnamed.append(self._all_words(items))
                continue
            name, takes_value = cmdlet.parameter(spelled[1].lower()) or (UNKNOWN, False)
            if spelled[2]:  # as in `-Confirm:$false`
                attached = (Text(first.text[spelled.end() :]),) if first.text[spelled.end() :] else ()
                value = self._all_words(((*attached, *others), *items[1:]))
            else:
                value = self._all_words(pending.pop()) if takes_value and pending else []
            if takes_value or value != ["false"]:
                arguments.given[name] = value
        free = cmdlet.positional.split()
        if "literalpath" in arguments.given or (piped.words and free[:2] == ["path", "destination"]):
            free = free[1:]
        free = [name for name in free if name not in arguments.given] or ["path"]
        for at, words in enumerate(unnamed):
            arguments.given.setdefault(free[min(at, len(free) - 1)], []).extend(words)
        return arguments

    def _expression(self, tokens: _Tokens) -> Stream:
        """Translate a list of values, a sum of strings or a method call. Anything else has an unknown value."""
        if len(tokens) == 1 and not isinstance(tokens[0], str) and (command := self._method_call(tokens[0])):
            return Stream(command=command)
        if all(each == "," for each in tokens[1::2]):
            return Stream(self._all_words(tokens[::2]))
        if all(bare(each) == "+" for each in tokens[1::2]):
            terms = (each for each in tokens[::2] if not isinstance(each, str))
            return Stream(self._words(tuple(part for term in terms for part in term)))
        return Stream(command=f"{{ : {' '.join(self._all_words(tokens))}; echo {UNKNOWN}; }}")

    def _group(self, tokens: _Tokens) -> Stream:
        statements = _statements(tokens)
        if len(statements) == 1 and bare(statements[0][0]) not in _KEYWORDS and "=" not in statements[0]:
            return self._pipeline(statements[0])
        return Stream(command=f"{{ {self._block(tokens)}\n}}") if statements else Stream()

    def _method_call(self, term: Term) -> str:
        match term:
            case (Text(text), Group("(", given)) if found := _FILE_METHOD.fullmatch(text.lower()):
                template = _STATIC_METHODS.get((found[1], found[2]), f"echo {UNKNOWN}")
                values = [" ".join(self._expression(each).as_words()) for each in split(given, ",")]
                return template.format(*values, UNKNOWN, UNKNOWN)
            case (Variable(name), Group("(", given)) if name.endswith(".delete"):
                files = self._words((Variable(name.removesuffix(".delete")),))
            case (Group() as group, Text(member), Group("(", given)) if member.lower() == ".delete":
                files = self._words((group,))
            case _:
                return ""
        return " ".join(("rm -r --" if given else "rm --", *files))

    def _all_words(self, tokens: _Tokens) -> list[str]:
        return [word for token in tokens for word in self._words(token)]

    def _native_words(self, token: Token) -> list[str]:
        """Translate an argument of a program. One with spaces is more likely to be a message or code than a path."""
        text = constant(token)
        return [shlex.quote(text)] if text and " " in text else self._words(token)

    def _words(self, token: Token) -> list[str]:
        if isinstance(token, str):
            return []
        match token:
            case (Group("(", inner),):
                return list(self._group(inner).as_words())
            case (Group("(", inner), Text(member, is_quoted=False)) if member.startswith("."):
                words = self._group(inner).as_words()
                return list(words) if member[1:].lower() in _SAME_PATH else [f'"$(: {" ".join(words)})"{UNKNOWN}']
        if command := self._method_call(token):
            return list(Stream(command=command).as_words())
        return ["".join(self._part(part, starts_word=at == 0) for at, part in enumerate(token)) or "''"]

    def _part(self, part: Part, *, starts_word: bool) -> str:
        if isinstance(part, Text):
            return windows.literal(part.text, starts_word=starts_word)
        if isinstance(part, Group):
            words = self._group(part.tokens).as_words() if part.opener == "(" else ()
            return words[0] if len(words) == 1 else UNKNOWN
        name, _, member = part.name.partition(".")
        if member not in _SAME_PATH:
            return UNKNOWN
        if name.startswith("env:"):
            return windows.environment_variable(name[4:])
        if name == "psscriptroot":
            return shlex.quote(self._folder)
        return _CONSTANTS.get(name) or windows.variable(_own_name(name))


def _own_name(name: str) -> str:
    """Name a PowerShell variable so that it cannot be taken for one of the environment."""
    name = name.rpartition(":")[2]
    return "ps__" if name == "psitem" else f"ps_{name}"


def _loop(name: str, items: Stream, body: str) -> str:
    return f"for {name} in {' '.join(items.as_words()) or UNKNOWN}; do\n{body}\ndone"


def _statements(tokens: _Tokens) -> list[_Tokens]:
    """Split a block. A compound statement ends with its braces, wherever its lines break."""
    statements: list[list[Token]] = [[]]
    for token in tokens:
        keyword = bare(statements[-1][0]) if statements[-1] else ""
        if token == ";" or (token == "\n" and keyword not in _KEYWORDS):
            statements.append([])
        elif token != "\n":
            statements[-1].append(token)
            if (keyword in _KEYWORDS and inside(token, "{") is not None) or keyword == "param":
                statements.append([])
    return [tuple(each) for each in statements if each]


def _declared(block: _Tokens) -> _Tokens:
    """Return what is inside the `param(…)` of a block."""
    found = (each[1] for each in _statements(block)[:2] if bare(each[0]) == "param" and each[1:])
    return inside(next(found, ""), "(") or ()


def _lists(tokens: _Tokens) -> list[tuple[Term, ...]]:
    """Group arguments, so that those with commas between them are one."""
    lists: list[list[Term]] = []
    for before, token in zip(("", *tokens), tokens, strict=False):
        if isinstance(token, str):
            continue
        if before == "," and lists:
            lists[-1].append(token)
        else:
            lists.append([token])
    return [tuple(each) for each in lists]
