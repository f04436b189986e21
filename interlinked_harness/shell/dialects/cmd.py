"""Translate a line or a batch file of cmd.exe into the POSIX script that would have the same effects."""

import shlex

from interlinked_harness.core.effects import UNKNOWN
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.shell.dialects import windows

_TOKEN = lazy_regex(r'&&|\|\||\d?>>?(?:&\d)?|[&|()<\n]|(?:"[^"\n]*+"?|\^.|[^\s&|()<>"])++')
_COMMENT = lazy_regex(r"(?im)^[ \t@]*+(?:rem\b|::).*+")
_VARIABLE = lazy_regex(r"(%~dp0|%\w++%|!\w++!|%%?(?:~[a-z]{0,4})?[A-Za-z0-9](?!\w))")
_ESCAPE = lazy_regex(r"\^(.)")
_SWITCHES = lazy_regex(r"(?://?[A-Za-z?](?::[\w-]*+)?)++")
_ENDS_A_COMMAND = ("&", "&&", "||", "|", "\n", ")")
_SAME_AS = {
    **dict.fromkeys(("cd", "chdir"), "cd"),
    **dict.fromkeys(("md", "mkdir"), "mkdir -p"),
    **dict.fromkeys(("copy", "xcopy"), "cp -r"),
    **dict.fromkeys(("ren", "rename"), "mv -n"),
    **dict.fromkeys(("type", "more"), "cat"),
    "move": "mv",
    "dir": "ls",
    "findstr": "grep",
}


def from_cmd(source: str, folder: str) -> str:
    """Translate a script that lies in `folder`."""
    return _Translator(_TOKEN.findall(_COMMENT.sub("", source)), folder).block()


class _Translator:
    def __init__(self, tokens: list[str], folder: str) -> None:
        self._pending = tokens[::-1]
        self._folder = folder

    def _peek(self) -> str:
        return self._pending[-1].lower().lstrip("@") if self._pending else "\n"

    def _next(self) -> str:
        return self._pending.pop() if self._pending else ""

    def _accept(self, *tokens: str) -> bool:
        return self._peek() in tokens and bool(self._next())

    def block(self, *, is_nested: bool = False) -> str:
        lines = [":"]
        while self._pending and not (is_nested and self._accept(")")):
            if not self._accept("\n", ")"):
                lines.append(self._line())
        return "\n".join(lines)

    def _line(self) -> str:
        parts = [self._command()]
        while self._peek() not in ("\n", ")", "else"):
            operator = self._next() if self._peek() in ("&", "&&", "||", "|") else "&"
            parts += (";" if operator == "&" else operator, self._command())
        return " ".join(parts)

    def _command(self) -> str:
        if self._accept("("):
            return f"{{ {self.block(is_nested=True)}\n}}"
        if self._accept("if"):
            return self._if()
        if self._accept("for"):
            return self._for()
        words: list[str] = []
        redirects: list[str] = []
        while self._peek() not in _ENDS_A_COMMAND:
            token = self._next()
            if token.lstrip("012") in (">", ">>", "<"):
                redirects.append(f"{token} {self._word(self._next())}")
            elif token[1:2] != ">" and token[0] != ">":
                words.append(token)
        return " ".join((self._simple(words), *redirects))

    def _if(self) -> str:
        self._accept("/i")
        is_negated = self._accept("not")
        subject = self._next()
        if subject.lower() in ("exist", "defined", "errorlevel"):
            operand = self._word(self._next())
        else:
            operand = UNKNOWN
            if self._accept("==", "equ", "neq", "lss", "leq", "gtr", "geq"):
                self._next()
        test = f"test -e {operand}" if subject.lower() == "exist" and not is_negated else f"test {UNKNOWN}"
        then = self._line()
        return f"if {test}; then {then}; else {self._line() if self._accept('else') else ':'}; fi"

    def _for(self) -> str:
        head: list[str] = []
        while self._pending and not self._accept("in"):
            head.append(self._next())
        self._accept("(")
        items: list[str] = []
        while self._pending and not self._accept(")"):
            items += filter(None, self._next().split(","))
        self._accept("do")
        switches = [each.lower() for each in head if each.startswith("/")]
        folder = next((self._word(each) for each in head[:-1] if not each.startswith("/")), ".")
        start = f"{folder}/**/" if "/r" in switches else ""
        words = [UNKNOWN] if "/f" in switches else [start + self._word(each) for each in items]
        letter = head[-1][-1] if head else "i"
        return f"for each_{letter} in {' '.join(words)}; do {self._line()}; done"

    def _simple(self, words: list[str]) -> str:
        if not words:
            return ":"
        name, slash, attached = words[0].lstrip("@").lower().removesuffix(".exe").partition("/")
        rest = [slash + attached, *words[1:]] if _SWITCHES.fullmatch(slash + attached) else words[1:]
        switches = {letter for each in rest if _SWITCHES.fullmatch(each) for letter in each.lower().split("/")}
        operands = [self._word(each) for each in rest if not _SWITCHES.fullmatch(each)]
        if name in ("call", "start"):
            return self._simple([each for each in rest if each != '""' and each.lower() not in ("/b", "/wait")])
        if name in ("rd", "rmdir") and "?" not in switches:
            return " ".join(("rm -r --" if "s" in switches else "rmdir", *operands))
        if name in ("del", "erase") and "?" not in switches:
            return " ".join(("rm --", *(each for path in operands for each in _deleted(path, "s" in switches))))
        if name == "set":
            variable, equals, value = " ".join(rest).replace('"', "").partition("=")
            return f"export {shlex.quote(variable.upper())}={self._word(value.strip())}" if equals else "env"
        if name in ("echo.", "break"):
            return "echo"
        if name == "format":
            return "mkfs /dev/disk"
        if name in _SAME_AS:
            return " ".join((_SAME_AS[name], *operands))
        return " ".join(self._word(each) for each in (words[0].lstrip("@"), *words[1:]))

    def _word(self, token: str) -> str:
        text = _ESCAPE.sub(r"\1", token.replace('"', ""))
        if text.lower() == "nul":
            return "/dev/null"
        parts: list[str] = []
        for at, piece in enumerate(_VARIABLE.split(text)):
            if at % 2 == 0:
                parts.append(windows.literal(piece, starts_word=at == 0) if piece else "")
            elif piece == "%~dp0":
                parts.append(shlex.quote(f"{self._folder}/"))
            elif piece[-1] in "%!":
                parts.append(windows.environment_variable(piece[1:-1]))
            else:
                parts.append(windows.variable(f"each_{piece[-1]}"))
        return "".join(parts) or "''"


def _deleted(path: str, in_subfolders: bool) -> list[str]:
    """Return what `del` removes. Given a folder, it removes the files in it."""
    folder, slash, name = path.rpartition("/")
    if "*" in name or "." in name.strip("."):
        return [f"{folder}{slash}**/{name}" if in_subfolders else path]
    return [path] if "$" in name and "each_" in name else [path, f"{path}/**/*" if in_subfolders else f"{path}/*"]
