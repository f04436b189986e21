"""How a project declares a gate."""

import shlex
from typing import Annotated

from msgspec import Meta, Struct

from interlinked_harness.config.globs import compiled_glob
from interlinked_harness.config.policy import Text
from interlinked_harness.model.choice import Choice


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
            raise ValueError(f"a gate of the kind {self.kind} needs `{needed}`")
        for each in self.globs:
            if ".." in each.split("/") or each.startswith("~") or not each:
                raise ValueError("a gate's `paths` must lie in the project")
            compiled_glob(each)

    @property
    def globs(self) -> list[str]:
        return [each.strip().replace("\\", "/").removeprefix("./").lstrip("/") for each in self.paths]

    @property
    def bibliographies(self) -> list[str]:
        names = [self.bibliography] if isinstance(self.bibliography, str) else self.bibliography
        return [name.strip().replace("\\", "/") for name in names]

    @property
    def argv(self) -> list[str]:
        return shlex.split(self.command) if isinstance(self.command, str) else list(self.command)
