"""A call passes if it can be proved to lose nothing. No command here is run."""

import pytest

from tests.sessions import ran
from tests.timelines import shell


@pytest.fixture
def shop(box):
    box.commit({".gitignore": "dist/\n.env\n", "src/a.py": "1\n", "src/b.py": "1\n", "docs/a.md": "1\n"})
    box.commit({"src/a.py": "2\n"})
    box.write({"dist/a.js": "", ".env": "PORT=1\n"})
    return box.enable()


def stopped(box, *commands):
    return [each for each in commands if box.propose(each).decision]


def test_on_a_clean_tree(shop):
    shop.git("branch", "merged", "HEAD~1")
    harmless = ("git reset --hard", "git fetch && git reset --hard HEAD", "git checkout -- .", "git restore src")
    assert stopped(shop, *harmless, "git clean -fd", "git clean -fdX dist", "git branch -D merged") == []
    harmful = ("git reset --hard HEAD~1", "git clean -fdx", "./generate && git reset --hard", "git restore $FILE")
    harmful += ("echo 3 > src/a.py; git checkout .", "git stash pop && git reset --hard", "git branch -D unknown")
    assert stopped(shop, *harmful) == list(harmful)
    shop.write({"notes.txt": "new\n"})
    assert stopped(shop, "git reset --hard", "git add -A && git reset --hard") == ["git add -A && git reset --hard"]
    shop.git("branch", "backup")
    assert stopped(shop, "git reset --hard HEAD~1", "git branch -D backup merged") == []


def test_with_changes_the_refusal_says_what_would_be_lost(shop):
    shop.write({"src/a.py": "3\n", "src/b.py": "3\n", "notes.txt": "new\n"})
    assert "(2 files with uncommitted changes: src/a.py, src/b.py)" in shop.propose("git reset --hard").told
    assert "(1 file that git does not track: notes.txt)" in shop.propose("git clean -fd").told
    assert stopped(shop, "git stash -u && git reset --hard && git clean -fd", "git restore docs") == []
    assert stopped(shop, "git commit -am x && git restore .", "git add -A && git commit -m x && git clean -fd") == []
    harmful = (
        "git commit -am x && git clean -fd",
        "git commit -am x; git restore .",
        "git commit -am x && git reset --hard HEAD~1",
        "git commit -m x src/a.py && git reset --hard",
        "git add -A && git reset --hard",
        "git stash; git reset --hard",
        "git stash && git clean -fd",
        "git stash push src/a.py && git reset --hard",
    )
    assert stopped(shop, *harmful) == list(harmful)


def test_a_folder_that_the_agent_has_made(shop):
    shell(shop, "mkdir -p probe/deep", lambda: shop.write({"probe/deep/a.py": "1\n"}))
    assert stopped(shop, "rm -rf probe", "rm -rf src") == ["rm -rf src"]
    assert shop.propose("rm -rf probe", session_id="another").decision
    shell(shop, "mv docs/a.md probe/deep/")
    assert shop.propose("rm -rf probe").decision


def test_a_database_or_a_container_that_the_agent_has_made(shop):
    assert (
        stopped(
            shop, "createdb t && psql t -c 'select 1' && dropdb t", "docker run -d --name t redis && docker rm -f t"
        )
        == []
    )
    assert shop.propose("createdb t; dropdb t").decision
    ran(shop, "createdb shop", 'database "shop" already exists', 1)
    ran(shop, "createdb probe", "")
    assert stopped(shop, "dropdb probe", "dropdb shop", "dropdb -h db probe") == ["dropdb shop", "dropdb -h db probe"]


def test_a_tools_cache_under_home(shop):
    assert stopped(shop, "rm -rf ~/.npm ~/.gradle/caches ~/.cache/pip", "rm -rf ~/.gradle") == ["rm -rf ~/.gradle"]


def test_after_its_turn_a_folder_may_hold_the_work_of_others(shop):
    shell(shop, "mkdir designs", (shop.project / "designs").mkdir)
    shop.edit("designs/sketch.py", "1\n")
    shop.event("Stop")
    assert stopped(shop, "rm -rf designs") == []
    shop.write({"designs/thesis.md": "Mine\n"})
    assert shop.propose("rm -rf designs").decision


def test_a_change_that_git_is_told_to_overlook(shop):
    shop.git("update-index", "--assume-unchanged", "src/a.py")
    shop.write({"src/a.py": "3\n"})
    harmful = ["git reset --hard", "git checkout -- src/a.py"]
    assert stopped(shop, *harmful, "git restore docs") == harmful


def test_a_reset_of_the_branch_that_was_just_checked_out(shop):
    shop.git("update-ref", "refs/remotes/origin/main", "HEAD")
    shop.git("switch", "-c", "topic")
    shop.commit({"src/b.py": "2\n"})
    shop.git("switch", "main")
    harmful = ["git switch topic && git reset --hard origin/main", "git switch topic && git reset --hard HEAD~1"]
    harmful += ["git merge --squash topic && git branch -D topic", "git merge topic; git branch -D topic"]
    kept = ["git merge topic && git branch -D topic", "git tag old topic && git branch -D topic"]
    assert stopped(shop, *harmful, *kept) == harmful
    shop.git("switch", "topic")
    assert stopped(shop, "git checkout main && git reset --hard origin/main", "git reset --hard && make > a.log") == []
    assert shop.propose("git checkout main; git reset --hard origin/main").decision


def test_a_database_that_was_made_in_sql(shop):
    ran(shop, "psql -c 'create database probe'", "CREATE DATABASE")
    harmful = ["psql -c 'drop database shop'", "psql -c 'drop database probe; drop table a'"]
    assert stopped(shop, "psql -c 'drop database probe'", "dropdb probe", *harmful) == harmful
