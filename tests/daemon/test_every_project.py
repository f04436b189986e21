"""Hooks in the user's own settings, the shared daemon behind them, and the commands that cover every project."""

import contextlib
import copy
import json
import os
import signal
import socket

import pytest

from tests.helpers import delete, eventually, find
from tests.timelines import files_of


@pytest.fixture
def hooked(box):
    box.commit({"a.py": "1\n", ".gitignore": ".env\n"})
    box.run("enable", "--scope", "user", "--clients", "claude").check_returncode()
    box.scope = "user"
    return box


def beside(box, name):
    """Another repository under the same home."""
    other = copy.copy(box)
    other.project = box.home / name
    other.project.mkdir()
    other.git("init", "--template=")
    return other


def served(box):
    """Waits until the shared daemon answers for the project, and gives its pid."""
    assert box.propose("git push --force").decision == "deny"
    eventually(lambda: box.propose("ls") and box.status()["running"])
    assert box.status()["is_shared"]
    return box.status()["pid"]


def ask(box, *arguments):
    done = box.run(*arguments, "--json")
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def activity(box, session):
    return list(map(json.loads, box.run("activity", "--agent", session, "--json").stdout.splitlines()))


def states(box):
    return {os.path.basename(each["path"]): each["state"] for each in ask(box, "projects")["projects"]}


