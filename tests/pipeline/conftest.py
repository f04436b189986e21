"""These tests drive the pipeline in their own process. tests/daemon has what needs real processes."""

import pytest

from tests.in_process import InProcess


@pytest.fixture
def box(tmp_path):
    """A project that is not enabled yet."""
    with InProcess(tmp_path).stopping() as sandbox:
        yield sandbox


@pytest.fixture
def enabled(box):
    """An enabled Python project, which uses ruff and mypy."""
    box.add_python_project()
    box.do_without_dmypy()
    return box.enable()


@pytest.fixture
def plain(box):
    """An enabled project that uses no tool, so only the built-in checks run."""
    box.commit({"README.md": "Hello\n"})
    return box.enable()


@pytest.fixture(params=["daemon's runner", "hook's runner"])
def either_runner(request, box):
    """Runs the test twice: with jobs that run, and as a hook that has no daemon."""
    if request.param == "hook's runner":
        box.keep_daemon_down()
