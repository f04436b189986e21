"""The guard's verdicts. No command in this file is ever run."""

import re
import subprocess

import pytest

from interlinked_harness.core.answers import Action, Verdict
from interlinked_harness.core.config.schema import Config, Settings
from interlinked_harness.core.pace import NeedsThread, Outsized, Place
from interlinked_harness.guard import judging
from interlinked_harness.guard.rules.catalog import RULES
from tests.helpers import TOKEN

VERDICTS = {Action.WARN: Verdict.ALLOW, Action.ASK: Verdict.ASK}
each_rule = pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.id)


def configured(**settings):
    return Config(Settings(**settings))


@each_rule
def test_a_rule_matches_its_examples(rule, judge):
    config = configured(ask_before_shipping=rule.ships)
    answers = {example: judge(example, config=config, session=repr(example)[-150:]) for example in rule.matches}
    expected = (rule.id, VERDICTS.get(rule.action, Verdict.BLOCK))
    assert {example: (each.rule_id, each.verdict) for example, each in answers.items()} == dict.fromkeys(
        answers, expected
    )


@each_rule
def test_look_alikes_and_suggested_commands_pass(rule, judge):
    suggested = re.findall(r"`([^`]+)`", rule.instead)
    config, examples = configured(ask_before_shipping=rule.ships), (*rule.ignores, *suggested)
    answers = {example: judge(example, config=config, session=repr(example)[-150:]) for example in examples}
    assert suggested or rule.id == "builtin-taint-step-limit"  # past that limit, no command passes
    assert {text: each.rule_id for text, each in answers.items() if each.verdict is not Verdict.ALLOW} == {}
    assert rule.id not in {each.rule_id for each in answers.values()}


def test_rule_ids_are_unique():
    ids = [name for rule in RULES for name in rule.ids]
    assert len(ids) == len(set(ids))


@pytest.mark.parametrize(
    "spelling",
    [
        "true && X",
        "true | X",
        "sleep 1 & X",
        "echo $(X)",
        'echo "`X`"',
        "echo `echo \\`X\\``",
        "cat <(X)",
        "echo hi\n\\X",
        "cat <<EOF\n  $(X)\nEOF",
        "cat <<EOF\n`X`\nEOF",
        "cat <<EOF; X\nbody\nEOF",
        "cat <<A <<B\none\nA\ntwo\nB\nX",
        "time { X; }",
        "coproc X",
        "if false; then :; else X; fi",
        "case $1 in a) : ;; *) X ;; esac",
        "f() { X; }; f",
        "trap 'X' EXIT",
        "echo ${unset:-$(X)}",
        "[[ -n $(X) ]]",
        "sudo -u me env A=1 timeout -s 9 5 nice -n 1 X",
        "bash -euo pipefail -c 'X'",
        "sh -c \"zsh -lc 'X'\"",
        "eval 'X'",
        "echo 'X' | sh",
        "bash <<'EOF'\nX\nEOF",
        "bash <(echo 'X')",
        "echo 'X' > /tmp/run.sh; sh /tmp/run.sh",
        "C='X'; $C",
        "find . -name .git -execdir X \\;",
        "ssh -p 22 web 'cd app && X'",
        "ssh web 'A=1; X'",
        "watch 'A=1 X'",
        "echo 'X' | base64 | base64 -d | sh",
        "while read -r line; do $line; done <<< 'X'",
        "sqlite3 :memory: '.shell X'",
        "psql -c '\\! X'",
        "sed -n '1e X' README.md",
        "vim -c '!X' -c q",
        "tar cf a.tar src --checkpoint-action=exec='X'",
        "git -c core.pager='X' log",
        "git config alias.undo '!X' && git undo",
        "npm pkg set scripts.fresh='X' && npm run fresh",
        "printf 'GO = X\\nall: a\\na:\\n\\t@$(GO)\\n' > /tmp/Makefile; make -C /tmp",
        'aws ssm send-command --parameters \'commands=["cd app", "X"]\'',
        "az vm run-command invoke --scripts 'X'",
        "salt '*' cmd.run 'X'",
        "pdsh -w a,b X",
        "cmd.exe /c X",
        "Rscript -e 'system(\"X\")'",
        "uv run --with x X",
        "# it's a comment\nX",
        "echo it's; X",
        "X |",
        "fi; X",
        "ls *.(js|ts); X",
        "X\r\n",
    ],
)
def test_a_command_is_seen_however_it_is_spelled(spelling, judge):
    assert (
        judge(spelling.replace("X", "git reset --hard").replace("Egit reset --hardIT", "EXIT")).verdict is Verdict.BLOCK
    )


