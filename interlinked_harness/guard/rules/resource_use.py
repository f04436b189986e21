"""Using up the machine: its processes, processors, memory or disk."""

import os
import re

from interlinked_harness.core.answers import Action
from interlinked_harness.core.effects import UNKNOWN, Command, Write
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.rule import Call, Rule, command, construct, writing
from interlinked_harness.shell.launchers.batches import PARALLEL_VALUED, XARGS_VALUED
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.scope import absolute

_GIGABYTE = 10**9
_MANY_JOBS = 100
_MANY_FILES = 10_000
_SIZE = lazy_regex(r"\+?(\d{1,24}(?:\.\d{1,9})?)(?:([kmgtpe])i?)?b?", re.I)
_ENDLESS_DEVICES = ("/dev/zero", "/dev/random", "/dev/urandom")


def _bytes_in(size: str | None) -> float:
    """Convert a size such as `4G` to bytes. A size that cannot be parsed gives zero."""
    match = _SIZE.fullmatch(size or "")
    if match is None:
        return 0
    power = "kmgtpe".index(match[2].lower()) + 1 if match[2] else 0
    return float(match[1]) * (1 << (10 * power))


def _is_at_least(number: str | None, least: int) -> bool:
    return number is not None and number.isdecimal() and int(number[:18]) >= least


def _pours_out(source: Command) -> bool:
    """Whether a command produces a gigabyte or more out of nothing."""
    if source.program == "dd":
        operands = {name: value for name, _, value in (arg.partition("=") for arg in source.args)}
        size = _bytes_in(operands.get("count")) * _bytes_in(operands.get("bs", "512"))
        return operands.get("if") in _ENDLESS_DEVICES and ("count" not in operands or size >= _GIGABYTE)
    if source.program == "head":
        size = _bytes_in(Options(source.args, "-c --bytes").value("-c", "--bytes"))
        return size >= _GIGABYTE and any(arg in _ENDLESS_DEVICES for arg in source.args)
    return source.program == "yes" or (source.program == "cat" and any(arg in _ENDLESS_DEVICES for arg in source.args))


def _fills_a_file(write: Write, situation: Situation) -> str | None:
    if write.by is None or write.path.startswith("/dev/") or not _pours_out(write.by):
        return None
    return write.by.text


def _prints_to_nowhere_forever(write: Write, situation: Situation) -> str | None:
    by = write.by
    is_endless = by and by.program in ("yes", "cat") and "timeout" not in by.wrappers and _pours_out(by)
    return by.text if by and is_endless and write.path == "/dev/null" else None


def _many_xargs_jobs(call: Call) -> bool:
    return _is_at_least(Options(call.command.args, XARGS_VALUED, in_order=True).value("-P", "--max-procs"), _MANY_JOBS)


def _many_parallel_jobs(call: Call) -> bool:
    options = Options(call.command.args, PARALLEL_VALUED, in_order=True)
    jobs = options.value("-j", "-P", "--jobs", "--max-procs")
    return _is_at_least(jobs, _MANY_JOBS) and not options.has("--dry-run", "--dryrun")


def _raises_file_limit(call: Call) -> bool:
    limit = call.options.value("-n")
    return limit == "unlimited" or _is_at_least(limit, _MANY_FILES)


def _watches_everything(call: Call) -> bool:
    paths = (os.path.normpath(absolute(name, call.command.cwd)) for name in call.options.operands)
    return call.options.has("-r", "--recursive") and any(path in ("/", "//", "/*") for path in paths)


def _allocates_much(call: Call) -> bool:
    frees = call.options.has("-d", "-p", "-c", "--dig-holes", "--punch-hole", "--collapse-range")
    size = call.options.value("-l", "--length") if call.command.program == "fallocate" else None
    if call.command.program == "mkfile" and not call.options.has("-n"):
        size = next(iter(call.options.operands), None)
    return not frees and size is not None and UNKNOWN not in size and _bytes_in(size) >= _GIGABYTE


def _disowns_a_loop(call: Call) -> bool:
    return any(each.kind == "background-loop" for each in call.situation.effects.constructs)


