"""`make run`: a short agent session through the real hook, in a scratch project and HOME."""

import sys
import tempfile
import textwrap
from pathlib import Path

from scripts.sandbox import PYTHON_PROJECT, HookResult, Sandbox

_CLEAN = PYTHON_PROJECT["shop/cart.py"] + "\n\ndef count(prices: list[int]) -> int:\n    return len(prices)\n"
_BROKEN = _CLEAN.replace("return len(prices)", "return str(len(prices))")


def _show(step: str, result: HookResult) -> str:
    print(f"\n> {step}\n{textwrap.indent(result.told or '(silence: checked and clean)', '  ')}")
    return result.told


def main() -> int:
    with (
        tempfile.TemporaryDirectory(prefix="interlinked-demo-") as folder,
        Sandbox(Path(folder), "shop").stopping() as box,
    ):
        box.add_python_project()
        box.configure(post_tool_wait_ms=60_000)  # so that mypy's first run is shown on a slow machine too
        for arguments in (("enable", "--clients", "claude,codex"), ("harness", "status")):
            run = box.run(*arguments)
            print(f"\n$ interlinked {' '.join(arguments)}\n{run.stdout}{run.stderr}", end="")
        clean = _show("The agent adds a function to shop/cart.py", box.edit("shop/cart.py", _CLEAN))
        refusal = _show("It tries: git reset --hard", box.propose("git reset --hard"))
        error = _show("It makes that function return a string", box.edit("shop/cart.py", _BROKEN))
    print("\nThe daemon is stopped and the sample is removed. For a project of your own: make run PROJECT=dir")
    return 0 if "builtin-git-reset-hard" in refusal and not clean and "return-value" in error else 1


if __name__ == "__main__":
    sys.exit(main())