@pytest.mark.parametrize(
    "command",
    [
        "git re\\\nset --hard",
        "g'i't \"reset\" $'--h\\x61rd'",
        "git push {--force,origin}",
        "rm >/dev/null -r src",
        "a=src; b=..; rm -rf $a/$b/docs",
        "HOME=/tmp/fake rm -rf $HOME",
        'd=dist; [ -n "$CI" ] && d=src; rm -rf "$d"',
        "d=src; f() { local d=dist; }; f; rm -rf $d",
        "pushd dist; popd; rm -rf *",
        "(cd dist); rm -rf *",
        'rm -rf "$(git rev-parse --show-toplevel)"',
        "git -c alias.undo='reset --hard' undo",
        "rm -rf dist/../src",
        "/BIN/RM -rf src",
        "/usr/lib/git-core/git-reset --hard",
        "hub push -f",
        "ln -s ~/Documents /tmp/view && rm -rf /tmp/view/*",
        "cmd.exe /c 'rd /s /q C:\\Users\\dev'",
        "julia -e 'rm(\"src\", recursive=true)'",
    ],
)
def test_words_folders_and_variables_are_resolved(command, judge):
    assert judge(command).verdict is Verdict.BLOCK


@pytest.mark.parametrize(
    "command",
    [
        "git commit -m \"$(cat <<'EOF'\n1) don't rm -rf /\nEOF\n)\"",
        "cat > notes.md <<'EOF'\n$(git reset --hard)\nEOF",
        "echo 'a $(rm -rf ~)' \"\\$(rm -rf ~)\"",
        "ls # && rm -rf ~",
        "rg 'git push --force' docs",
        "print -l ${(f)x} **/*.(js|ts)",
        "exec 3<>/tmp/lock",
        "command -v killall",
        "git reset --hard --help",
        "mkdir -p /tmp/work && cd /tmp/work; rm -rf *",
        "cd /tmp/work || exit; rm -rf *",
        "tmp=$(mktemp -d); trap 'rm -rf \"$tmp\"' EXIT",
        "f=dist/index.js; rm -rf ${f%/*}",
        "| a | b |\n|---|---|",
    ],
)
def test_mentions_and_harmless_oddities_pass(command, judge):
    answer = judge(command)
    assert (answer.verdict, answer.context) == (Verdict.ALLOW, ())


def test_a_soft_block_stops_only_each_agents_first_attempt(judge):
    attempts = [judge("fuser -k 3000/tcp", session=session).verdict for session in ("one", "one", "two")]
    assert attempts == [Verdict.BLOCK, Verdict.ALLOW, Verdict.BLOCK]


def test_deleting_an_unread_file_warns_once_and_a_read_one_not_at_all(judge, shop):
    assert [bool(judge("rm src/draft.py").context) for _ in range(2)] == [True, False]
    judge({"file_path": str(shop.project / "src/util.py")}, "Read")
    assert judge("rm src/util.py").context == ()


def test_an_alias_in_gits_config_is_judged_by_what_it_runs(judge, shop):
    shop.git("config", "alias.undo", "reset --hard")
    shop.git("config", "alias.lg", "log --format='%h | %s'")
    shop.git("config", "alias.loop", "loop")
    verdicts = [judge(f"git {name}").verdict for name in ("undo", "lg", "loop")]
    assert verdicts == [Verdict.BLOCK, Verdict.ALLOW, Verdict.ALLOW]


def test_amending_an_unpushed_commit_passes(judge, shop):
    shop.git("commit", "--allow-empty", "-m", "Local")
    assert judge("git commit --amend --no-edit").verdict is Verdict.ALLOW


