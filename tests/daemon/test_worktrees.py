"""Linked worktrees get the agents' hooks, however they are made. `status` and `doctor` judge the one they are in."""

import json
import shutil
import subprocess

import pytest

from interlinked_harness.agents.registry import PROVIDERS
from tests.helpers import CONDA_BIN, eventually, find, require

GEMINI = PROVIDERS["gemini"].setup.project_file
BRIDGE = PROVIDERS["opencode"].setup.project_file
RECENT_GIT = CONDA_BIN.parent / "libexec/git-core"
WITHOUT_GIT_HOOKS = ("-c", "core.hooksPath=/dev/null")
LEAVES_A_MARK = '#!/bin/sh\ntouch "$HOME/ran-${0##*/}"\n'


@pytest.fixture
def tree(box):
    """The place for a worktree of a project that has one commit."""
    box.commit({"notes.txt": "committed\n"})
    return box.home / "my trees/linked"


def enable(box, clients, *options):
    """Enable, and stop the daemon, so that only git's hook is left to act."""
    run = box.run("enable", "--clients", clients, *options)
    run.check_returncode()
    box.keep_daemon_down()
    return run.stdout


def agents_in(box, tree):
    return {each["name"]: each for each in json.loads(box.run("status", "--json", cwd=tree).stdout)["agents"]}


def files_in(folder):
    """Every file and folder, apart from the indexes, which any `git status` may write anew."""
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*") if path.name != "index"}


def test_worktrees_old_and_new_are_hooked_unseen_by_git_and_uninstalling_restores_every_byte(box, tree):
    box.commit({".gitignore": "!.cursor/hooks.json\n"})
    box.write({GEMINI: '{"theme": "mine"}'})  # the person's own, which git must go on showing
    box.git("worktree", "add", str(tree))
    before = files_in(box.project) | files_in(tree)
    enable(box, "all")
    box.git("worktree", "add", "--detach", "inside")
    box.git("worktree", "add", "--no-checkout", "--detach", "../by-an-app")
    box.git("-C", "../by-an-app", "reset", "--hard")
    for each in tree, box.project / "inside", box.home / "by-an-app":
        installed = {name: agent["installed"] for name, agent in agents_in(box, each).items()}
        assert installed == dict.fromkeys(PROVIDERS, True)
        assert box.git("-C", str(each), "status", "--porcelain") == ""
    assert f"?? {GEMINI}" in box.git("status", "--porcelain", "-uall")
    box.git("worktree", "remove", "inside")
    box.git("worktree", "remove", "../by-an-app")
    box.run("disable", "--uninstall", cwd=tree).check_returncode()
    assert files_in(box.project) | files_in(tree) == before


def test_status_and_doctor_judge_the_tree_that_they_are_run_in(box, tree):
    enable(box, "claude,codex,opencode")
    box.git(*WITHOUT_GIT_HOOKS, "worktree", "add", str(tree))
    here, there = agents_in(box, box.project), agents_in(box, tree)
    assert [each["protected"] for each in (here["opencode"], there["opencode"], there["claude"])] == [True, False, True]
    assert (here["codex"]["installed"], there["codex"]["installed"]) == (True, False)
    assert str(tree) in box.run("status", cwd=tree).stdout
    items = json.loads(box.run("doctor", "--json", cwd=tree).stdout)["items"]
    assert {"codex hooks", "opencode hooks"} <= {each["name"] for each in items if each["status"] == "fail"}
    box.run("doctor", "--fix", cwd=tree)
    assert agents_in(box, tree)["opencode"]["protected"]


def test_a_tree_that_git_does_not_list_is_not_said_to_have_the_main_checkouts_hooks(box, tree):
    enable(box, "claude")
    box.git("worktree", "add", str(tree))
    box.git("-C", str(tree), "-c", "protocol.file.allow=always", "submodule", "add", str(box.project), "library")
    assert not agents_in(box, tree / "library")["claude"]["protected"]
    moved = tree.rename(box.home / "moved")
    assert not agents_in(box, moved)["claude"]["protected"]
    assert "git worktree repair" in box.run("doctor", "--json", cwd=moved).stdout
    box.git("-C", str(moved), "worktree", "repair")
    assert agents_in(box, moved)["claude"]["protected"]


