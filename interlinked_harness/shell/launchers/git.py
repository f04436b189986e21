"""The commands that git runs for its caller."""

import os
from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec.structs import replace

from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.core.effects import UNKNOWN, Command, Effects, Word
from interlinked_harness.core.pace import Pace
from interlinked_harness.core.project.git import find
from interlinked_harness.shell.expand import join
from interlinked_harness.shell.launch import Launch
from interlinked_harness.shell.options import Options

SUBCOMMANDS = frozenset(
    """add am apply archive bisect blame branch bundle cat-file check-ignore checkout checkout-index cherry
    cherry-pick clean clone commit config count-objects describe diff diff-tree fetch filter-branch for-each-ref
    format-patch fsck gc grep hash-object help init log ls-files ls-remote ls-tree merge merge-base mv name-rev notes
    prune pull push range-diff read-tree rebase reflog remote reset restore rev-list rev-parse revert rm shortlog show
    show-ref sparse-checkout stash status submodule switch symbolic-ref tag update-index update-ref version
    worktree""".split()  # noqa: SIM905
)
_NAME_A_PROGRAM = ("core.pager", "core.editor", "core.sshcommand", "core.fsmonitor", "sequence.editor")


class Aliases:
    """Expands git aliases: those in git's config, and those that the script has just defined."""

    def __init__(self, effects: Effects, pace: Pace) -> None:
        self._effects, self._pace = effects, pace
        self._known: dict[str, str] = {}

    def launches(self, command: Command) -> list[Launch]:
        if command.program != "git" or not command.args or command.remote or command.wrappers.count("git") > 8:
            return []
        name, *rest = command.args
        if name == "config":
            self._known |= {key[6:]: text for key, text in pairwise(rest) if key.startswith("alias.")}
        if name in SUBCOMMANDS or not name.replace("-", "").isalnum() or name.startswith("-"):
            return []
        if name not in self._known:
            self._pace.will_wait()
            self._pace.spend(100)
            self._known[name] = self._configured(name, command.cwd)
        return [_aliased(self._known[name], rest)] if self._known[name] else []

    def _configured(self, name: str, cwd: str) -> str:
        try:
            alias = find(cwd, "config", "--get", f"alias.{name}") if os.path.isdir(cwd) else None
        except CannotRead as error:
            self._effects.doubt = str(error)
            return ""
        return os.fsdecode(alias or b"").strip()


def _aliased(alias: str, args: Sequence[Word]) -> Launch:
    text = alias[1:] if alias.startswith("!") else f"git {alias}"
    return Launch([Word("sh"), *args], script=Word(f'{text} "$@"'))


def front_end(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    """Unwrap a program such as `hub`, which takes git's own arguments."""
    yield Launch([Word("git"), *args])


def dashed(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    """Unwrap a spelling such as `git-push`."""
    yield Launch([Word("git"), Word(command.program.removeprefix("git-")), *args])


def global_options(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    """Launch git again without its global options, so that rules find the subcommand as the first argument."""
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
    launch = _aliased(alias, rest) if alias else Launch([Word("git"), subcommand, *rest])
    yield replace(launch, folder=folder, env=settings)
    yield from (Launch(script=settings[key]) for key in _NAME_A_PROGRAM if " " in settings.get(key, ""))


def submodule(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    operands = Options(args, in_order=True).operands
    if operands[:1] == ["foreach"]:
        yield Launch(script=join(Options(operands[1:], in_order=True).operands, " "), folder=UNKNOWN)


def rebase(command: Command, args: Sequence[Word]) -> Iterator[Launch]:
    yield from (Launch(script=text) for text in Options(args, "-x --exec -X -s").values("-x", "--exec"))
