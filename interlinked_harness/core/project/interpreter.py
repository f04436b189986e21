"""Build the command that runs our own code in an isolated Python, which a project's files cannot affect."""

import sys
from pathlib import Path

PACKAGE_FOLDER = Path(__file__).parents[2]

# `-I` also hides the user's site folder, which is where `pip install --user` puts us.
_BOOT = (
    "import runpy, site, sys; site.addsitedir(sys.argv.pop(1)); runpy.run_module(sys.argv.pop(1), run_name='__main__')"
)


def isolated_python(module: str, python: str = sys.executable, package: Path = PACKAGE_FOLDER) -> list[str]:
    return [python, "-I", "-X", "utf8", "-c", _BOOT, str(package.parent), module]
