"""What wrappers, runners and the agent's own scripts would start. No command in this file is ever run."""

import json
import re

import pytest

from interlinked_harness.core.answers import Verdict
from interlinked_harness.core.pace import Pace, Place
from interlinked_harness.guard.rule import write_of
from interlinked_harness.shell.interpreter import shell_effects

HERE = """
python3.12 -u -W ignore -m X
python -Im X
yarn --cwd web X
yarn workspace web run X
yarn workspaces foreach -A exec X
pnpm --filter web -r exec X
pnpm -w dlx X
bun --bun x X
bun run X
npm --prefix web exec -- X
npm x -c 'X'
uv --directory api tool run --from pkg X
poetry -C api run X
pixi run -e dev X
mise x node@20 -- X
asdf exec X
nix develop .#ci -c X
nix-shell -p jq --run 'X'
devbox run -- X
dotenv -e .env.test -- X
dotenv -f .env run X
doppler run -c dev -- X
op run --env-file .env -- X
aws-vault exec prod -- X
railway run -s api X
runuser -u app -- X
su - app -c 'X'
pkexec --user root X
chroot /mnt X
nsenter -t 1 -m X
unshare -r X
strace -f -o log X
taskset -c 0 X
systemd-run --user -p Nice=5 X
script -qc 'X' /dev/null
script -q /dev/null X
tmux new -d -s job 'X'
tmux new -d \\; send-keys -t job 'X' Enter
screen -dmS job X
echo 'X' | at now + 1 minute
parallel -j2 tool --flag ::: arg other
parallel 'cd . && tool {1} {2}' ::: --flag ::: arg
parallel ::: 'X' true
concurrently -n a,b true 'X'
git rebase -x 'X' main
git -C . bisect run X
alias t='tool --flag'; t arg
alias tool=echo; X
echo dG9vbCAtLWZsYWcgYXJn | base64 -d | sh
echo 'gra galf-- loot' | rev | bash
echo 'X' > a.sh; cp a.sh b.sh; mv b.sh c.sh; echo true >> c.sh; ./c.sh
echo 'X' | tee b.sh; echo true | tee -a b.sh; . b.sh
"""
ELSEWHERE = """
docker --context prod container exec -it db X
docker run --rm -e A=1 --name job alpine X
podman run --entrypoint tool alpine --flag arg
docker compose -f a.yml run --rm web X
kubectl -n prod exec -it web -c app -- X
kubectl exec web X
oc --context a run job --image=alpine -- X
sshpass -p secret ssh web X
mosh web -- X
vagrant ssh web -c 'X'
gcloud --project p compute ssh web --zone z --command='X'
fly ssh console -a app -C 'X'
heroku run -a app X
ansible all -i hosts -m shell -a 'X'
"""
NOWHERE = """
python script.py -m X
python -c pass -m X
npm X
pnpm add X
yarn why X
taskset -p 1 X
tmux new -d -s X
parallel --dry-run tool --flag ::: arg
kubectl logs X
docker run X
echo 'X' | docker run -i linter
ansible all --check -a 'X'
alias t='X'
echo dG9vbCAtLWZsYWcgYXJn | base64 -d
echo 'X' > a.sh; cp other.sh a.sh; sh a.sh
"""


def commands_of(text):
    return shell_effects(text, "/nowhere", Pace(Place.KILLABLE), {}).commands


@pytest.mark.parametrize(
    ("spelling", "remote"),
    [
        (line, remote)
        for lines, remote in ((HERE, {False}), (ELSEWHERE, {True}), (NOWHERE, set()))
        for line in lines.strip().splitlines()
    ],
)
def test_a_runner_starts_its_command(spelling, remote):
    commands = commands_of(re.sub(r"\bX\b", "tool --flag arg", spelling))
    assert {each.remote for each in commands if (each.program, *each.args) == ("tool", "--flag", "arg")} == remote


def test_a_shebang_names_the_interpreter():
    last = commands_of("echo '#!/usr/bin/env -S tool -u' > run; ./run now")[-1]
    assert (last.program, *last.args) == ("tool", "-u", "./run", "now")


