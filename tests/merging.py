"""Branches that diverge, and scripts that combine them, in a scratch project."""

import re
import subprocess

from tests.helpers import GOOD

CALLER = "from shop.cart import total\n\ntotal([1])\n"
RENAMED = GOOD.replace("total", "amount")


def run_script(box, files, *commands, command="./combine", **event):
    """Between the two events of a script, run git commands. The files are written before the last of them."""
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": str(commands), **event}
    box.event("PreToolUse", **call)
    for arguments in commands:
        if arguments is commands[-1]:
            box.write(files)
        try:
            box.git("-c", "core.editor=true", *arguments)
        except subprocess.CalledProcessError as error:
            assert "CONFLICT" in error.stdout  # noqa: PT017
    return box.event("PostToolUse", **call).told


def run_git(box, *arguments, **call):
    return run_script(box, {}, arguments, **call)


def diverge(box, ours, theirs):
    box.git("checkout", "-b", "topic")
    box.commit(theirs)
    box.git("checkout", "main")
    box.commit(ours)
    box.event("SessionStart")


def diverge_with_errors(box, *, conflicts=False):
    """Each side has errors of its own. Together they also break the import in shop/use.py."""
    box.commit({"shop/__init__.py": "", "shop/cart.py": GOOD})
    errors = "from shop.cart import absent\n\nprint(absent, undefined)\n"
    ours, theirs = {"shop/cart.py": RENAMED, "shop/ours.py": errors}, {"shop/use.py": CALLER, "shop/theirs.py": errors}
    if conflicts:
        ours["README.md"], theirs["README.md"] = "Ours\n", "Theirs\n"
    diverge(box, ours, theirs)


def places(told):
    return re.findall(r"[\w/]+\.\w+:\d+", told)
