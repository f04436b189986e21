"""Puts a real project into a sandbox, for the trial and for the benchmarks that take one."""

import argparse
import os
import subprocess
from pathlib import Path

from interlinked_harness.checks.environments import shell
from scripts.sandbox import Sandbox
from scripts.trial.cold import FILES, Tool


def folder_named(name: str) -> Path:
    return Path(name).expanduser().resolve()


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--within", action="append", metavar="FOLDER", help="edit only the files in this folder")
    parser.add_argument(
        "--tool",
        action="append",
        type=Tool.parse,
        metavar="CHECK[@FOLDER]=COMMAND",
        help=f"a command of the project, and the check to compare it with; {FILES} stands for the changed files",
    )
    parser.add_argument(
        "--in-place",
        action="store_true",
        help="the project is a copy already, and may be reset; use this if its environment is tied to its path",
    )


def sandbox_with(folder: Path, options: argparse.Namespace) -> Sandbox:
    box = Sandbox(folder, "unused")
    # The XDG variables would lead the harness out of the scratch HOME.
    box.env |= {name: value for name, value in shell.own().items() if not name.startswith("XDG_")}
    box.env["PATH"] = os.pathsep.join((str(box.home / "bin"), box.env["PATH"]))
    box.project = options.project
    if not (box.project / ".git").is_dir():
        raise SystemExit(f"{box.project} is not the top of a git repository.")
    if box.git("status", "--porcelain"):
        raise SystemExit(f"{box.project} has changes that are not committed. Commit them first.")
    if not options.in_place:
        box.project = box.home / options.project.name
        subprocess.run(["cp", "-a", options.project, box.project], check=True)
    return box
