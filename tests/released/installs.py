"""Installs a release from this repository's history, or today's code, into a sandbox as pip would."""

import compileall
import contextlib
import functools
import json
import os
import pkgutil
import shutil
import subprocess
import sysconfig
import tomllib
import venv
from pathlib import Path
from unittest import mock

from click.testing import CliRunner

from tests.helpers import ROOT, copy_package, delete

RELEASE = "1b1adde"


def is_in_history(revision):
    command = ["git", "cat-file", "-e", f"{revision}^{{commit}}"]
    return subprocess.run(command, cwd=ROOT, capture_output=True, check=False).returncode == 0


def project_file(source):
    return tomllib.loads((source / "pyproject.toml").read_text())


def link_unless_present(source, target):
    with contextlib.suppress(FileExistsError):  # bytecode that a worker of the running daemon has just written
        os.link(source, target)


class Build:
    """The files that a source tree's wheel holds, compiled once for all the sandboxes that install them."""

    def __init__(self, source, folder):
        self.source, self.packages = source, folder / "packages"
        wheel = project_file(source)["tool"]["hatch"]["build"]["targets"]["wheel"]
        places = {each: Path(each).name for each in wheel["packages"]} | wheel["force-include"]
        for origin, place in places.items():
            copy_package(source / origin, self.packages / place)
        compileall.compile_dir(self.packages, quiet=2, workers=2)

    @classmethod
    def of_revision(cls, revision, folder):
        """The build of a commit. It has the native relay if there is a compiler."""
        source = folder / "source"
        source.mkdir()
        archive = subprocess.run(["git", "archive", revision], cwd=ROOT, capture_output=True, check=True).stdout
        subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
        if shutil.which("cc"):
            relay = next(source.glob("interlinked_harness/**/relay.c"))
            subprocess.run(["cc", "-o", relay.with_name("relay-native"), relay], check=True)
        return cls(source, folder)

    def install(self, box):
        """Puts this build into the sandbox's own virtualenv. No file of the build that was there stays."""
        home = box.home / "the venv"
        if not home.exists():
            venv.create(home, symlinks=True)
        site = next(home.glob("lib/python*/site-packages"))
        (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
        for older in site.glob("interlinked_*"):
            delete(older)
        # Links keep each source's time, and so its bytecode stays valid.
        shutil.copytree(self.packages, site, copy_function=link_unless_present, dirs_exist_ok=True)
        for name, entry in project_file(self.source)["project"]["scripts"].items():
            module, _, function = entry.partition(":")
            script = home / "bin" / name
            main = f"from {module} import {function}; {function}()"
            script.write_text(f'#!/bin/sh\nexec "{home}/bin/python" -I -c "{main}" "$@"\n')
            script.chmod(0o755)
        box.bin = home / "bin"


@functools.cache
def command_line(source):
    """The click group behind `interlinked`, by the entry point that the source tree declares."""
    return pkgutil.resolve_name(project_file(source)["project"]["scripts"]["interlinked"])


def printed(box, *arguments, source=ROOT):
    """What a command prints, run in this process to save an interpreter's start."""
    with mock.patch.dict(os.environ, box.env, clear=True), contextlib.chdir(box.project):
        result = CliRunner().invoke(command_line(source), arguments, catch_exceptions=False)
    assert result.stdout, f"`interlinked {' '.join(arguments)}` printed nothing: {result.stderr}"
    return result.stdout


def ask_today(box, *arguments):
    """The JSON of one of today's commands."""
    return json.loads(printed(box, *arguments, "--json"))


def ask_installed(box, *arguments):
    """The JSON of a command of the build that the sandbox has installed."""
    run = box.run(*arguments, "--json")
    assert run.returncode == 0, run.stdout + run.stderr
    return json.loads(run.stdout)
