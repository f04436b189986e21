"""Killing processes that may be someone else's: an editor, a server, another agent."""

import re

from interlinked_harness.core.answers import Action
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.guard.kills import read_kill, strangers
from interlinked_harness.guard.programs.tools import Tool, lacking
from interlinked_harness.guard.rule import Call, Rule, command
from interlinked_harness.shell.options import Options

_PKILL_VALUED = "-u -U -g -G -P -s -t -F --euid --uid --group --parent --pgroup --session --terminal --pidfile"
_DEV_SERVER = lazy_regex(r"[\w./-]+ (dev|tail|logs|pages)\b[^|]*")
_SHARED_RUNTIME = lazy_regex(
    r"\b(node|bun|deno|python[\d.]*|java|wrangler|claude|codex|interlinked|code|cursor|(ba|z)?sh|sshd?|tmux)\b|^\W*$|^.$",
    re.I,
)
_PROCESS_SEARCHES = {"pgrep", "ps", "pidof"}
_PORT_SEARCHES = {"lsof", "fuser", "ss", "netstat"}
_PID_FILE_READERS = {"cat", "head", "tail", "echo", "printf", "jobs", "tr"}
_ONE_PROCESS = "Find the one process with `pgrep -fl vite`, then `kill 4242`."


def _pkill_options(call: Call) -> Options | None:
    """Parse the options of a pkill that could hit other people's processes.

    Returns None if it sends no signal, picks its targets exactly, or names a dev server.
    """
    kill = read_kill(call.command.args, short_option=False)
    options = Options(kill.args, _PKILL_VALUED)
    is_exact = options.has("-F", "--pidfile") or options.value("-P", "--parent") not in (None, "0", "1")
    is_dev_server = bool(options.operands) and _DEV_SERVER.fullmatch(options.operands[0])
    return None if kill.is_probe or is_exact or is_dev_server or options.has("-V", "--version", "-h") else options


def _matches_command_lines(call: Call) -> bool:
    options = _pkill_options(call)
    return options is not None and options.has("-f", "--full")


def _matches_shared_programs(call: Call) -> bool:
    options = _pkill_options(call)
    if options is None or not call.command.args:
        return False
    return options.has("-v", "--inverse") or not options.operands or bool(_SHARED_RUNTIME.search(options.operands[0]))


def _feeders(call: Call) -> set[str]:
    """Return the programs whose output picks the targets of a `kill`."""
    sources = {source for target in strangers(call) for source in target.sources}
    return {each.program for source in sources for each in (source, *source.upstream())}


def _kills_what_a_program_lists(call: Call) -> bool:
    """Tell whether another program picks the targets. A pid file does not count, and ports have their own rule."""
    feeders = _feeders(call)
    return bool(feeders - _PID_FILE_READERS) and feeders.isdisjoint(_PORT_SEARCHES)


def _kills_many(call: Call) -> bool:
    targets = [target for target in strangers(call) if not target.sources]  # other rules judge what a command picks
    return (
        len(targets) > 1
        or "PPID" in call.command.text
        or any(target.startswith("-") or target in ("0", "1") for target in targets)
    )


