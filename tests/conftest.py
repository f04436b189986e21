import contextlib
import gc
import os
import signal

import pytest

from interlinked_harness.checks.environments import shell
from interlinked_harness.checks.warm import keeper
from scripts import redis_server
from tests.helpers import eventually, install_unhurried_copy, require
from tests.mcp_server import StandIn
from tests.model_server import ModelServer
from tests.sandbox import Sandbox, shared

# A shell starts a background job with this signal ignored, and the commands that we interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def shared_folder(tmp_path_factory, worker_id):
    own = tmp_path_factory.getbasetemp().resolve()
    shared.root = (own if worker_id == "master" else own.parent) / "shared"
    shared.root.mkdir(exist_ok=True)
    yield
    shared.close()


@pytest.fixture(autouse=True)
def scratch_home(tmp_path, monkeypatch):
    """No test can reach the real home folder, even in this process."""
    monkeypatch.setenv("HOME", str(tmp_path.resolve() / "home"))
    for name in [name for name in os.environ if name.startswith(("XDG_", "GIT_", "INTERLINKED_", "CLAUDE"))]:
        monkeypatch.delenv(name)
    for name in set(shell.VARIABLES) - {"PATH"}:
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def box(tmp_path):
    """A project that is not enabled yet. Every test that uses it also proves that nothing is left running."""
    with Sandbox(tmp_path).stopping() as sandbox:
        yield sandbox
    eventually(lambda: not sandbox.processes())


@pytest.fixture
def enabled(box):
    """`enable` would start dmypy, which costs more than most tests do. Those that are about it use `warm`."""
    box.add_python_project()
    box.do_without_dmypy()
    return _enable(box)


@pytest.fixture
def unhurried(box):
    """Like `enabled`, for a test that would otherwise race one of the harness's own deadlines."""
    install_unhurried_copy(box)
    box.add_python_project()
    box.do_without_dmypy()
    return _enable(box)


@pytest.fixture
def warm(box):
    box.add_python_project()
    return _enable(box)


def _enable(box):
    box.configure(post_tool_wait_ms=60_000)
    box.run("enable", "--clients", "claude,codex").check_returncode()
    return box


@pytest.fixture
def awkward(tmp_path):
    """An empty project, for use with no daemon, whose path would break a careless command line."""
    yield Sandbox(tmp_path, "my 'shop' é")
    keeper.stop_all()


@pytest.fixture
def redis(tmp_path):
    require(redis_server.PROGRAM.exists(), "redis-server, which `make test` installs")
    with contextlib.closing(redis_server.RedisServer(tmp_path)) as server:
        yield server


@pytest.fixture
def mcp_server():
    with contextlib.closing(StandIn()) as server:
        yield server


@pytest.fixture
def model_server():
    with contextlib.closing(ModelServer()) as server:
        yield server


def pytest_collection_finish():
    gc.freeze()  # or every full collection would walk the tests and all that they import


def pytest_collection_modifyitems(items):
    """Spreads the tests that mostly wait among those that compute, and ends on quick ones, so that no core idles."""
    waiting, heavy, quick = [], [], []
    for item in items:
        if item.nodeid.startswith(("tests/daemon/", "tests/released/")):
            waiting.append(item)
        elif item.nodeid.startswith(
            ("tests/agents/", "tests/pipeline/", "tests/tools_checks/", "tests/unit/test_warm_checkers.py")
        ):
            heavy.append(item)
        else:
            quick.append(item)
    starts = {}
    for group, begin, end in ((waiting, 0, 0.8), (heavy, 0, 0.8), (quick, 0.4, 1)):
        starts |= {item: begin + (end - begin) * number / len(group) for number, item in enumerate(group)}
    items.sort(key=starts.get)
