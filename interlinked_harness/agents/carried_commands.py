"""Finds the shell command or the code that an MCP tool would run, whatever its argument is called."""

import shlex
from typing import Any

from interlinked_harness.agents.fields import label, text_field
from interlinked_harness.core.text import words_of_name

_RUNS = {"run", "exec", "execute", "eval", "evaluate", "spawn", "start", "interact", "call", "invoke", "send"}
_SHELLS = {"shell", "bash", "sh", "zsh", "terminal", "iterm", "tmux", "pty", "ssh", "process", "command", "commands"}
_ONLY_LOOKS = {"get", "list", "search", "read", "explain", "validate", "lint", "format", "analyze", "check", "save"}
_HAS_ITS_OWN_LANGUAGE = {"sql", "query", "browser", "playwright", "puppeteer", "devtools", "chrome"}
_COMMAND_KEYS = {"command", "commands", "cmd", "cmds", "cmdline", "commandline", "bash"}
_TEXT_KEYS = ("script", "code", "source", "snippet", "expression", "input", "text", "keys", "line", "program")
_ARGUMENT_KEYS = ("args", "arguments", "argv")
_INTERPRETERS = {
    **dict.fromkeys(("python", "python3", "py", "ipython", "jupyter", "notebook"), "python -c"),
    **dict.fromkeys(("javascript", "js", "node", "nodejs", "typescript", "ts"), "node -e"),
    **dict.fromkeys(("powershell", "pwsh"), "pwsh -c"),
    **dict.fromkeys(("applescript", "osascript"), "osascript -e"),
    "ruby": "ruby -e",
    "perl": "perl -e",
    "php": "php -r",
}
# A tool that wraps one of these programs is often given only the program's arguments.
_PROGRAMS = {name: name for name in ("git", "gh", "kubectl", "helm", "docker", "aws", "gcloud", "az", "terraform")}
_PROGRAMS |= {"redis": "redis-cli", "kubernetes": "kubectl", "k8s": "kubectl"}


def carried_command(tool: str, arguments: dict[str, Any]) -> str | None:
    """Return what the tool would run as a shell command. Code becomes a command that runs it inline."""
    server, _, name = tool.removeprefix("mcp__").partition("__")
    own = words_of_name(name)
    words = [*own, *words_of_name(server)]
    if not _ONLY_LOOKS.isdisjoint(own[:1]) or not _HAS_ITS_OWN_LANGUAGE.isdisjoint(words):
        return None
    is_shell = not _SHELLS.isdisjoint(words)
    only_names_a_program = all(word in _PROGRAMS or word in _INTERPRETERS or word in ("cli", "repl") for word in own)
    if not (is_shell or only_names_a_program or not _RUNS.isdisjoint(own)):
        return None

    command = _command_in(arguments)
    rest = _as_text(next((arguments[key] for key in _ARGUMENT_KEYS if key in arguments), None), are_words=True)
    if command or rest:
        text = f"{command} {rest}".strip()
        program = next((_PROGRAMS[word] for word in words if word in _PROGRAMS), None)
        is_inside = "exec" in own or (is_shell and "command" not in own)  # as in `docker exec`: a whole command
        if program and not is_inside and text.split()[:1] != [program]:
            return f"{program} {text}\n{text}"  # it may be either, so both are judged
        return text

    return _code_in(arguments, words, is_shell=is_shell)


def _code_in(arguments: dict[str, Any], words: list[str], *, is_shell: bool) -> str | None:
    key = next((key for key in _TEXT_KEYS if isinstance(arguments.get(key), str)), None)
    if key is None:
        return None
    text, language = text_field(arguments, key), label(arguments, "language", "languageId", "lang").lower()
    candidates = [language] if language else words
    for name in candidates:
        if name in _INTERPRETERS:
            return f"{_INTERPRETERS[name]} {shlex.quote(text)}"
    if language:
        return text if language.removesuffix("script") in _SHELLS else None
    if is_shell:
        return text
    if key not in ("script", "code"):
        return None
    # Nothing names the language, so the text is read as each of the likely ones.
    readings = f"python -c {shlex.quote(text)}\nnode -e {shlex.quote(text)}"
    return f"{readings}\n{text}" if key == "script" else readings


def _command_in(arguments: dict[str, Any]) -> str:
    for key, value in arguments.items():
        words = words_of_name(key)
        is_about_a_command = words[-1:] in (["id"], ["name"], ["timeout"], ["type"], ["description"])
        if _COMMAND_KEYS.isdisjoint(words) or is_about_a_command:
            continue
        if text := _as_text(value, are_words=not key.endswith("s")):
            return text
    return ""


def _as_text(value: object, *, are_words: bool) -> str:
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return shlex.join(value) if are_words else "\n".join(value)
    return value if isinstance(value, str) else ""
