"""What is one person's stays out of the project's files, its packages, and other accounts' reach."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tarfile

import pytest

from interlinked_harness.core.config.server import team_server
from interlinked_harness.core.errors import Refused
from interlinked_harness.core.project.locations import Project, credentials_file
from interlinked_harness.guard.credential_files import holds_credentials
from interlinked_harness.install.moving_credentials import move_credentials
from interlinked_harness.team.connecting import connect
from tests.helpers import require

SHARED, LOCAL, TEAM = ".interlinked/config.json", ".interlinked/config.local.json", ".interlinked/guard-rules.json"
HATCHLING = '[build-system]\nbuild-backend = "hatchling.build"\n[project]\nname = "shop"\nversion = "1"\n'
PACKAGE = '{"name": "shop", "version": "1.0.0"}'
GATE = {"id": "cite", "kind": "citekey", "paths": ["*.md"], "bibliography": "refs.bib"}
NOBODY = 65534


def doctor(box, name, *options):
    items = json.loads(box.run("doctor", "--json", *options).stdout)["items"]
    return [each for each in items if each["name"] == name]


def test_doctor_moves_a_password_and_the_link_still_works(box, redis):
    redis.client.execute_command("ACL", "SETUSER", "ann", "on", ">p@ss/word", "~*", "&*", "+@all")
    redis.client.execute_command("ACL", "SETUSER", "default", "off")
    url = redis.url.replace("://", "://ann:p%40ss%2Fword@")
    box.commit({"a.txt": "a\n", LOCAL: "", ".gitignore": "*.local.json\n"})
    box.write({LOCAL: f'{{\n  // ours\n  "server_url": "{url}",\n  "agent_name": "Ann",\n}}\n'})
    box.run("enable", "--clients", "pi").check_returncode()
    (warning,) = doctor(box, "credentials")
    assert (warning["status"], "p%40ss" in str(warning)) == ("warn", False)
    assert doctor(box, "credentials", "--fix") == []
    text = (box.project / LOCAL).read_text()
    assert text == f'{{\n  // ours\n  "server_url": "{redis.url}",\n  "agent_name": "Ann",\n}}\n'
    assert json.loads(credentials_file().read_text())["servers"] == {
        redis.url: {"username": "ann", "password": "p@ss/word"}
    }
    assert credentials_file().stat().st_mode & 0o777 == 0o600
    assert holds_credentials(str(credentials_file()))
    project = Project(box.project)
    with contextlib.closing(connect(project, team_server(project, {}))) as backend:
        assert backend.reserve(["a.txt"], "agent") == []


def test_a_stored_token_goes_only_to_its_own_server(box):
    project = Project(box.project)
    box.write({LOCAL: json.dumps({"server_url": "https://Team.example/", "access_token": "mine"})})
    move_credentials(project)
    assert json.loads((box.project / LOCAL).read_text()) == {"server_url": "https://Team.example/"}
    (box.project / LOCAL).unlink()
    for url, token in {
        "https://team.example": "mine",
        "http://team.example": "",
        "https://team.example:8443": "",
        "https://team.example@other.example": "",
    }.items():
        box.write({SHARED: json.dumps({"server_url": url})})
        assert team_server(project, {}).token == token, url


def test_other_credentials_for_the_same_server_are_not_replaced(box):
    project = Project(box.project)
    box.write({LOCAL: '{"server_url": "redis://:first@db.example"}'})
    move_credentials(project)
    box.write({LOCAL: '{"server_url": "redis://:second@db.example"}'})
    with pytest.raises(Refused, match="another password"):
        move_credentials(project)
    assert team_server(project, {}).url == "redis://:second@db.example"
    assert "first" in credentials_file().read_text()


def test_what_git_tracks_and_a_token_with_no_server_are_only_reported(box):
    box.commit({SHARED: '{"server_url": "https://ann:hunter2@team.example"}'})
    box.write({LOCAL: '{"access_token": "mine"}'})
    tracked, alone = doctor(box, "credentials", "--fix")
    assert ("git tracks" in tracked["fix"], "under the URL of its server" in alone["fix"]) == (True, True)
    assert not credentials_file().exists()
    assert box.git("diff") == ""


def sdist_files(box):
    command = [sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", box.home / "dist"]
    subprocess.run(command, cwd=box.project, env=box.env, capture_output=True, check=True)
    with tarfile.open(box.home / "dist/shop-1.tar.gz") as archive:
        return {name.partition("/")[2] for name in archive.getnames()}


def npm_files(box):
    command = ["npm", "pack", "--dry-run", "--json", "--offline", "--no-update-notifier"]
    run = subprocess.run(command, cwd=box.project, env=box.env, capture_output=True, check=True)
    return {each["path"] for each in json.loads(run.stdout)[0]["files"]}


def test_packages_take_none_of_our_local_files(box):
    require(shutil.which("npm"), "npm")
    own = {"pyproject.toml": HATCHLING, "package.json": PACKAGE, "shop/__init__.py": "", ".claude/commands/a.md": "a"}
    box.commit(own | {".claude/.gitignore": "notes\n"})
    box.configure(gates=[GATE])
    before = sorted(box.project.rglob(".*ignore"))
    box.run("enable", "--clients", "all").check_returncode()
    assert sdist_files(box) == {*own, ".claude/.gitignore", "PKG-INFO", ".hgignore"}
    box.write({".claude/notes": "private"})
    assert npm_files(box) == {*own, ".hgignore"}
    assert box.git("status", "--porcelain", "--", ":!opencode.json") == ""
    box.run("disable", "--uninstall").check_returncode()
    assert sorted(box.project.rglob(".*ignore")) == before


def test_a_linked_worktree_packs_none_of_them_either(box):
    require(shutil.which("npm"), "npm")
    box.commit({"package.json": PACKAGE})
    box.run("enable", "--clients", "all").check_returncode()
    box.git("worktree", "add", "../linked")
    box.project = box.home / "linked"
    assert (box.project / ".gemini/settings.json").exists()
    assert (npm_files(box), box.git("status", "--porcelain")) == ({"package.json"}, "")
    box.run("disable", "--uninstall").check_returncode()
    assert sorted(each.name for each in box.project.iterdir()) == [".git", "package.json"]


def test_a_personal_file_stays_hidden_from_git_after_an_uninstall(box):
    box.run("enable", "--clients", "claude").check_returncode()
    box.write({".interlinked/config.local.json": '{"access_token": "sample"}'})
    box.run("disable", "--uninstall").check_returncode()
    assert box.git("status", "--porcelain") == ""


def test_doctor_mends_our_ignore_files_and_leaves_the_persons_alone(box):
    box.commit({"package.json": PACKAGE, ".claude/.npmignore": "notes\n"})
    box.run("enable", "--clients", "claude,pi").check_returncode()
    (box.project / ".pi/extensions/.npmignore").unlink()
    assert [each["fix"] for each in doctor(box, "packages", "--fix")] == [
        "add to .claude/.npmignore: /settings.local.json"
    ]
    assert ((box.project / ".pi/extensions/.npmignore").exists(), box.git("status", "--porcelain")) == (True, "")


@pytest.fixture
def open_box(box):
    """An enabled project whose folder the first release had closed."""
    box.commit({TEAM: "{}", "a.txt": "a\n"})
    box.write({LOCAL: "{}"})
    box.configure(disabled_rules=["builtin-git-reset-hard"])
    (box.project / ".interlinked").chmod(0o700)
    box.run("enable", "--clients", "claude").check_returncode()
    return box


def test_of_our_folder_only_the_teams_files_are_open_to_others(open_box):
    folder = open_box.project / ".interlinked"
    assert folder.stat().st_mode & 0o777 == open_box.project.stat().st_mode & 0o775
    assert {each.name for each in folder.iterdir() if each.stat().st_mode & 0o077} == {".gitignore", "guard-rules.json"}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files to a second account")
def test_a_second_account_can_use_git_and_is_told_why_it_cannot_enable(open_box):
    """The checkout is given away, and we are the second account: root without its privileges, under another HOME."""
    require(shutil.which("setpriv"), "setpriv")
    home = open_box.home.with_name("another")
    home.mkdir()
    (home / ".gitconfig").write_text("[safe]\ndirectory = *\n")
    open_box.run("harness", "stop").check_returncode()
    subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", open_box.project], check=True)

    def run(*command):
        command = ["setpriv", "--bounding-set=-all", "--inh-caps=-all", *command]
        env = open_box.env | {"HOME": str(home)}
        return subprocess.run(command, cwd=open_box.project, env=env, capture_output=True, text=True, check=False)

    status = run("git", "status", "--porcelain")
    assert (status.returncode, status.stdout, status.stderr) == (0, "", "")
    assert "Permission denied" in run("cat", LOCAL).stderr
    program = open_box.bin / "interlinked"
    enable = run(program, "enable")
    assert (enable.returncode, "belongs to the account nobody" in enable.stderr) == (1, True)
    assert run(program, "enable", "--scope", "user", "--clients", "claude").returncode == 0
    open_box.write({"a.txt": "not committed\n"})
    verdict = run(program, "harness", "test", "git reset --hard")
    assert "builtin-git-reset-hard" in verdict.stdout
    assert "not checked" not in (verdict.stdout + verdict.stderr).lower()