def test_choosing_a_side_of_a_real_conflict_passes(judge, shop):
    shop.git("commit", "-am", "Ours")
    shop.git("checkout", "release")
    shop.write({"src/app.py": "theirs\n"})
    shop.git("commit", "-am", "Theirs")
    with pytest.raises(subprocess.CalledProcessError):
        shop.git("merge", "main")
    assert judge("git checkout --theirs .").verdict is Verdict.ALLOW
    shop.write({"README.md": "unrelated work\n"})
    assert judge("git checkout --theirs src/app.py").verdict is Verdict.ALLOW
    assert judge("git checkout --theirs .").verdict is Verdict.BLOCK


def test_a_source_folder_with_the_name_of_build_output(judge, shop):
    shop.write({"src/site/page.py": "new\n", "src/generated/api.py": "", ".gitignore": "generated/\n"})
    assert [judge(f"rm -r src/{name}").verdict for name in ("site", "generated")] == [Verdict.BLOCK, Verdict.ALLOW]


def test_a_folder_such_as_lib_is_build_output_only_where_git_ignores_it(judge, shop):
    shop.write({"lib/index.js": "", "api/lib/index.js": "", "api/.gitignore": "lib/\n"})
    assert [judge(f"rm -r {name}").verdict for name in ("lib", "api/lib")] == [Verdict.BLOCK, Verdict.ALLOW]


def test_an_agent_may_kill_what_it_started(judge):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(["cat"], env={"CLAUDE_CODE_SESSION_ID": "one"}, **pipes) as own:
        own.stdin.write(b"\n")
        own.stdout.readline()  # its environment can be read only once it is running
        verdicts = [judge(f"kill -9 {own.pid}", session=session).verdict for session in ("one", "two")]
    assert verdicts == [Verdict.ALLOW, Verdict.BLOCK]


def test_a_linked_project_is_judged_like_the_project(judge, shop):
    config = configured(linked_projects=("../Documents",))
    assert judge("rm ../Documents/notes.txt", config=config).verdict is Verdict.ALLOW
    assert judge("rm -r ../Documents", config=config).verdict is Verdict.BLOCK


@pytest.mark.parametrize(
    ("config", "verdict"),
    [
        (configured(disabled_rules=("builtin-git-stash-drop-or-clear",)), Verdict.ALLOW),
        (configured(extra_exceptions={"builtin-git-stash-destroy": ("stash@{1}",)}), Verdict.BLOCK),
        (configured(extra_exceptions={"builtin-git-stash-destroy": ("stash drop",)}), Verdict.ALLOW),
        (configured(rule_actions={"builtin-git-stash-destroy": Action.ASK}), Verdict.ASK),
        (configured(rule_actions={"builtin-git-stash-destroy": Action.ASK}, ask_mode="deny"), Verdict.BLOCK),
        (Config(least_actions={"builtin-git-stash-destroy": Action.WARN}), Verdict.BLOCK),
    ],
)
def test_config_changes_a_rule(config, verdict, judge):
    assert judge("git stash drop", config=config).verdict is verdict


def test_a_team_can_raise_an_action(judge):
    config = Config(least_actions={"builtin-git-rebase-interactive": Action.BLOCK})
    assert judge("git rebase -i main", config=config).verdict is Verdict.BLOCK


def test_codex_is_never_asked(judge):
    assert judge("git rebase -i main", provider="codex").verdict is Verdict.BLOCK


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Monitor", {"command": "git reset --hard"}),
        ("mcp__box__run", {"cmd": ["git", "reset", "--hard"]}),
        ("EnterWorktree", {"name": "feature"}),
        ("Agent", {"prompt": "go", "isolation": "worktree"}),
        ("Write", {"file_path": "a.py", "content": TOKEN}),
        ("Edit", {"file_path": "src/app.py", "old_string": "two", "new_string": TOKEN}),
        ("Edit", {"file_path": "src/app.py", "old_string": "absent", "new_string": TOKEN}),
        ("NotebookEdit", {"notebook_path": "a.ipynb", "new_source": TOKEN}),
        ("FutureWriter", {"path": "a.py", "content": TOKEN}),
        ("apply_patch", f"*** Begin Patch\n*** Add File: a.py\n+{TOKEN}\n*** End Patch"),
        ("apply_patch", "*** Begin Patch\n*** Delete File: package-lock.json\n*** End Patch"),
        ("apply_patch", "*** Begin Patch\n*** Remove File: a.py\n*** End Patch"),
        ("Bash", "cd src && apply_patch <<'EOF'\n*** Begin Patch\n*** Delete File: ../.env\n*** End Patch\nEOF"),
    ],
)
def test_every_tool_meets_the_same_rules(tool, arguments, judge):
    answer = judge(arguments, tool)
    assert answer.verdict is Verdict.BLOCK
    assert TOKEN[4:] not in answer.reason