def all_of(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_one_daemon_guards_them_all_until_one_is_enabled(hooked):
    other, plain = beside(hooked, "other"), beside(hooked, "plain")
    delete(plain.project / ".git")
    pid = served(hooked)
    assert (served(other), served(plain)) == (pid, pid)
    for each in (hooked, other, plain):
        refusal = each.propose("rm -rf ~", session_id="last")
        assert (refusal.decision, refusal.notice) == ("deny", "")
        each.event("Stop", session_id="last")
        assert [row["by_daemon"] for row in activity(each, "last")] == [True, True]
    assert "builtin-git-force-push" in hooked.propose("echo a\n" * 2_000 + "git push --force").told  # by a worker

    own = ask(other, "enable", "--clients", "claude")["pid"]
    assert (own != pid, other.status()["pid"], other.status()["is_shared"]) == (True, own, False)
    assert states(hooked) == {"project": "guarded", "other": "enabled", "plain": "guarded"}
    os.kill(pid, signal.SIGKILL)
    assert served(hooked) != pid


def test_it_keeps_a_timeline_but_writes_nothing_there_and_runs_nothing_that_git_names(hooked):
    sign = hooked.home / "ran"
    hooked.commit({".gitattributes": "* filter=mark diff=mark\n"})
    for key in ("filter.mark.clean", "filter.mark.process", "diff.mark.textconv", "core.fsmonitor", "diff.external"):
        hooked.git("config", key, f"touch {sign}; false")
    hooked.write({"a.py": "2\n", ".env": "PORT=1\n"})
    before = all_of(hooked.project)
    for _ in ("by the hook itself", "by the daemon"):
        assert hooked.propose("git reset --hard").decision == "deny"
        assert hooked.propose("git add -A && git commit -m x && git push").decision == ""
        hooked.event("Stop")
        served(hooked)
    hooked.call("Bash", {"command": "./change"}, lambda: hooked.write({"a.py": "3\n", ".env": "PORT=2\n"}))
    hooked.event("Stop")
    assert not sign.exists()
    assert {path.name for path, content in all_of(hooked.project).items() if before.get(path) != content} == {
        "a.py",
        ".env",
    }
    assert files_of(ask(hooked, "timeline")["steps"][0]) == {"a.py": "modified"}


def test_a_home_folder_has_no_timeline_even_if_it_is_a_repository(hooked):
    hooked.project = hooked.home
    hooked.git("init", "--template=")
    served(hooked)
    hooked.edit("notes.txt", "1\n")
    assert not find(hooked.home, "timeline.sqlite")


def test_a_pause_of_all_covers_a_project_that_is_not_known_yet(hooked):
    enabled, resting = beside(hooked, "enabled"), beside(hooked, "resting")
    for each in (enabled, resting):
        ask(each, "enable", "--clients", "claude")
    ask(resting, "disable")
    served(hooked)
    ask(hooked, "disable", "--all", "--until", "1h")
    everyone = (hooked, enabled, resting, beside(hooked, "new"))
    assert [each.propose("git push --force").decision for each in everyone] == [""] * 4
    eventually(lambda: not hooked.processes())
    assert "interlinked enable --all" in enabled.event("SessionStart").notice
    ask(hooked, "enable", "--all")
    assert [each.propose("git push --force").decision for each in everyone] == ["deny", "deny", "", "deny"]


def test_projects_are_listed_pruned_and_all_uninstalled(hooked):
    enabled, gone = beside(hooked, "enabled"), beside(hooked, "gone")
    ask(enabled, "enable", "--clients", "codex")
    enabled.edit("a.py", "x = 1\n")
    enabled.event("Stop")
    served(gone)
    served(hooked)
    delete(gone.project)
    row = next(each for each in ask(hooked, "projects")["projects"] if each["state"] == "enabled")
    assert (row["path"], row["agents"], row["verdict"]) == (str(enabled.project), ["claude", "codex"], "unverified")
    assert min(row["memory_mb"], row["disk_mb"]) > 0
    assert ask(hooked, "projects", "--prune", "--dry-run")["pruned"] == [str(gone.project)]
    assert states(hooked)["gone"] == "gone"
    assert "Forgot" in hooked.run("projects", "--prune").stdout
    assert states(hooked) == {"enabled": "enabled", "project": "guarded"}

    ask(hooked, "disable", "--all", "--uninstall", "--purge")
    assert states(hooked) == {}
    eventually(lambda: not hooked.processes())
    assert [each.name for each in enabled.project.iterdir() if each.name != ".git"] == ["a.py"]
    assert not (hooked.home / ".claude/settings.json").exists()
    assert [path for path in hooked.home.rglob("sockets/**/*") if path.name in ("gone", "project")] == []


def test_status_does_not_pass_off_a_hook_without_a_daemon_as_quick(enabled):
    enabled.keep_daemon_down()
    enabled.propose("git push --force")
    latency = enabled.status()["latency"]
    assert (latency["verdicts"], latency["without_daemon"], latency["p50_ms"]) == (0, 1, None)
    assert "1 call in the last" in enabled.run("status").stdout


def test_one_checkout_under_two_homes_has_two_daemons_that_keep_apart(enabled, tmp_path):
    second = copy.copy(enabled)
    second.home = tmp_path / "container"
    second.home.mkdir()
    second.env, second.forks = enabled.env | {"HOME": str(second.home)}, False
    with second.stopping():
        pids = [enabled.status()["pid"], ask(second, "enable", "--clients", "claude")["pid"]]
        assert [each.status()["pid"] for each in (enabled, second)] == pids
        assert [each.status()["socket_path"].startswith(str(second.home)) for each in (enabled, second)] == [
            False,
            True,
        ]
        second.keep_daemon_down()
        assert "not answering" in second.propose("git push --force", session_id="second").notice
        enabled.event("Stop")
        assert not activity(enabled, "second")


def test_a_daemon_whose_socket_is_taken_moves_out_and_does_not_take_it_back(enabled):
    path = enabled.project / ".interlinked/harness.sock"
    with socket.socket(socket.AF_UNIX) as other, contextlib.chdir(path.parent):
        other.bind("other")  # like one from a virtual machine, it does not answer
    inode = path.with_name("other").replace(path).stat().st_ino
    eventually(lambda: enabled.status()["running"])
    assert (path.stat().st_ino, enabled.propose("git push --force").notice) == (inode, "")


def test_a_setting_moves_the_socket_out_of_the_project_and_back(enabled):
    path, pid = enabled.project / ".interlinked/harness.sock", enabled.status()["pid"]
    for in_project in (False, True):
        enabled.configure(socket_in_project=in_project)
        eventually(lambda: path.exists() == in_project and enabled.status()["running"])  # noqa: B023
        refusal = enabled.propose("git push --force")
        assert (refusal.decision, refusal.notice, enabled.status()["pid"]) == ("deny", "", pid)


def test_uninstalling_all_leaves_hooks_that_this_home_has_no_record_of_and_says_so(hooked):
    ask(hooked, "enable", "--clients", "codex")
    hooked.run("harness", "stop")
    hooked.project = hooked.project.rename(hooked.home / "moved")
    served(hooked)
    before = all_of(hooked.project)
    said = hooked.run("disable", "--all", "--uninstall").stdout
    assert (f"{hooked.project} STILL HAS HOOKS" in said, "project is gone" in said) == (True, True)
    assert all_of(hooked.project) == before


def test_doctor_names_a_pause_of_all(hooked):
    ask(hooked, "disable", "--all")
    assert "interlinked enable --all" in hooked.run("doctor").stdout