def test_the_daemon_hooks_a_worktree_that_git_did_not_tell_of_and_again_when_it_is_cleaned(box, tree):
    box.run("enable", "--clients", "opencode").check_returncode()
    box.git(*WITHOUT_GIT_HOOKS, "worktree", "add", str(tree))
    eventually((tree / BRIDGE).exists)
    eventually((box.project / ".git/worktrees" / tree.name / "interlinked-files").exists)  # which is written last
    box.git("-C", str(tree), "clean", "-xfd")
    eventually((tree / BRIDGE).exists)


@pytest.mark.parametrize("hooks_folder", [".git/hooks", ".husky"])
def test_the_persons_own_git_hooks_are_untouched_and_still_run(hooks_folder, box, tree):
    require((RECENT_GIT / "git").exists(), "the git that `make test` installs")
    box.env["PATH"] = f"{RECENT_GIT}:{box.env['PATH']}"
    for name in "post-checkout", "post-index-change":
        box.write({f"{hooks_folder}/{name}": LEAVES_A_MARK})
        (box.project / hooks_folder / name).chmod(0o755)
    if hooks_folder == ".husky":
        box.commit({})
        box.git("config", "core.hooksPath", hooks_folder)
    config, hooks = (box.project / ".git/config").read_bytes(), files_in(box.project / hooks_folder)
    assert "new worktree" not in enable(box, "opencode")
    (box.home / "ran-post-index-change").unlink(missing_ok=True)
    box.git("worktree", "add", str(tree))
    assert (tree / BRIDGE).exists()
    assert sorted(each.name for each in box.home.glob("ran-*")) == ["ran-post-checkout", "ran-post-index-change"]
    assert files_in(box.project / hooks_folder) == hooks
    box.run("disable", "--uninstall").check_returncode()
    assert (box.project / ".git/config").read_bytes() == config
    assert not list((box.project / ".git").rglob("interlinked*"))


def test_a_folder_of_hooks_that_is_chosen_after_enabling_is_noticed(box, tree):
    require((RECENT_GIT / "git").exists(), "the git that `make test` installs")
    box.env["PATH"] = f"{RECENT_GIT}:{box.env['PATH']}"
    enable(box, "cursor")
    box.git("config", "core.hooksPath", ".husky/_")
    assert "The git hook that gives a new worktree" in box.run("doctor", "--json").stdout
    box.run("doctor", "--fix")
    box.keep_daemon_down()
    box.git("worktree", "add", str(tree))
    assert (tree / ".cursor/hooks.json").read_bytes() == (box.project / ".cursor/hooks.json").read_bytes()
    box.run("disable", "--all", "--uninstall").check_returncode()
    assert not (tree / ".cursor").exists()
    assert not (box.project / ".git/hooks/post-index-change").exists()
    assert "interlinked" not in (box.project / ".git/config").read_text()


def test_a_git_that_cannot_run_our_hook_beside_the_persons_is_named(box, tree):
    box.write(
        {
            "../bin/git": f'#!/bin/sh\ncase "$*" in *" version") exec echo git version 2.39.5;; esac\n'
            f'exec {shutil.which("git")} "$@"\n'
        }
    )
    (box.home / "bin/git").chmod(0o755)
    box.env["PATH"] = f"{box.home}/bin:{box.env['PATH']}"
    box.git("config", "core.hooksPath", ".husky")
    assert "only from a running daemon" in enable(box, "opencode")
    assert "only from a running daemon" in box.run("doctor", "--json").stdout


def test_a_tracked_file_is_changed_only_by_a_command_in_its_own_tree(box, tree):
    box.commit({GEMINI: '{"theme": "ours"}'})
    assert "Gemini CLI has no hooks in a new worktree" in enable(box, "gemini,opencode")
    command = ["git", "worktree", "add", tree]
    made = subprocess.run(command, cwd=box.project, env=box.env, capture_output=True, text=True, check=True)
    assert "Gemini CLI is not guarded" in made.stderr
    assert box.git("-C", str(tree), "status", "--porcelain") == ""
    assert [each["installed"] for each in agents_in(box, tree).values()].count(False) == 1
    box.run("enable", cwd=tree).check_returncode()
    assert agents_in(box, tree)["gemini"]["installed"]
    box.run("disable", "--uninstall").check_returncode()
    assert box.git("-C", str(tree), "status", "--porcelain", "--ignored") == ""


