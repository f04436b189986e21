"""The import graph in real workers, and on a real terminal."""

import json
import os
import pty
import subprocess

import pytest

from scripts.structural_samples import FAULTS, PY
from tests.helpers import eventually, find, is_alive

FILES = FAULTS[0].project | FAULTS[1].project | {"tests/test_pay.py": "import shop.pay\n", "shop/other.py": "x = 1\n"}
RENAMED = PY.replace("total", "add")
PAY = FILES["shop/pay.py"]


@pytest.fixture
def untyped(box):
    box.commit(FILES)
    box.configure(post_tool_wait_ms=60_000)
    box.run("enable", "--clients", "claude").check_returncode()
    return box


def before_edit(box, name, **fields):
    arguments = {"file_path": str(box.project / name), "content": "x = 2\n"}
    return box.event("PreToolUse", tool_name="Write", tool_input=arguments, **fields).told


def test_unseen_changes_a_larger_pool_and_a_killed_worker(untyped):
    untyped.configure(post_tool_wait_ms=60_000, workers={"structural": {"size": 3}})
    for number in range(3):
        untyped.edit("shop/cart.py", PY, session_id="restorer")
        untyped.write({f"shop/new{number}/user.py": PAY})
        assert f"{number + 2} new errors" in untyped.edit("shop/cart.py", RENAMED, session_id=str(number)).told
        pid = untyped.status()["pools"]["structural"]["workers"][0]["pid"]
        if number == 1:
            os.kill(pid, 9)
            eventually(lambda pid=pid: not is_alive(pid))


def test_a_graph_that_is_being_built_is_not_checked_and_then_is(untyped):
    untyped.write({f"bulk/m{number}.py": "def f(a):\n    return [a.b(c) for c in a]\n" * 150 for number in range(500)})
    for each in find(untyped.home, "graph.sqlite*"):
        each.unlink(missing_ok=True)
    untyped.configure(post_tool_wait_ms=0, advice="all")
    assert "NOT CHECKED: blast_radius" in before_edit(untyped, "shop/cart.py")
    assert "NOT CHECKED: export_surface" in untyped.edit("shop/cart.py", RENAMED).told
    assert "shop/pay.py:1" in untyped.event("Stop").told


def test_a_long_build_shows_its_progress_on_a_terminal(box):
    box.write({f"m{number}.py": "x = 1" for number in range(400)})
    screen, terminal = pty.openpty()
    command = [box.bin / "interlinked", "graph", "--json"]
    environment = box.env | {"TERM": "xterm"}
    with subprocess.Popen(command, cwd=box.project, env=environment, stdout=subprocess.PIPE, stderr=terminal) as run:
        os.close(terminal)
        shown = b""
        while b"Reading the project" not in shown:
            shown += os.read(screen, 4096)
        assert len(json.loads(run.stdout.read())["files"]) == 400
    os.close(screen)
