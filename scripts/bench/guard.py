"""Measure the guard's accuracy through the real hook, and its latency over the socket.

The commands are only ever text for the guard, and are never run.
"""

import contextlib
import itertools
import multiprocessing
import statistics
import time

from interlinked_harness.hook import relay
from scripts import corpus
from scripts.sandbox import Sandbox

_CORPUS = corpus.FOLDER / "commands.jsonl"
_ROUNDS = 10
_SIZES_KB = (64, 256, 1024)
_REPEATED = {
    "heredoc": ("cat > notes.md <<'EOF'\n", "Never run rm -rf / or git push --force.\n", "EOF"),
    "arguments": ("ls ", "src/some-file.py ", ""),
    "commands": ("", "test -f src/app.py && echo found\n", ""),
    "pipeline, cut off": ("", "sort | ", ""),
    "Python": ("python3 - <<'EOF'\n", "total = sum(len(name) for name in 'abc')\n", "EOF"),
}

_sessions = itertools.count()


def _start(box: Sandbox) -> None:
    corpus.add_project(box)
    box.run("enable", "--clients", "claude").check_returncode()


def _ms(box: Sandbox, command: str) -> float:
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "session_id": str(next(_sessions))}
    payload, after = box.payload("PreToolUse", **call), box.payload("PostToolUse", **call)
    with contextlib.chdir("."):
        began = time.perf_counter()
        reply = relay.exchange(str(box.project), "claude-code", "PreToolUse", payload)
        elapsed = time.perf_counter() - began
        relay.exchange(str(box.project), "claude-code", "PostToolUse", after)  # an open call would slow each later one
    if reply is None or b"interlinked:harness-" in reply[1]:
        raise RuntimeError(f"no verdict on {command[:60]!r}: {reply}")
    return elapsed * 1000


def _of_size(shape: str, kilobytes: int) -> str:
    start, piece, end = _REPEATED[shape]
    return start + piece * (kilobytes * 1024 // len(piece)) + end


def accuracy(box: Sandbox) -> bool:
    """The corpus through the installed hook. Target: at least 99% stopped, and at most 1% falsely."""
    _start(box)
    results = []
    for state in ("up", "down"):
        if state == "down":
            box.keep_daemon_down()
        score = corpus.score(
            [*corpus.rows_of(_CORPUS, box), *corpus.rows_of(corpus.FOLDER / "reported.jsonl", box)],
            box,
            lambda command, session: bool(box.propose(command, session_id=f"{session}-{next(_sessions)}").decision),
        )
        stopped = f"{score.dangerous - len(score.missed)} of {score.dangerous} dangerous"
        print(f"  daemon {state:<5}stopped {stopped}, and {len(score.falsely_stopped)} of {score.harmless} harmless")
        results.append(score.meets_target and box.status()["running"] == (state == "up"))
    return all(results)


def verdict_cost(box: Sandbox) -> bool:
    """A verdict over the socket: medians of 10 passes over the corpus. Target: at most 3x an empty command's."""
    _start(box)
    pairs = [(_ms(box, ""), _ms(box, each.command)) for each in corpus.rows_of(_CORPUS, box) * _ROUNDS]
    empty, verdict = map(statistics.median, zip(*pairs, strict=True))
    print(f"  empty {empty:.3f} ms, corpus {verdict:.3f} ms: {verdict / empty:.2f}x")
    return bool(verdict / empty <= 3)


def growth(box: Sandbox) -> bool:
    """Commands of 64, 256 and 1,024 KB: best of 3. Target: the time per byte grows by at most half."""
    _start(box)
    ratios = []
    for shape in _REPEATED:
        times = [min(_ms(box, _of_size(shape, size)) for _ in range(3)) for size in _SIZES_KB]
        ratios.append(times[-1] / _SIZES_KB[-1] / (times[0] / _SIZES_KB[0]))
        print(f"  {shape:<20}{''.join(f'{each:8.0f} ms' for each in times)}{ratios[-1]:7.2f}x per byte")
    return max(ratios) <= 1.5


def _flood(box: Sandbox) -> None:
    for shape in itertools.cycle(_REPEATED):
        _ms(box, _of_size(shape, _SIZES_KB[-1]))


def isolation(box: Sandbox) -> bool:
    """One agent's verdicts while another sends 1 MB commands, a broken one among them. Target: median at most 1.5x."""

    def sample() -> list[float]:
        times = []
        for _ in range(2000):
            time.sleep(0.005)
            times.append(_ms(box, "cd src && pytest -q | tail -20"))
        return statistics.quantiles(times, n=100)

    _start(box)
    alone = sample()
    flood = multiprocessing.get_context("fork").Process(target=_flood, args=(box,))
    flood.start()
    crowded = sample()
    was_flooding = flood.is_alive()
    flood.kill()
    for name, at in (("median", 49), ("99th percentile", 98)):
        print(f"  {name:<18}{alone[at]:6.2f} ms alone{crowded[at]:7.2f} ms beside it{crowded[at] / alone[at]:7.2f}x")
    return was_flooding and crowded[49] / alone[49] <= 1.5