def test_a_secret_that_an_edit_completes_is_seen(judge, shop):
    shop.write({"a.py": f"token = '{TOKEN[:20]}REST'\n"})
    assert judge({"file_path": "a.py", "old_string": "REST", "new_string": TOKEN[20:]}, "Edit").verdict is Verdict.BLOCK


def test_secrets_that_are_already_there_or_in_fixtures_pass(judge, shop):
    def write(path, **options):
        return judge({"file_path": path, "content": f"{TOKEN}\n"}, "Write", **options).verdict

    assert write("tests/data/a.txt", config=configured(secret_fixture_paths=("tests/data",))) is Verdict.ALLOW
    shop.write({"a.py": TOKEN})
    assert (write("a.py"), write("b.py")) == (Verdict.ALLOW, Verdict.BLOCK)
    shop.commit({})
    assert write("b.py") is Verdict.ALLOW


def test_the_event_loop_is_spared_git_and_large_input(judge):
    assert judge("cd src && pytest -q | tail -5", place=Place.EVENT_LOOP).verdict is Verdict.ALLOW
    with pytest.raises(NeedsThread):
        judge("git commit --amend", place=Place.EVENT_LOOP)
    for large in ("echo a | " * 2000 + "cat", "echo " + "x" * 500_000, "for a in {1..9}{1..9}{1..9}; do echo; done"):
        with pytest.raises(Outsized):
            judge(large, place=Place.THREAD)


@pytest.mark.parametrize("command", ["echo " + "$(" * 5000, "echo " + "{a,b}" * 40, "a=xx;" + "a=$a$a;" * 40])
def test_text_that_cannot_be_modelled_asks(command, judge):
    assert judge(command).rule_id == "harness-not-judged"


def test_a_guard_that_throws_refuses(judge, monkeypatch):
    monkeypatch.setattr(judging, "evaluate", lambda *_: 1 / 0)
    answer = judge("ls")
    assert answer.verdict is Verdict.BLOCK
    assert "interlinked harness restart" in answer.reason


@pytest.mark.parametrize(
    ("definitions", "verdict"),
    [
        ({".claude/agents/apart.md": "---\nname: apart\nisolation: worktree\n---\n"}, Verdict.BLOCK),
        (
            {".claude/agents/a/b.md": "\ufeff---\r\nisolation: 'worktree' # own\r\nname: apart\r\n---\r\n"},
            Verdict.BLOCK,
        ),
        ({"../.claude/agents/apart.md": "---\nname: apart\nisolation: worktree\n---\n"}, Verdict.BLOCK),
        ({".claude/agents/apart.md": "---\nname: other\nisolation: worktree\n---\n"}, Verdict.ALLOW),
        ({".claude/agents/apart.md": "---\nname: apart\n---\nisolation: worktree\n"}, Verdict.ALLOW),
        (
            {
                ".claude/agents/apart.md": "---\nname: apart\n---\n",
                "../.claude/agents/apart.md": "---\nname: apart\nisolation: worktree\n---\n",
            },
            Verdict.ALLOW,
        ),
    ],
)
def test_a_subagent_is_refused_if_its_definition_asks_for_a_worktree(definitions, verdict, shop, judge):
    shop.write(definitions)
    assert judge({"prompt": "Go.", "subagent_type": "apart"}, "Agent").verdict is verdict
