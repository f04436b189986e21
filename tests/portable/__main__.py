"""Run tests on Linux as if on a Mac: `python -m tests.portable [pytest's options] [tests]`.

They run in a throwaway virtualenv that borrows our packages and starts each Python with `as_a_mac.py`. A variable would
not do, since hooks, daemons and workers start Python isolated.
"""

import os
import py_compile
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

HERE = Path(__file__).parent


def make_environment(folder):
    """Returns its Python."""
    venv.create(folder, symlinks=True)
    site = next(folder.glob("lib/python*/site-packages"))
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if entry.name != "__pycache__":
            (site / entry.name).symlink_to(entry)
    py_compile.compile(shutil.copy(HERE / "as_a_mac.py", site))
    (site / "as_a_mac.pth").write_text("import as_a_mac\n")
    python = folder / "bin/python"
    for program in Path(sys.executable).parent.iterdir():
        own = folder / "bin" / program.name
        if program.name.startswith("interlinked"):
            own.write_text(f"#!{python}\n" + program.read_text().partition("\n")[2])
            own.chmod(0o755)
        elif not os.path.lexists(own):
            own.symlink_to(program)
    return python


def main():
    arguments = sys.argv[1:]
    if not any(each.startswith("tests") for each in arguments):
        lines = (HERE / "core.txt").read_text().splitlines()
        arguments += (line for line in lines if line and not line.startswith("#"))
    with tempfile.TemporaryDirectory(prefix="portable-") as folder:
        python = make_environment(Path(folder)) if sys.platform == "linux" else sys.executable
        return subprocess.call([python, "-m", "pytest", *arguments])


if __name__ == "__main__":
    sys.exit(main())
