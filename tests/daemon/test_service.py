"""No service manager runs in these tests. systemd checks the unit, and a stand-in for `systemctl` runs its command."""

import json
import os
import plistlib
import re
import shutil
import socket
import subprocess
import sys
import zipfile

import pytest

from interlinked_harness.core.project.locations import Project
from interlinked_harness.hook import daemon
from tests.helpers import ROOT, eventually, find, is_alive, kill_daemon, require
from tests.sandbox import Sandbox

SYSTEMCTL = r"""
import codecs, os, pathlib, re, signal, subprocess, sys
home = pathlib.Path.home()
with open(home / "asked", "a") as log:
    print(*sys.argv[2:-1] or sys.argv[2:], file=log)
if (home / "no manager").exists():
    sys.exit("Failed to connect to bus")
def words(key):
    line = re.search(f"^{key}=(.*)", (home / ".config/systemd/user" / sys.argv[-1]).read_text(), re.M)[1]
    plain = line[1:-1].replace("%%", "%").replace("$$", "$")
    return [codecs.escape_decode(each)[0].decode() for each in plain.split('" "')]
if sys.argv[2] in ("stop", "disable", "restart") and (home / "pid").exists():
    subprocess.run(["kill", (home / "pid").read_text()])
    (home / "pid").unlink()
if sys.argv[2] in ("start", "restart"):
    given = dict(each.split("=", 1) for each in words("Environment")) | {"HOME": str(home)}
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    started = subprocess.Popen(words("ExecStart"), env=given | {"NOTIFY_SOCKET": "@" + home.parent.name}, **quiet)
    (home / "pid").write_text(str(started.pid))
"""
ODD = "my \"shop\" 100% $HOME é\\n 'x';"


@pytest.fixture
def managed(tmp_path):
    with Sandbox(tmp_path, ODD).stopping() as box:
        script = box.home / "bin/systemctl"
        script.parent.mkdir()
        script.write_text(f"#!{sys.executable} -IS\n{SYSTEMCTL}")
        script.chmod(0o755)
        box.env["PATH"] = f"{script.parent}:{box.env['PATH']}"
        box.run("enable", "--clients", "claude").check_returncode()
        yield box
    eventually(lambda: not box.processes())


def asked(box):
    lines = (box.home / "asked").read_text().splitlines()
    (box.home / "asked").write_text("")
    return lines


def test_systemd_accepts_the_unit_and_reads_back_the_path(tmp_path):
    require(shutil.which("systemd-analyze"), "systemd-analyze")
    box = Sandbox(tmp_path, ODD.replace("$HOME", "and"))
    result = json.loads(box.run("service", "install", "--manager", "systemd", "--dry-run", "--json").stdout)
    assert not os.path.exists(result["file"])
    unit = tmp_path / os.path.basename(result["file"])
    unit.write_text(result["definition"])
    command, environment = ["systemd-analyze", "--user", "verify", unit], box.env | {"XDG_RUNTIME_DIR": str(tmp_path)}
    run = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert (run.returncode, [line for line in run.stderr.splitlines() if unit.name in line]) == (0, [])
    dump = subprocess.run(
        command, env=environment | {"SYSTEMD_LOG_LEVEL": "debug"}, capture_output=True, text=True, check=False
    )
    (line,) = re.findall(r"Command Line: .*front.main (.*) --service", dump.stdout)
    assert re.sub(r"\\(.)", r"\1", line[1:-1]) == str(box.project)


def test_the_plist(tmp_path):
    box = Sandbox(tmp_path, f"{ODD} <&>")
    result = json.loads(box.run("service", "install", "--manager", "launchd", "--dry-run", "--json").stdout)
    plist = plistlib.loads(result["definition"].encode())
    assert result["file"] == f"{box.home}/Library/LaunchAgents/{plist['Label']}.plist"
    assert (plist["ProgramArguments"][-2:], plist["EnvironmentVariables"]["PATH"]) == (
        [str(box.project), "--service"],
        box.env["PATH"],
    )
    assert plist["KeepAlive"] == {"SuccessfulExit": False}


def test_a_service_takes_over_notifies_and_is_asked_instead_of_fought(managed):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind("\0" + managed.home.parent.name)
        manager.settimeout(30)
        earlier = managed.status()["pid"]
        installed = json.loads(managed.run("service", "install", "--manager", "systemd", "--json").stdout)
        assert (asked(managed), is_alive(earlier)) == (["daemon-reload", "enable", "restart"], False)
        assert installed["pid"] == int((managed.home / "pid").read_text())
        assert [manager.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
        assert "under systemd" in managed.run("status").stdout
        managed.run("harness", "stop").check_returncode()
        eventually(lambda: manager.recv(99) == b"STOPPING=1")
    managed.run("harness", "start").check_returncode()
    kill_daemon(managed)
    assert managed.propose("git reset --hard").decision == "deny"
    assert eventually(lambda: managed.status().get("under_service"))
    assert asked(managed) == ["stop", "start --no-block", "start --no-block"]
    managed.run("disable", "--uninstall").check_returncode()
    assert (asked(managed)[0], os.path.exists(installed["file"])) == ("disable --now", False)


def test_with_no_manager_to_reach_the_daemon_still_runs(managed):
    (managed.home / "no manager").touch()
    failed = managed.run("service", "install", "--manager", "systemd")
    assert (failed.returncode, "Failed to connect to bus" in failed.stderr) == (1, True)
    assert not find(managed.home, "*.service")
    (managed.home / "no manager").unlink()
    managed.run("service", "install", "--manager", "systemd").check_returncode()
    (managed.home / "no manager").touch()
    kill_daemon(managed)
    managed.propose("ls")
    eventually(lambda: managed.status()["running"])
    assert "systemd did not start this daemon" in " ".join(managed.run("doctor").stdout.split())
    managed.run("service", "uninstall").check_returncode()
    assert (managed.status()["service"], find(managed.home, "*.service")) == (None, [])


def test_the_templates_are_in_the_wheel(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    names = zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()
    templates = [each.relative_to(ROOT) for folder in ("systemd", "launchd") for each in (ROOT / folder).iterdir()]
    assert templates
    assert {f"interlinked_harness/templates/{each}" for each in templates} <= set(names)


def test_for_a_deleted_project_systemd_gets_the_exit_code_that_it_does_not_retry(awkward):
    unit = awkward.run("service", "install", "--manager", "systemd", "--dry-run").stdout
    command = daemon.command(Project(awkward.project), "--service")
    shutil.rmtree(awkward.project)
    environment = awkward.env | {"NOTIFY_SOCKET": str(awkward.home / "notify")}
    run = subprocess.run(command, env=environment, capture_output=True, check=False)
    assert f"RestartPreventExitStatus={run.returncode}\n" in unit
