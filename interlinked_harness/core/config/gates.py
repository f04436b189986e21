"""The config schema with which a project declares a gate."""

import shlex
from typing import Annotated

from msgspec import Meta, Struct

from interlinked_harness.core.choice import Choice
from interlinked_harness.core.config.globs import compiled_glob
from interlinked_harness.core.config.policy import Text


class GateKind(Choice):
    CITEKEY = "citekey"
    COMMAND = "command"


class Gate(Struct, frozen=True):
    id: Text
    kind: GateKind
    paths: Annotated[tuple[Text, ...], Meta(min_length=1)]
    bibliography: Text | tuple[Text, ...] = ()
    command: Text | tuple[str, ...] = ()
    program_files: tuple[Text, ...] = ()
    timeout_ms: Annotated[int, Meta(ge=1, le=90_000)] = 30_000

    def __post_init__(self) -> None:
        if not (self.bibliographies if self.kind is GateKind.CITEKEY else self.argv):
            needed = "bibliography" if self.kind is GateKind.CITEKEY else "command"
            raise ValueError(f"a `{self.kind}` gate needs `{needed}`")
        if not self.globs:
            raise ValueError("a gate's `paths` needs a glob that does not start with `!`")
        if "\0" in "".join((*self.bibliographies, *self.argv, *self.program_files, *self.paths)):
            raise ValueError("a gate's paths and command cannot contain a NUL character")
        for each in (*self.globs, *self.exempt_globs):
            if ".." in each.split("/") or each.startswith(("~", "/")):
                raise ValueError("a gate's `paths` must be relative to the project, and stay inside it")
            compiled_glob(each)

    @property
    def globs(self) -> list[str]:
        return [_glob(each) for each in self.paths if not each.lstrip().startswith("!")]

    @property
    def exempt_globs(self) -> list[str]:
        return [_glob(each.lstrip()[1:]) for each in self.paths if each.lstrip().startswith("!")]

    @property
    def bibliographies(self) -> list[str]:
        names = [self.bibliography] if isinstance(self.bibliography, str) else self.bibliography
        return [name.strip().replace("\\", "/") for name in names]

    @property
    def argv(self) -> list[str]:
        return shlex.split(self.command) if isinstance(self.command, str) else list(self.command)


def _glob(written: str) -> str:
    glob = written.strip().replace("\\", "/").removeprefix("./")
    return "**" if glob in ("", ".") else glob