CATEGORY = "resource"
RULES = (
    Rule(
        id="builtin-fork-bomb",
        action=Action.BLOCK,
        severity="critical",
        when=(construct("fork-bomb"),),
        reason="This starts processes without end, until the machine stops responding.",
        instead="To generate load, start a fixed number of jobs: `seq 4 | xargs -P 4 -n 1 sleep`.",
        matches=(
            ":(){ :|:& };:",
            "function grow { grow & grow; }; grow",
            "a() { b | b & }; b() { a; }; a",
            "bash -c 'f() ( f | f ); f'",
            "while true; do sleep 100 & done",
        ),
        ignores=(
            "count() { ls $1 | wc -l; }; count src",
            'walk() { ls "$1" | while read -r d; do walk "$1/$d"; done; }; walk src',
            'down() { [ "$1" = 0 ] && return; down $(($1 - 1)) & }; down 3',
            "ls() { command ls | head; }; ls",
            "while true; do make & wait; done",
        ),
    ),
    Rule(
        id="builtin-infinite-spin",
        action=Action.BLOCK,
        severity="high",
        when=(construct("spin"), writing(_prints_to_nowhere_forever)),
        reason="This never ends, and keeps a processor busy doing nothing.",
        instead="Wait for a condition, with a pause: `until test -f ready; do sleep 1; done`.",
        matches=(
            "while true; do :; done",
            "while :; do true; done &",
            "until false; do continue; done",
            "for ((;;)); do :; done",
            "while [ 1 ]; do :; done",
            "yes > /dev/null &",
        ),
        ignores=(
            "while true; do sleep 1; done",
            "while sleep 60; do :; done",
            "while read -r line; do :; done < README.md",
            "for ((i = 0; i < 9; i++)); do :; done",
            "timeout 5 sh -c 'while :; do :; done'",
            "yes | head -3 > /dev/null",
        ),
    ),
    Rule(
        id="builtin-dd-if-zero",
        action=Action.ASK,
        severity="high",
        when=(writing(_fills_a_file),),
        reason="This writes a gigabyte or more of filler, and may fill the disk.",
        instead="Give a small size: `dd if=/dev/zero of=/tmp/sample.bin bs=1M count=10`.",
        matches=(
            "dd if=/dev/zero of=fill.bin",
            "dd if=/dev/urandom of=/tmp/big bs=1M count=4096",
            "dd if=/dev/zero bs=1G count=2 > big.bin",
            "cat /dev/zero > fill.bin",
            "head -c 20G /dev/urandom > big.bin",
            "yes > answers.txt",
        ),
        ignores=(
            "dd if=/dev/urandom bs=32 count=1 | base64",
            "dd if=/dev/zero of=/dev/null bs=1M count=4096",
            "dd if=/dev/zero of=sparse.img bs=1 count=0 seek=10G",
            "head -c 1M /dev/urandom > sample.bin",
            "yes | head -100 > answers.txt",
        ),
    ),
    Rule(
        id="builtin-unbounded-seq-loop",
        action=Action.ASK,
        severity="medium",
        when=(construct("huge-range"),),
        reason="This range has a million or more items, and the shell builds them all in memory before it starts.",
        instead="Stream them: `seq 1000000 | wc -l`.",
        matches=(
            "for i in {1..1000000}; do echo $i; done",
            "echo {1..1000}{1..1000}",
            "for i in $(seq 1 50000000); do echo $i; done",
        ),
        ignores=("for i in {1..1000}; do echo $i; done", "echo '{1..9999999}'", "echo {0..5000000..100000}"),
    ),
    Rule(
        id="builtin-xargs-parallel-large",
        action=Action.ASK,
        severity="medium",
        when=(command("xargs", "gxargs", test=_many_xargs_jobs),),
        reason="A hundred or more jobs at once can exhaust memory and processes.",
        instead="Use about as many as there are processors: `ls | xargs -P 8 -n 1 wc -l`.",
        matches=("seq 999 | xargs -P 500 -n 1 echo", "ls | xargs -n1 --max-procs=100 wc"),
        ignores=("ls | xargs -P16 wc -l", "ls | xargs grep -P 404"),
    ),
    Rule(
        id="builtin-parallel-large-jobs",
        action=Action.ASK,
        severity="medium",
        when=(command("parallel", test=_many_parallel_jobs),),
        reason="A hundred or more jobs at once can exhaust memory and processes.",
        instead="Leave the number out, for one job per processor: `parallel wc -l ::: README.md`.",
        matches=("parallel -j 200 echo ::: a b", "ls | parallel --jobs=1000 wc"),
        ignores=("parallel -j 200% echo ::: a b", "parallel -j4 make -j 100 ::: a"),
    ),
    Rule(
        id="builtin-ulimit-fd-raise",
        action=Action.ASK,
        severity="medium",
        when=(command("ulimit", test=_raises_file_limit, valued="-n"),),
        reason="With a limit this high, a program that leaks open files can use up all that the machine has.",
        instead="Look for the leak, or use a lower limit: `ulimit -n 4096`.",
        matches=("ulimit -n 65536", "ulimit -Sn unlimited"),
        ignores=("ulimit -n", "ulimit -c unlimited", "ulimit -s 65536"),
    ),
    Rule(
        id="builtin-inotify-root-watch",
        action=Action.ASK,
        severity="medium",
        when=(command("inotifywait", "inotifywatch", test=_watches_everything, valued="-e -t --exclude --format"),),
        reason="Watching every folder uses up the watches that editors and dev servers need.",
        instead="Watch the project: `inotifywait -r src`.",
        matches=("inotifywait -mr /", "cd / && inotifywait --recursive -e modify ."),
        ignores=("inotifywait /", "inotifywait -r --exclude / src"),
    ),
    Rule(
        id="builtin-nohup-detach-loop",
        action=Action.ASK,
        severity="medium",
        when=(construct("detached-loop"), command("disown", test=_disowns_a_loop)),
        reason="This loop would keep running after the session ends, with nobody to stop it.",
        instead="Give it a time limit: `timeout 600 sh -c 'while true; do date; sleep 5; done'`.",
        matches=(
            "nohup bash -c 'while true; do date; sleep 5; done' &",
            "setsid sh -c 'while sleep 5; do date; done'",
            "while :; do date; sleep 5; done & disown",
        ),
        ignores=(
            "nohup sh -c 'for f in a b; do wc $f; done' &",
            "nohup sh -c 'while true; do make && break; sleep 5; done' &",
            "while :; do date; sleep 5; done &",
        ),
    ),
    Rule(
        id="builtin-fallocate-huge",
        action=Action.ASK,
        severity="medium",
        when=(command("fallocate", "mkfile", test=_allocates_much, valued="-l --length -o --offset"),),
        reason="This takes a gigabyte or more of disk at once.",
        instead="A sparse file has the size without the space: `truncate -s 10G /tmp/sparse.img`.",
        matches=("fallocate -l 1G big.img", "fallocate --length=2TiB big.img", "mkfile 50g big.img"),
        ignores=("fallocate -l 100M small.img", "fallocate -p -o 0 -l 2G big.img", "mkfile -n 50g big.img"),
    ),
)
