"""Starts a command that cannot write in one folder: `read_only.py FOLDER SCRATCH PROGRAM [ARGUMENT...]`.

A command in a copy of a project can still reach the original, through links to its virtualenv and its installed
packages. On Linux 5.19 and later, Landlock blocks such writes. Elsewhere the copy is the only protection.
"""

import contextlib
import ctypes
import os
import signal
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_NO_NEW_PRIVILEGES = 38
_WRITE_FILE, _TRUNCATE = 1 << 1, 1 << 14
_CHANGE_ENTRIES = sum(1 << bit for bit in range(4, 14))  # remove, make and move


def _beside(folder: Path) -> Iterator[Path]:
    """Yield the siblings of the folder and of each of its ancestors.

    Landlock can only allow paths, so to protect one folder, everything else has to be named.
    """
    for step in (folder, *folder.parents[:-1]):
        with contextlib.suppress(PermissionError):
            yield from (each for each in step.parent.iterdir() if each != step and not each.is_symlink())


def _forbid_writes(folder: Path, scratch: Path) -> None:
    if sys.platform != "linux":
        return
    libc = ctypes.CDLL(None, use_errno=True)
    version = libc.syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), _ASK_VERSION)
    if version < 2:  # the first version forbids every move between folders
        return
    on_files = _WRITE_FILE | (_TRUNCATE if version >= 3 else 0)
    on_folders = on_files | _CHANGE_ENTRIES
    ruleset = libc.syscall(_CREATE_RULESET, struct.pack("=Q", on_folders), ctypes.c_size_t(8), 0)
    for path in (scratch, *_beside(folder)):
        with contextlib.suppress(OSError):
            rights = on_folders if path.is_dir() else on_files
            handle = os.open(path, os.O_PATH)
            libc.syscall(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, handle), 0)
            os.close(handle)
    libc.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    if libc.syscall(_RESTRICT_SELF, ruleset, 0) != 0:
        sys.exit(f"error: the project could not be made read-only: {os.strerror(ctypes.get_errno())}")


if __name__ == "__main__":
    project, scratch, *command = sys.argv[1:]
    _forbid_writes(Path(project).resolve(), Path(scratch))
    if Path(project).is_relative_to(os.environ.get("TMPDIR", "/tmp")):
        os.environ["TMPDIR"] = scratch  # nothing new can be made in a folder above the project
    # Python ignores SIGPIPE, and a pipeline in the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(command[0], command)
