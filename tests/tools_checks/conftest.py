import os
import shutil

import pytest

from interlinked_harness.checks.warm import keeper
from tests.helpers import ROOT, require
from tests.sandbox import Sandbox

FOLDERS = [ROOT / "tests/tools" / name for name in (".conda/bin", ".venv/bin", "node_modules/.bin")]


@pytest.fixture
def using(awkward, monkeypatch):
    """Gives the project, with the tools that `make tools` installed first on PATH."""
    path = os.pathsep.join((*map(str, FOLDERS), awkward.env["PATH"]))
    monkeypatch.setenv("PATH", path)
    for name in [name for name in os.environ if name.startswith(("CARGO_", "RUST", "GO", "SEMGREP_"))]:
        monkeypatch.delenv(name)

    def project(*programs, files=None):
        for program in programs:
            require(shutil.which(program), f"{program}, from `make tools`")
        awkward.write(files or {})
        return awkward

    yield project
    keeper.stop_all()


@pytest.fixture
def stand_in(awkward):
    """Puts a script in the project's environment under a program's name."""

    def install(program, script):
        awkward.write({f".venv/bin/{program}": f"#!/bin/sh\n{script}\n"})
        (awkward.project / ".venv/bin" / program).chmod(0o755)

    return install


@pytest.fixture
def awkward(tmp_path, request):
    """Some of these tools also read a folder's name as a glob."""
    return Sandbox(tmp_path, getattr(request, "param", "my 'shop' [é]"))
