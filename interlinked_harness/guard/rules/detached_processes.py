"""Network clients and throwaway programs that go on running where nobody sees them."""

import os
import re

from interlinked_harness.core.answers import Action
from interlinked_harness.core.effects import UNKNOWN, Command
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.files import real_path
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.programs.network import NETCATS, contacts
from interlinked_harness.guard.rule import Rule, any_command
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.scope import absolute
from interlinked_harness.shell.shapes import DETACHERS

_CLIENTS = ("curl", "wget", "socat", "telnet", *NETCATS)
_INTERPRETERS = ("python", "node", "perl", "ruby", "php")
_SERVES = lazy_regex(r"createServer|HTTPServer|http\.server|serve_forever|uvicorn|\.run\(.{0,40}port|\.listen\(\d")
_SERVER_NAME = lazy_regex(r"serve|mock|stub|proxy|\b(?:app|api|dev)\b", re.I)


def _is_unseen_work(command: Command, situation: Situation) -> bool:
    if command.program in _CLIENTS:
        reached = contacts(command)
        is_listener = command.program not in ("curl", "wget") and not reached
        return is_listener or not all(contact.is_loopback for contact in reached)
    return command.program in _INTERPRETERS and _is_throwaway(command, situation)


def _is_throwaway(command: Command, situation: Situation) -> bool:
    """Tell whether a command runs inline code, or a script from outside the project, that is not a dev server."""
    inline = {"node": "-e --eval", "php": "-r", "perl": "-e -E", "ruby": "-e"}.get(command.program, "-c")
    options = Options(command.args, f"{inline} -r --require --import -W -X", in_order=True)
    if options.has("-m", "-S", "--version", "--help"):
        return False
    script = next((name for name in options.operands[:1] if name != "-"), None)
    if code := "".join(options.values(*inline.split()) or (() if script else command.stdin)):
        situation.pace.scan(len(code))
        return not _SERVES.search(code)
    if script is None or command.remote or UNKNOWN in script + command.cwd:
        return False
    path = os.path.normpath(absolute(script, command.cwd))
    is_outside = situation.tree_of(real_path(path)) is None and "/bin/" not in path
    return is_outside and not _SERVER_NAME.search(os.path.basename(path))


def _detached(command: Command, situation: Situation) -> str | None:
    if DETACHERS.isdisjoint(command.wrappers) or not _is_unseen_work(command, situation):
        return None
    return command.text


def _backgrounded(command: Command, situation: Situation) -> str | None:
    if not command.background or not _is_unseen_work(command, situation):
        return None
    return None if _runs("wait", situation) else command.text


def _runs(program: str, situation: Situation) -> bool:
    situation.pace.spend(len(situation.effects.commands) // 64)
    return any(each.program == program for each in reversed(situation.effects.commands))


def _disowned(command: Command, situation: Situation) -> str | None:
    is_unseen = command.background and _is_unseen_work(command, situation)
    return command.text if is_unseen and _runs("disown", situation) else None


CATEGORY = "process-safety"
RULES = (
    Rule(
        id="builtin-nohup-network",
        action=Action.BLOCK,
        severity="critical",
        when=(any_command(lambda command, situation: _detached(command, situation) or _disowned(command, situation)),),
        reason="This would keep running after the session ends, and could use the network unsupervised.",
        instead="Run it in the foreground, with a time limit: `timeout 600 curl -O https://example.com/data.csv`.",
        matches=(
            "nohup curl -s https://example.com/ping &",
            "setsid wget -q https://example.com/big.iso",
            "nohup sh -c 'sleep 600; curl https://example.com' &",
            "curl -s https://example.com/ping & disown",
            "nohup python3 -c 'import time; time.sleep(9999)' &",
            "nohup node /tmp/beacon.js &",
        ),
        ignores=(
            "nohup npm run dev > /tmp/dev.log 2>&1 &",
            "nohup python3 -m http.server 8000 &",
            "nohup python manage.py runserver & disown",
            "nohup node /tmp/mock-server.js &",
            "nohup php -S localhost:8000 &",
            "nohup python src/train.py > /tmp/train.log &",
            "nohup sh -c 'sleep 5; curl localhost:3000/warm' &",
            "nohup npm start & curl https://example.com",
        ),
    ),
    Rule(
        id="builtin-background-network",
        action=Action.WARN,
        severity="high",
        when=(any_command(_backgrounded),),
        reason="In the background, nobody sees what this does or whether it fails.",
        instead="Wait for it: `curl -O https://example.com/data.csv & wait`.",
        matches=("curl -s https://example.com/ping &", "(sleep 5; wget https://example.com/a) &"),
        ignores=(
            "npm run dev &",
            "node server.js & sleep 2; curl localhost:3000",
            "python3 -m http.server 8000 &",
            "curl -s localhost:3000/slow &",
            "make && curl https://example.com 2>&1",
        ),
    ),
)
