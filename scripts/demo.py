"""`make run`: play the tour in docs/tour.md with a scratch HOME, and check that it goes as the page says."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from scripts.sandbox import Sandbox

_ROOT = Path(__file__).parents[1]
_PAGE = _ROOT / "docs/tour.md"
_HEADING_OR_BLOCK = re.compile(r"^## ([^\n]+)$|^```console\n(.*?)^```$", re.M | re.S)
_END_OF_OUTPUT = "--- end of the command's output ---\n"
_GIT_CONFIG = "[user]\nname = Sample\nemail = sample@example.com\n"


class Command(NamedTuple):
    heading: str
    text: str
    shown: str  # the output on the page, where `...` stands for any text

    def agrees_with(self, output: str) -> bool:
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in self.shown.split("..."))
        return re.fullmatch(pattern, " ".join(output.split())) is not None


def commands() -> Iterator[Command]:
    heading = ""
    for found in _HEADING_OR_BLOCK.finditer(_PAGE.read_text()):
        heading = found[1] or heading
        for entry in re.split(r"(?m)^\$ ", found[2] or "")[1:]:
            text, _, shown = entry.partition("\n")
            yield Command(heading, text, shown)


def play(box: Sandbox) -> Iterator[tuple[Command, str]]:
    """Type the page's commands into one shell, and yield each with its output."""
    (box.home / ".gitconfig").write_text(_GIT_CONFIG)
    environment = box.env | {"PATH": f"{box.bin}:{box.env['PATH']}", "VIRTUAL_ENV": str(box.bin.parent)}
    box.project = box.home / "interlinked-tour"
    box.project.mkdir()  # so that the daemon can be stopped from there, however the tour ends
    pipe = subprocess.PIPE
    with subprocess.Popen(
        ["bash"], cwd=_ROOT, env=environment, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, text=True
    ) as shell:
        assert shell.stdin is not None
        assert shell.stdout is not None
        for command in commands():
            print(f'{{ {command.text}\n}} </dev/null\necho "{_END_OF_OUTPUT.strip()}"', file=shell.stdin, flush=True)
            output = ""
            for line in shell.stdout:
                if line == _END_OF_OUTPUT:
                    break
                output += line
            yield command, output


def main() -> int:
    heading, differing = "", []
    with tempfile.TemporaryDirectory(prefix="interlinked-demo-") as folder, Sandbox(Path(folder)).stopping() as box:
        print("This plays docs/tour.md in a scratch folder, with a scratch HOME.")
        for command, output in play(box):
            if command.heading != heading:
                heading = command.heading
                print(f"\n{heading}\n{'-' * len(heading)}")
            print(f"$ {command.text}\n{output}", end="", flush=True)
            if not command.agrees_with(output):
                differing.append(command.text)
    print("\nThe scratch folder is removed. To use the harness in a project of yours: make run PROJECT=dir")
    for text in differing:
        print(f"This did not print what the page shows: {text}", file=sys.stderr)
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main())
