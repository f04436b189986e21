"""Takes one change out of a later version of a file, with git's three-way merge."""

import os
import subprocess
import tempfile
from pathlib import Path


def reverted(present: bytes, after: bytes, before: bytes, *options: str, scratch: Path | None = None) -> bytes | None:
    """Return `present` without the change from `before` to `after`, or None if they conflict or are binary.

    The `options` are those of `git merge-file`, to which `present` is "ours".
    """
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        for name, content in zip("abc", (present, after, before), strict=True):
            Path(folder, name).write_bytes(content)
        environment = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1", "GIT_DIR": os.devnull}
        command = ["git", "merge-file", "--stdout", "--quiet", *options, "a", "b", "c"]
        run = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=False)
    return None if run.returncode else run.stdout
