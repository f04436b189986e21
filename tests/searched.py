"""A project whose searches are narrowed, though it is small."""

from tests.helpers import CONDA_BIN, eventually, require, settle

FILES = {"src/a.py": "x\nneedle = 1\n", "src/it's b.txt": "needle\n", ".hidden/c.txt": "needle\n"}


def add_files(box):
    require((CONDA_BIN / "rg").exists(), "ripgrep, which `make test` installs")
    (box.home / "bin").mkdir()
    (box.home / "bin/rg").symlink_to(CONDA_BIN / "rg")
    box.env["PATH"] += f":{box.home}/bin"
    box.commit({f"src/{number}.txt": "hay\n" for number in range(40)} | FILES | {".gitignore": "*.log\nout/\n.venv/"})
    box.write({"run.log": "needle\n", "out/d.txt": "needle\n"})


def wait_for_index(box):
    box.configure(grep_acceleration={"min_files": 10})
    settle(box.project)  # or the next session's start would write the index anew, and searches would pass through
    box.event("SessionStart", next(name for name in ("codex", "claude") if (box.project / f".{name}").exists()))
    eventually(lambda: box.status()["search"]["state"] == "current")
