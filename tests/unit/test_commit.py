import os
import random
import resource
import signal

import pytest

from interlinked_harness.transactions.commit import commit
from interlinked_harness.transactions.manifests import Aborted, Change, Edit
from interlinked_harness.transactions.proposal import propose

FILES = {"a/one.txt": "one", "b/two.txt": "two"}


@pytest.fixture
def root(awkward):
    awkward.write(FILES)
    (awkward.home / "outside").mkdir()
    (awkward.home / "outside/two.txt").write_text("two")
    return awkward.project


def proposal(root, **more):
    contents = {"new/deep/zero.txt": "ours"} | dict.fromkeys(FILES, "ours") | more
    return propose([Change(*each) for each in contents.items()], str(root), str(root), may_repeat=False)


def files_in(folder):
    paths = (path for path in folder.rglob("*") if ".git" not in path.parts and path.is_file())
    return {str(path.relative_to(folder)): path.read_text() for path in paths}


def when_renaming(monkeypatch, number, act):
    """Someone else acts between the last look at a file and its rename."""
    real, calls = os.replace, iter(range(1, 99))

    def replace(*arguments, **options):
        if next(calls) == number:
            act()
        real(*arguments, **options)

    monkeypatch.setattr(os, "replace", replace)


def fail():
    raise OSError(5, "Input/output error")


@pytest.mark.parametrize("change", [lambda path: path.write_text("theirs"), lambda path: path.chmod(0o700), os.unlink])
def test_a_target_that_changed_since_it_was_judged_stops_all(root, change):
    targets = proposal(root)
    change(root / "b/two.txt")
    before = files_in(root)
    with pytest.raises(Aborted, match=r"b/two.txt: it has changed"):
        commit(targets, str(root))
    assert (files_in(root), (root / "new").exists()) == (before, False)


@pytest.mark.parametrize("moment", [0, 1, 2, 3])
def test_a_parent_swapped_for_a_symlink_leads_nothing_outside(root, monkeypatch, moment):
    def swap():
        (root / "b").rename(root / "c")
        (root / "b").symlink_to(root.parent / "outside")

    targets = proposal(root, last="ours")
    when_renaming(monkeypatch, moment, swap) if moment else swap()
    if moment == 3:  # too late to be noticed: the file lands in the folder that was judged
        commit(targets, str(root))
    else:
        with pytest.raises(Aborted, match=r"Nothing was written"):
            commit(targets, str(root))
        assert files_in(root) == {"a/one.txt": "one", "c/two.txt": "two"}
    assert files_in(root.parent / "outside") == {"two.txt": "two"}


def test_a_write_that_fails_halfway_is_rolled_back(root, monkeypatch):
    when_renaming(monkeypatch, 3, fail)
    with pytest.raises(Aborted, match=r"Input/output error. Nothing was written"):
        commit(proposal(root), str(root))
    assert (files_in(root), (root / "new").exists()) == (FILES, False)


def test_a_disk_with_no_room_leaves_nothing(root):
    targets, limits = proposal(root, large="x" * 5000), resource.getrlimit(resource.RLIMIT_FSIZE)
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(Aborted, match=r"too large"):
            commit(targets, str(root))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert files_in(root) == FILES


def test_rolling_back_spares_a_later_edit_and_follows_no_symlink(root, monkeypatch):
    def meddle():
        (root / "a/one.txt").write_text("theirs")
        (root.parent / "outside/two.txt").write_text("ours")
        (root / "b").rename(root / "c")
        (root / "b").symlink_to(root.parent / "outside")
        fail()

    when_renaming(monkeypatch, 4, meddle)
    with pytest.raises(Aborted, match=r"could not be put back: b/two.txt, a/one.txt"):
        commit(proposal(root, last="ours"), str(root))
    assert files_in(root) == {"a/one.txt": "theirs", "c/two.txt": "ours"}
    assert files_in(root.parent / "outside") == {"two.txt": "ours"}


def test_line_endings_the_mark_the_mode_and_a_symlink_are_kept(root):
    file = root / "a/one.txt"
    file.write_bytes(b"\xef\xbb\xbfa\r\nb\r\n")
    file.chmod(0o751)
    (root / "link").symlink_to(file)
    commit(propose([Change("link", "c\nd\n")], str(root), str(root), may_repeat=False), str(root))
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (b"\xef\xbb\xbfc\r\nd\r\n", 0o751)
    assert (root / "link").is_symlink()


def test_an_edit_changes_no_byte_outside_its_match(root):
    chance = random.Random(0)
    for _ in range(300):
        start, end = (b"".join(chance.choices([b"a", b"\n", b"\r\n", b"\xe9"], k=6)) for _ in range(2))
        ending = chance.choice([b"\n", b"\r\n"])
        (root / "f").write_bytes(start + b"X" + ending + b"Y" + end)
        (target,) = propose([Change("f", edits=(Edit("X\nY", "1\n2\n3"),))], str(root), str(root), may_repeat=False)
        assert target.content == start + ending.join((b"1", b"2", b"3")) + end
