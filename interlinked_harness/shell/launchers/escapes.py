"""Unwrap the programs whose own language has a shell escape, such as psql's backslash command or vim's `:!`."""

import re
from collections.abc import Iterator, Sequence

from interlinked_harness.core.effects import Command, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.shell.launch import Launch, Unwrap


def _finding(pattern: str, *, in_input: bool = True) -> Unwrap:
    """Build an unwrapper that looks for a shell escape in each argument and, with `in_input`, in stdin.

    The pattern's last group must capture the shell text.
    """
    escape = lazy_regex(pattern, re.M)

    def unwrap(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
        texts = list(args)
        if in_input:
            texts += command.stdin
        for text in texts:
            yield from (Launch(script=Word(found[found.re.groups]), took_stdin=True) for found in escape.finditer(text))

    return unwrap


database = _finding(r"(?:^|(?<=;))[ \t]*+(?:\\!|\.shell |\.system |system )(.+)")
editor = _finding(r"^\+?:?(?:silent )?!(.+)")
debugger = _finding(r"^(?:shell |!)(.+)")
expect = _finding(r"(?:^|;)[ \t]*+(?:spawn|exec|system) ([^;\n]+)")
sed = _finding(r"^\d{0,9}\$?e (.+)", in_input=False)
tar = _finding(r"^--(?:checkpoint-action=exec|to-command)=(.+)", in_input=False)
