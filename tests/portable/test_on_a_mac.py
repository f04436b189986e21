"""What the harness does only on a Mac. On Linux, `make test PORTABLE=1` runs these."""

import json
import plistlib
import shutil
import subprocess
import sys

import pytest

from interlinked_harness.checks.confining import confining
from interlinked_harness.core.project.interpreter import isolated_python
from interlinked_harness.core.project.locations import Project, user_model_dir
from tests.helpers import eventually, is_alive

pytestmark = pytest.mark.skipif(
    sys.platform != "darwin" and "as_a_mac" not in sys.modules, reason="`make test PORTABLE=1` runs it"
)
EARLIER = "Library/Application Support/interlinked"


def rule_against(program):
    patterns = [{"field": "command", "regex": f"^{program}"}]
    return {
        "rules": [{"id": program, "tool_match": ["Bash"], "action": "block", "patterns": patterns, "reason": "No."}]
    }


def test_the_daemon_has_no_inotify_and_keeps_its_files_in_the_xdg_folders(enabled):
    enabled.write({"../.config/interlinked/guard-rules.local.json": json.dumps(rule_against("frobnicate"))})
    assert enabled.propose("frobnicate").decision == "deny"
    enabled.call("Bash", {"command": "touch a"}, lambda: enabled.write({"a": ""}))
    assert enabled.status()["socket_path"].startswith(f"{enabled.home}/.local/state/interlinked/")
    assert "this system has no inotify" in enabled.run("harness", "status", "--json").stdout
    assert not (enabled.home / "Library").exists()
    assert not any(path.is_socket() for path in enabled.project.rglob("*"))


def test_what_the_first_release_stored_is_still_used(box):
    earlier = box.home / EARLIER
    box.commit({"a.txt": "one\n"})
    box.env["INTERLINKED_STATE_DIR"] = str(earlier)
    box.run("enable", "--clients", "claude").check_returncode()
    box.edit("a.txt", "two\n")
    box.run("harness", "stop").check_returncode()
    del box.env["INTERLINKED_STATE_DIR"]
    (earlier / "guard-rules.local.json").write_text(json.dumps(rule_against("older")))
    box.write({"../.config/interlinked/guard-rules.local.json": json.dumps(rule_against("newer"))})
    assert [box.propose(each).decision for each in ("older", "newer", "other")] == ["deny", "deny", ""]
    assert "builtin-harness-files" in box.propose(f"echo {{}} > '{earlier}/guard-rules.local.json'").told
    box.run("undo").check_returncode()
    assert (box.project / "a.txt").read_text() == "one\n"

    project = Project(box.project)
    assert project.state.parent == earlier / "projects"
    assert " " not in str(project.caches.relative_to(box.home))
    assert project.work.is_dir()
    box.run("disable", "--uninstall").check_returncode()
    assert not project.work.exists()


def test_a_model_that_the_first_release_downloaded_is_not_fetched_again(awkward):
    (awkward.home / EARLIER / "old").mkdir(parents=True)
    assert user_model_dir("old") == awkward.home / EARLIER / "old"
    assert user_model_dir("new") == awkward.home / ".local/share/interlinked/new"


def test_the_sweep_does_not_take_pid_0_for_one_of_its_session(awkward):
    """It would kill its own group, and so itself, before it came to the orphans."""
    sweep = isolated_python("interlinked_harness.supervisor.kill_session")
    script = "import subprocess as s, sys; print(s.Popen(['sleep', '100'], process_group=0, stdout=s.DEVNULL).pid, "
    script += "flush=True); sys.exit(s.call(sys.argv[1:]))"
    run = subprocess.run(
        [sys.executable, "-c", script, *sweep], stdout=subprocess.PIPE, start_new_session=True, check=False
    )
    assert run.returncode == 0
    eventually(lambda: not is_alive(int(run.stdout)))


def test_launchd_is_given_no_reason_to_restart_a_deleted_projects_daemon(awkward):
    result = json.loads(awkward.run("service", "install", "--dry-run", "--json").stdout)
    plist = plistlib.loads(result["definition"].encode())
    shutil.rmtree(awkward.project)
    environment = {"HOME": str(awkward.home)} | plist["EnvironmentVariables"]
    run = subprocess.run(plist["ProgramArguments"], env=environment, capture_output=True, text=True, check=False)
    assert (plist["KeepAlive"], run.returncode) == ({"SuccessfulExit": False}, 0)
    assert f"the project {awkward.project} is gone" in run.stderr
    assert not awkward.project.exists()


@pytest.mark.skipif(sys.platform != "linux", reason="is about the simulation")
def test_the_simulation_hides_proc_and_landlock_from_an_isolated_python(tmp_path):
    script = "from interlinked_harness.core.project.files import read_text; print(repr(read_text('/proc/self/mounts')))"
    assert subprocess.check_output([sys.executable, "-I", "-c", script], text=True) == "''\n"
    subprocess.run([*confining(str(tmp_path), "/nowhere"), shutil.which("touch"), tmp_path / "made"], check=True)
    assert (tmp_path / "made").exists()
