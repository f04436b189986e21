"""The change feed, on the real kernel."""

import random
import shutil
import sys
from pathlib import Path

import pytest

from interlinked_harness.core.changes.feed import Feed, Unknown
from tests.sandbox import Sandbox

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the feed always answers Unknown")


@pytest.fixture
def watched(tmp_path):
    box = Sandbox(tmp_path, "a [b] é")
    box.commit({".gitignore": "dist/\n*.pyc\n", "src/a.py": "", "only_ignored/a.pyc": ""})
    box.write({"dist/deep/a.js": ""})
    feed = Feed(str(box.project))
    yield box, feed
    feed.close()


def names(changed, box):
    return sorted(str(Path(path).relative_to(box.project)) for path in changed)


def test_each_reader_has_its_own_cursor(watched):
    box, feed = watched
    first, start = feed.since(None)
    assert (isinstance(first, Unknown), feed.is_quiet(start)) == (True, True)
    box.write({"src/a.py": "x", "dist/deep/a.js": "x", "src/dist/a.js": "x"})
    assert not feed.is_quiet(start)
    changed, later = feed.since(start)
    assert names(changed, box) == ["src/a.py"]
    box.write({"only_ignored/b.py": "x"})
    assert names(feed.since(later)[0], box) == ["only_ignored/b.py"]
    assert names(feed.since(start)[0], box) == ["only_ignored/b.py", "src/a.py"]


def test_installed_packages_add_no_watch(watched):
    box, feed = watched
    for number in range(10_000):
        (box.project / f"node_modules/p{number}").mkdir(parents=True)
    _, cursor = feed.since(None)
    for number in range(10_000):
        (box.project / f"src/node_modules/p{number}").mkdir(parents=True)
    assert (feed.since(cursor)[0], feed.watches) == (frozenset(), 3)


@pytest.mark.parametrize("cause", ["overflow", "ignores", "move"])
def test_what_it_cannot_follow_is_unknown_once(cause, watched):
    box, feed = watched
    _, cursor = feed.since(None)
    if cause == "overflow":
        for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) // 2 + 1):
            (box.project / f"src/{number % 2}").write_text("x")
    elif cause == "ignores":
        box.write({".gitignore": ""})
    else:
        shutil.move(box.project / "src", box.project / "lib")
    box.write({"late/a.py": ""})
    changed, cursor = feed.since(cursor)
    assert isinstance(changed, Unknown)
    box.write({"late/a.py": "x"})
    assert names(feed.since(cursor)[0], box) == ["late/a.py"]


@pytest.mark.parametrize("seed", range(3))
def test_an_answer_is_complete(seed, watched):
    box, feed = watched
    chance, (_, cursor), before, answers = random.Random(seed), feed.since(None), None, 0

    def contents():
        return {str(path): path.read_text() for path in (box.project / "src").rglob("*") if path.is_file()}

    for step in range(60):
        before = contents()
        for _ in range(chance.randint(1, 4)):
            path = box.project.joinpath("src", *chance.choices("ab", k=chance.randint(1, 3)), chance.choice("xy"))
            action = chance.choice(["write", "write", "write", "replace", "delete", "delete folder", "move in"])
            if action == "delete folder":
                shutil.rmtree(path.parent, ignore_errors=True)
            elif action == "delete":
                path.unlink(missing_ok=True)
            elif action == "move in" and not path.parent.exists() and path.parents[1].exists():
                box.write({"../staged/a/x": str(step)})
                (box.home / "staged").rename(path.parent)
            else:
                box.write({str(path): str(chance.random()), "src/staged": str(chance.random())})
                if action == "replace":
                    (box.project / "src/staged").replace(path)
        changed, cursor = feed.since(cursor)
        if not isinstance(changed, Unknown):
            answers += 1
            assert {path for path, _ in before.items() ^ contents().items()} <= changed
    assert answers == 60