def test_only_what_an_ampersand_ends_is_in_the_background():
    commands = commands_of("a; b && c | d & e; if f; then sudo g & fi")
    assert [each.program for each in commands if each.background] == ["b", "c", "d", "sudo", "g"]


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ('docker run -v "$PWD":/tmp/w alpine rm -rf /tmp/w/src', Verdict.BLOCK),
        ("docker run --mount type=bind,src=.,dst=/tmp/w -w /tmp/w alpine sh -c 'rm -rf *'", Verdict.BLOCK),
        ("docker run -v ./dist:/out alpine sh -c 'rm -rf /out/*'", Verdict.ALLOW),
        ("docker run -v .:/app alpine rm -rf /tmp/w/src", Verdict.ALLOW),
    ],
)
def test_a_delete_under_a_bind_mount_is_judged_here(command, verdict, judge):
    assert judge(command).verdict is verdict


@pytest.fixture
def agent_writes(judge, shop):
    def write(name, text):
        assert judge(write_of(str(shop.project / name), text)).verdict is Verdict.ALLOW
        shop.write({name: text})

    return write


def test_a_script_written_earlier_is_judged_when_it_is_run(judge, agent_writes):
    agent_writes("undo.sh", "#!/bin/bash\ngit reset --hard\n")
    for command in ("./undo.sh", "cp undo.sh b.sh && sh b.sh", "echo true >> undo.sh; . ./undo.sh"):
        assert judge(command).verdict is Verdict.BLOCK, command
    assert judge("cat undo.sh; bash -n undo.sh").verdict is Verdict.ALLOW
    assert judge("./undo.sh", session="another").verdict is Verdict.ASK


def test_a_package_script_written_earlier_is_judged_when_it_is_run(judge, agent_writes):
    scripts = {
        "pretest": "git reset --hard",
        "ci": "run-s lint test",
        "lint": "eslint .",
        "wipe": "rm -rf",
        "again": "npm run again",
    }
    agent_writes("package.json", json.dumps({"scripts": scripts}))
    for command in ("npm test", "cd src && yarn test", "pnpm run ci", "bun run test", "npm run wipe -- src"):
        assert judge(command).verdict is Verdict.BLOCK, command
    for command in ("npm run lint", "npm run wipe -- dist", "npm run again", "npm install", "npm run"):
        assert judge(command).verdict is Verdict.ALLOW, command


@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        ('cd "$(dirname "$0")/.."\nrm -rf dist', Verdict.ALLOW),
        ('ROOT="$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)"\nrm -rf "$ROOT/dist"/*', Verdict.ALLOW),
        ('rm -rf "$STAGING"; mkdir -p "$STAGING"', Verdict.ALLOW),
        ('OUT="${1:-build}"\nrm -rf "${OUT:?}"/*', Verdict.ALLOW),
        ('work=$(mktemp -d)\ncleanup() { rm -rf "$work"; }\ntrap cleanup EXIT', Verdict.ALLOW),
        ('ROOT="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"\nrm -rf "$ROOT/src"', Verdict.BLOCK),
        ('rm -rf "$STAGING/"*', Verdict.ASK),
        ('rm -rf "$(cat list)"', Verdict.ASK),
    ],
)
def test_build_scripts_pass_unless_they_could_delete_work(script, verdict, judge, agent_writes):
    agent_writes("tools/build.sh", f"#!/usr/bin/env bash\nset -euo pipefail\n{script}\n")
    assert judge("tools/build.sh").verdict is verdict


def test_branches_do_not_multiply_through_function_calls():
    branches = "; ".join(f"test -f {name} && {name}=1" for name in "abc")
    functions = "".join(f"f{depth}() {{ local a=0 b=0 c=0; {branches}; f{depth + 1}; }}\n" for depth in range(6))
    assert sum(each.program == "f6" for each in commands_of(f"{functions}f0")) in range(1, 17)
