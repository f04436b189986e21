"""The commands that git runs for its caller."""

from collections.abc import Iterator, Sequence

from interlinked_harness.model.effects import UNKNOWN, Command, Word
from interlinked_harness.shell.expand import join, split
from interlinked_harness.shell.launch import Launch
from interlinked_harness.shell.options import Options


def global_options(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    """Run again without its global options, so that rules find the subcommand first."""
    if not args or not args[0].startswith("-"):
        return
    options = Options(args, "-C -c --git-dir --work-tree --namespace --config-env", in_order=True)
    if not options.given or not options.operands or options.has("--help", "--version"):
        return
    settings = {key.lower(): Word(value) for key, _, value in (each.partition("=") for each in options.values("-c"))}
    folder = None
    for step in options.values("-C", "--work-tree"):
        folder = step if folder is None or step.startswith("/") else Word(f"{folder}/{step}")
    subcommand, *rest = options.operands
    alias = settings.pop(f"alias.{subcommand}", None)
    if alias and alias.startswith("!"):
        yield Launch(script=join([Word(alias[1:]), *rest], " "), folder=folder)
    else:
        yield Launch([Word("git"), *(split([alias]) if alias else [subcommand]), *rest], folder=folder, env=settings)


def submodule(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    operands = Options(args, in_order=True).operands
    if operands[:1] == ["foreach"]:
        yield Launch(script=join(Options(operands[1:], in_order=True).operands, " "), folder=UNKNOWN)


def rebase(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    yield from (Launch(script=text) for text in Options(args, "-x --exec -X -s").values("-x", "--exec"))
