"""Work out what is started by running an executable file or a package.json script."""

import fnmatch
import os
from collections.abc import Iterator, Sequence

import msgspec

from interlinked_harness.core.effects import UNKNOWN, Word
from interlinked_harness.core.pace import Pace
from interlinked_harness.shell.disk import Disk
from interlinked_harness.shell.launch import Launch

_LONGEST_SHEBANG = 256
_MOST_FOLDERS_UP = 8


class _Package(msgspec.Struct):
    scripts: dict[str, object] = {}


def as_executable(name: Word, args: Sequence[Word], text: str) -> Launch:
    """Return what running a file starts, going by its shebang line. A file without one is run by the shell."""
    first_line = text[:_LONGEST_SHEBANG].partition("\n")[0]
    interpreter = first_line[2:].split() if first_line.startswith("#!") else []
    if not interpreter:
        return Launch([name, *args], script_file=name)
    if interpreter[1:2] == ["-S"]:  # `env -S` splits the rest of the line, which we have done already
        del interpreter[1]
    return Launch([*map(Word, interpreter), name, *args])


def package_scripts(launch: Launch, cwd: str, disk: Disk, pace: Pace) -> Iterator[tuple[str, Launch]]:
    """Yield a package script with its `pre` and `post` scripts, each under a name that is unique across packages."""
    folder, scripts = _nearest_scripts(cwd, disk, pace)
    wanted = launch.package_script or ""
    pace.spend(len(scripts) // 8)
    names = [wanted]
    if wanted.endswith("*"):
        names = fnmatch.filter(scripts, wanted)
    for name in names:
        for step in (f"pre{name}", name, f"post{name}"):
            if isinstance(text := scripts.get(step), str):
                args = launch.argv if step == name else ()
                script = Word(f'{text} "$@"' if args else text)
                yield f"{folder} {step}", Launch([Word("sh"), *args], script=script, folder=folder)


def _nearest_scripts(folder: str, disk: Disk, pace: Pace) -> tuple[str, dict[str, object]]:
    if UNKNOWN in folder:
        return folder, {}
    for _ in range(_MOST_FOLDERS_UP):
        if content := disk.content_of(Word("package.json"), folder):
            text = "".join(content)
            pace.scan(len(text))
            try:
                return folder, msgspec.json.decode(text.encode(errors="replace"), type=_Package).scripts
            except msgspec.DecodeError:
                break
        if folder == "/" or any(os.path.exists(f"{folder}/{name}") for name in ("package.json", ".git")):
            break
        folder = os.path.dirname(folder)
    return folder, {}