def test_a_worktree_gets_the_hooks_on_leaving_a_branch_that_tracks_their_file(box, tree):
    box.git("branch", "plain")
    box.commit({GEMINI: '{"theme": "ours"}'})
    enable(box, "gemini")
    box.git("worktree", "add", str(tree))
    box.git("-C", str(tree), "switch", "plain")
    assert "--runner gemini-cli" in (tree / GEMINI).read_text()


def test_a_branch_cannot_aim_the_hooks_at_another_folder(box, tree):
    enable(box, "opencode,pi")
    (box.home / "elsewhere").mkdir()
    box.git(*WITHOUT_GIT_HOOKS, "worktree", "add", "../first")
    (box.home / "first/.pi").symlink_to(box.home / "elsewhere")
    box.git(*WITHOUT_GIT_HOOKS, "-C", "../first", "add", ".pi")
    box.git(*WITHOUT_GIT_HOOKS, "-C", "../first", "commit", "-m", "Link")
    box.git("worktree", "add", "--detach", str(tree), "first")
    assert list((box.home / "elsewhere").iterdir()) == []
    assert (tree / BRIDGE).exists()


def test_a_worktree_of_a_bare_repository_is_enabled_unseen_by_git(box, tree):
    box.git("clone", "--bare", ".", "../bare.git")
    box.git("-C", "../bare.git", "worktree", "add", str(tree))
    box.project = tree
    before = files_in(tree)
    enable(box, "claude,opencode")
    assert box.git("status", "--porcelain") == ""
    box.run("disable", "--uninstall").check_returncode()
    assert files_in(tree) == before


def test_who_may_make_a_worktree_lasts_until_it_is_set_anew(box):
    def setting(*options):
        box.run("enable", "--clients", "claude", *options).check_returncode()
        return has_hard_stop(), box.propose("git worktree add ../other").decision

    def has_hard_stop():
        return "WorktreeCreate" in (box.project / ".claude/settings.local.json").read_text()

    assert setting() == (False, "deny")
    assert setting("--block-worktrees") == setting() == (True, "deny")
    assert setting("--allow-worktrees") == setting() == (False, "")
    assert setting("--own-worktrees") == (False, "deny")
    assert box.run("enable", "--own-worktrees", "--block-worktrees").returncode == 2

    manifest = find(box.home, "install.json")[0]
    as_first_released = json.loads(manifest.read_bytes())
    del as_first_released["block_worktrees"]
    manifest.write_text(json.dumps(as_first_released))
    (box.project / ".claude/settings.local.json").unlink()
    box.run("doctor", "--fix")
    assert has_hard_stop()
    assert "`claude --worktree` is blocked" in box.run("doctor", "--json").stdout
    assert setting() == (False, "deny")
    assert "`claude --worktree` is blocked" not in box.run("doctor", "--json").stdout


def test_undo_and_report_keep_to_their_own_tree_and_a_checked_out_branch_stays(box, tree):
    box.run("enable", "--clients", "claude").check_returncode()
    box.edit("a.txt", "main\n")
    box.call("Bash", {"command": "make tree"}, lambda: box.git("worktree", "add", "-b", "feat", str(tree)))
    box.edit("b.txt", "main\n")
    box.edit(str(tree / "c.txt"), "linked\n", session_id="two", cwd=str(tree))
    sessions = [json.loads(box.run("report", "--json", cwd=each).stdout)["session"] for each in (box.project, tree)]
    assert sessions == ["one", "two"]

    box.run("undo").check_returncode()
    assert ((box.project / "b.txt").exists(), (tree / "c.txt").exists()) == (False, True)
    refused = box.run("undo", "--to", "0")
    assert (refused.returncode, "branch feat: it is checked out" in refused.stdout) == (1, True)
    box.run("undo", "--to", "0", "--partial")
    assert ((box.project / "a.txt").exists(), (tree / "c.txt").exists()) == (False, True)
    assert "feat" in box.git("branch")
