"""Fuzz the parsers that this project wrote: `make fuzz`, or `make fuzz OPTIONS="shell --seed 7 --scale 10"`.

An input fails if it makes a parser raise an error that the parser does not declare, or pass the cap on time or memory.
Commands are only ever parsed and judged, in a scratch project under a scratch HOME. None is run.
"""

import os
import re
import sys
import tempfile
import time
import warnings
from pathlib import Path

import click

from scripts import corpus
from scripts.fuzz import parsers, protocol
from scripts.fuzz.running import cap_memory, fuzz
from scripts.sandbox import Sandbox

# How many inputs each target gets. The slower ones get fewer.
_COUNTS = {
    parsers.shell: 8000,
    parsers.guard: 4000,
    parsers.inline_programs: 2500,
    parsers.patches: 5000,
    parsers.sql_commands: 3000,
    parsers.sql_scripts: 3000,
    parsers.citations: 3000,
    parsers.bibtex: 3000,
    parsers.test_output: 3000,
    parsers.json_with_comments: 3000,
    protocol.requests: 3000,
    protocol.python_relay: 3000,
    protocol.native_relay: 500,
}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice([each.__name__ for each in _COUNTS]))
@click.option("--seed", default=1, show_default=True, help="The same seed gives the same inputs.")
@click.option("--scale", default=1.0, show_default=True, help="Multiply the number of inputs by this.")
@click.option("--cap-s", default=1.0, show_default=True, help="The processor time that one input may take.")
@click.option("--cap-mb", default=1024, show_default=True, help="The address space that the process may take.")
@click.option("--keep", type=click.Path(file_okay=False, path_type=Path), help="Save failing inputs in this folder.")
def main(names: tuple[str, ...], seed: int, scale: float, cap_s: float, cap_mb: int, keep: Path | None) -> None:
    has_failed = False
    warnings.simplefilter("ignore", SyntaxWarning)
    with tempfile.TemporaryDirectory() as folder:
        box = Sandbox(Path(folder))
        corpus.add_project(box)
        os.environ.clear()
        os.environ.update(box.env)
        cap_memory(cap_mb)
        for prepare, count in _COUNTS.items():
            name, began = prepare.__name__, time.monotonic()
            if names and name not in names:
                continue
            with prepare(box) as target:
                outcome = fuzz(target, f"{name} {seed}", max(1, round(count * scale)), cap_s)
            counts = f"{outcome.tried:,} inputs, {outcome.refused:,} refused, {len(outcome.failures)} failures"
            print(f"{name}: {counts}, {time.monotonic() - began:.0f} s", flush=True)
            for number, (kind, text) in enumerate(outcome.failures.items()):
                has_failed = True
                print(f"  {kind}: {_abridged(text)}")
                if keep:
                    keep.mkdir(parents=True, exist_ok=True)
                    (keep / f"{name}-{seed}-{number}.txt").write_bytes(text.encode())
    sys.exit(has_failed)


def _abridged(text: str) -> str:
    """Show an input on one line, with each long repeat as `<piece * times>`."""
    short = re.sub(r"(.{1,120}?)\1{19,}", lambda run: f"<{run[1]} * {len(run[0]) // len(run[1])}>", text, flags=re.S)
    return ascii(short[:400])


if __name__ == "__main__":
    main()
