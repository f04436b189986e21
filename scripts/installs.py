"""Installs the package outside the checkout in each way that people do, and has it guard a project.

`python -m scripts.installs [PYTHON…]` tries a wheel, an sdist and a git URL, each with pip, pipx and `uv tool`.
"""

import itertools
import os
import pwd
import subprocess
import sys
import tempfile
from pathlib import Path

from scripts.sandbox import Sandbox

_ROOT = Path(__file__).parents[1]
_GATE = '{"gates": [{"id": "a", "kind": "citekey", "paths": ["drafts"], "bibliography": "a.bib"}]}'


def _run(*command: str | Path, **variables: str) -> None:
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")


def _install(installer: str, source: str, python: str, tools: Path, place: Path, compiler: str) -> None:
    variables = {"PIPX_HOME": f"{place}/pipx", "UV_TOOL_DIR": f"{place}/uv", "CC": compiler}
    variables |= dict.fromkeys(("PIPX_BIN_DIR", "UV_TOOL_BIN_DIR", "PIPX_MAN_DIR"), f"{place}/bin")
    if installer == "pip":
        _run(python, "-m", "venv", place)
        _run(place / "bin/pip", "install", "--no-cache-dir", source, **variables)
    else:
        command = ["install"] if installer == "pipx" else ["tool", "install"]
        _run(tools / installer, *command, "--python", python, source, **variables)


def _guards(box: Sandbox) -> str:
    """Check that the installed package guards a project, and return which hook relay it uses."""
    box.commit({"a.bib": "", ".interlinked/guard-rules.json": _GATE})
    for command in ("--version", "enable --clients claude,opencode,pi", "service install --dry-run", "index build"):
        box.run(*command.split()).check_returncode()
    assert box.propose("git push --force").decision == "deny"
    assert "@invented" in box.edit("drafts/a.md", "@invented").told
    assert "[interlinked:" in box.edit("a.py", "from .missing import name\n\nname()\n").told
    assert next(box.project.glob(".claude/skills/*/SKILL.md"))
    box.env["_INTERLINKED_COMPLETE"] = "bash_complete"
    box.env |= {"COMP_WORDS": "interlinked harness sta", "COMP_CWORD": "2"}
    assert "status" in box.run().stdout
    del box.env["_INTERLINKED_COMPLETE"]
    return str(box.status()["relay"])


def main(pythons: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        tools = Path(scratch, "tools/bin")
        _run(sys.executable, "-m", "venv", tools.parent)
        _run(tools / "pip", "install", "build", "pipx", "uv")
        _run(tools / "python", "-m", "build", "--outdir", scratch, _ROOT)
        sources = {kind: str(next(Path(scratch).glob(f"*.{kind}"))) for kind in ("whl", "tar.gz")}
        sources["git"] = f"git+{_ROOT.as_uri()}"
        ways = itertools.product(("pip", "pipx", "uv"), sources)
        for (installer, kind), python in zip(ways, itertools.cycle(pythons)):
            compiler = "missing-compiler" if (installer, kind) == ("pip", "tar.gz") else "cc"
            with tempfile.TemporaryDirectory() as folder, Sandbox(Path(folder)).stopping() as box:
                _install(installer, sources[kind], python, tools, Path(folder, "install"), compiler)
                box.bin = Path(folder, "install/bin")
                user = pwd.getpwuid(os.geteuid()).pw_name
                print(
                    f"{installer}, {kind}, {compiler}, {python}, as {user}: guards, by the {_guards(box)} relay",
                    flush=True,
                )


main(sys.argv[1:] or [sys.executable])