CATEGORY = "process-killing"
RULES = (
    Rule(
        id="builtin-pkill-f",
        action=Action.BLOCK,
        severity="high",
        when=(command("pkill", test=_matches_command_lines),),
        reason="This kills every process whose command line matches, including your own shell and other projects' "
        "processes.",
        instead=_ONE_PROCESS,
        matches=("pkill -f vite", "pkill -9 --full worker", "/usr/bin/env pkill -if gunicorn"),
        ignores=("pkill -f 'wrangler dev'", "pkill -0 -f vite", "pgrep -f vite"),
    ),
    Rule(
        id="builtin-pkill-node",
        action=Action.BLOCK,
        severity="high",
        when=(command("pkill", test=_matches_shared_programs),),
        reason="This can also kill editors, agents and other projects' processes, which match the same name.",
        instead=_ONE_PROCESS,
        matches=("pkill node", "pkill python3", "pkill tmux", "pkill -u dev", "pkill ."),
        ignores=("pkill --pidfile app.pid node", "pkill -P 4242", "pkill esbuild", "pkill -x bundle"),
    ),
    Rule(
        id="builtin-pkill-signal",
        action=Action.BLOCK,
        severity="high",
        when=(command("pkill", test=lambda call: read_kill(call.command.args, short_option=False).is_harsh),),
        reason="This signal gives every matching process no chance to save its work.",
        instead=_ONE_PROCESS,
        matches=("pkill -9 postgres", "pkill --signal KILL redis"),
        ignores=("pkill -HUP nginx", "pkill -0 postgres"),
    ),
    Rule(
        id="builtin-killall",
        action=Action.BLOCK,
        severity="high",
        when=(
            command("killall", "killall5", "skill", test=lambda call: not call.options.has("-l", "--list", "-V", "-0")),
            command("taskkill", test=lambda call: any(arg.lower().lstrip("/-") == "im" for arg in call.command.args)),
            Tool("tmux", "-f -L -S").running("kill-server", test=lacking("-L", "-S")),
            Tool("pm2").running("kill", "delete|del|stop all"),
        ),
        reason="This kills every process with that name or under that process manager, including ones that others "
        "need.",
        instead=_ONE_PROCESS,
        matches=(
            "killall node",
            "sleep 1 && sudo killall -KILL code",
            "taskkill.exe /F /IM node.exe",
            "tmux kill-server",
            "pm2 delete all",
        ),
        ignores=("killall -l", "man killall", "tmux -L trial kill-server", "pm2 delete api"),
    ),
    Rule(
        id="builtin-pgrep-xargs-kill",
        action=Action.BLOCK,
        severity="high",
        when=(command("kill", test=lambda call: _feeders(call) & _PROCESS_SEARCHES),),
        reason="This kills every process that a search finds, without showing them first.",
        instead=_ONE_PROCESS,
        matches=(
            "kill $(pgrep -f chrome)",
            "pgrep node > /tmp/pids; kill $(cat /tmp/pids)",
            "ps aux | grep vite | awk '{print $2}' | xargs kill",
            "for p in $(pidof node); do kill $p; done",
            "pgrep node | while read -r p; do kill $p; done",
        ),
        ignores=("kill -0 $(pgrep -n vite)", "ps aux | grep kill"),
    ),
    Rule(
        id="builtin-kill-signal",
        action=Action.BLOCK,
        severity="high",
        when=(
            command(
                "kill", test=lambda call: read_kill(call.command.args, short_option=True).is_harsh and strangers(call)
            ),
        ),
        reason="This signal gives the process no chance to save its work.",
        instead="Ask it to stop: `kill 4242`.",
        matches=("kill -9 4242", "kill -s KILL 4242", "kill -SIGSTOP 4242", "lsof -ti :3000 | xargs kill -9"),
        ignores=("kill -TERM 4242", "kill -2 4242", "kill -0 4242", "kill -l 9", "sleep 9 & kill -9 $!"),
    ),
    Rule(
        id="builtin-kill-multi-pid",
        action=Action.BLOCK,
        severity="high",
        when=(command("kill", test=_kills_many),),
        reason="This signals several processes, a whole process group, or the agent itself.",
        instead="Stop one at a time: `kill 4242`.",
        matches=(
            "kill 4242 4243",
            "kill -TERM -1",
            "kill -- -4242",
            "kill 0",
            "kill $PPID",
            "python3 -c 'import os; os.kill(-1, 15)'",
        ),
        ignores=(
            "kill 4242 2>&1",
            "a & one=$!; b & kill $one $!",
            "kill %1 %2",
            "trap 'kill 0' EXIT",
            "kill $(cat a.pid) $(cat b.pid | tr -d x)",
        ),
    ),
    Rule(
        id="builtin-kill-substitution",
        action=Action.BLOCK,
        severity="high",
        when=(command("kill", test=_kills_what_a_program_lists),),
        reason="The process ids come from another command, so there is no way to check what this would kill.",
        instead=_ONE_PROCESS,
        matches=("kill $(./list-workers)", "awk '{print $1}' workers.txt | xargs kill"),
        ignores=("kill $(cat server.pid)", "kill $(jobs -p)"),
    ),
    Rule(
        id="builtin-kill-port",
        action=Action.SOFT_BLOCK,
        severity="medium",
        when=(
            command("kill", test=lambda call: _feeders(call) & _PORT_SEARCHES),
            command("fuser", test=lambda call: call.options.has("-k", "--kill")),
            command("kill-port"),
        ),
        reason="The process that is using that port may not be yours.",
        instead="See what it is with `lsof -i :3000`, or use another port.",
        matches=("lsof -ti :3000 | xargs kill", "fuser -k 3000/tcp", "npx kill-port 3000"),
        ignores=("lsof -i :3000", "fuser 3000/tcp"),
    ),
)
