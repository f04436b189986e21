"""Benchmark the search index on Debian's Linux source, against ripgrep and Code Search."""

import contextlib
import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from interlinked_harness.hook import relay
from scripts.sandbox import Sandbox

_RG = Path(__file__).parents[2] / "tests/tools/.conda/bin"
_RARE = ("kvm_mmu_zap_all_fast", "tcp_v4_early_demux", "ext4_mb_regular_allocator", "no_such_name_anywhere")
_PASSING = ("rg -c -v e", "rg -l 'struct device'")
_UNPACK = """
apt-get download linux-source-6.1 codesearch
for each in *.deb; do dpkg-deb -x "$each" .; done
tar xf usr/src/linux-source-6.1.tar.xz
cd linux-source-6.1
sed -i '/^# Debian packaging/,$d' .gitignore
git init --quiet && git add --all
git -c gc.auto=0 -c user.name=Sample -c user.email=sample@example.com commit --quiet --message Import
"""


def on_linux(box: Sandbox) -> bool:
    """Targets: 20x plain `rg`; 5% for a pass-through; 1.5x and half of `cindex`'s time and memory; 15% in size."""
    folder = Path(os.environ.get("BENCH_DOWNLOADS", box.home)).resolve()  # which keeps them for the next run
    if not (folder / "linux-source-6.1/.git").exists():
        subprocess.run(["sh", "-ec", _UNPACK], cwd=folder, capture_output=True, check=True)
    box.project, box.env["PATH"] = folder / "linux-source-6.1", f"{box.env['PATH']}:{_RG}"
    source_bytes = sum(os.lstat(box.project / name).st_size for name in box.git("ls-files", "-z").split("\0")[:-1])
    box.run("enable", "--clients", "codex").check_returncode()
    _shell(box, "rg -c e")  # into the page cache
    idle_ms = statistics.median(_verdict_ms(box) for _ in range(200))
    their_s, their_mb = _watch(box, [str(folder / "usr/bin/cindex"), "."])
    our_s, our_mb = _watch(box, [str(box.bin / "interlinked"), "index", "build"])
    share = json.loads(box.run("index", "status", "--json").stdout)["indexSizeBytes"] / source_bytes
    print(f"  build {our_s:.1f} s and {our_mb:.0f} MB; cindex {their_s:.1f} s and {their_mb:.0f} MB; size {share:.1%}")
    (box.project / ".interlinked/index/trigram.bin").unlink()
    box.event("SessionStart", "codex")
    busy = []
    while box.status()["search"]["state"] != "current":
        busy += [_verdict_ms(box) for _ in range(100)]
    busy_ms = statistics.median(busy)
    print(f"  a verdict takes {idle_ms:.2f} ms at rest, and {busy_ms:.2f} ms while the daemon builds")
    gains = [_compare(box, f"rg -n {each}") for each in _RARE]
    costs = [_cost_of_passing(box, each) for each in _PASSING]
    box.run("disable", "--uninstall")
    is_built_well = our_s <= 1.5 * their_s and our_mb <= their_mb / 2 and share <= 0.15 and busy_ms <= 1.5 * idle_ms
    return is_built_well and min(gains) >= 20 and max(costs) < 0.05


def _shell(box: Sandbox, line: str) -> list[bytes]:
    run = subprocess.run(
        ["sh", "-c", line], cwd=box.project, env=box.env, stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    return sorted(run.stdout.splitlines())


def _median_ms(work: Callable[[], object], rounds: int) -> float:
    times = []
    for _ in range(rounds):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times) * 1000


def _compare(box: Sandbox, line: str) -> float:
    def hooked() -> list[bytes]:
        return _shell(box, box.propose(line, "codex").body["hookSpecificOutput"]["updatedInput"]["command"])

    if hooked() != _shell(box, line):
        raise RuntimeError(f"{line} gave other lines")
    plain, ours = _median_ms(lambda: _shell(box, line), 5), _median_ms(hooked, 21)
    print(f"  {line:<34}{plain:6.0f} ms, with the hook {ours:5.1f} ms: {plain / ours:.1f}x")
    return plain / ours


def _cost_of_passing(box: Sandbox, line: str) -> float:
    plain, hook = _median_ms(lambda: _shell(box, line), 3), _median_ms(lambda: box.propose(line, "codex"), 21)
    print(f"  {line:<34}{plain:6.0f} ms, and the hook {hook:6.1f} ms: {hook / plain:.1%} more")
    return hook / plain


def _verdict_ms(box: Sandbox) -> float:
    payload = box.payload("PreToolUse", tool_name="Bash", tool_input={"command": "git status"})
    time.sleep(0.01)
    with contextlib.chdir("."):
        return _median_ms(lambda: relay.exchange(str(box.project), "claude-code", "PreToolUse", payload), 1)


def _watch(box: Sandbox, command: list[str]) -> tuple[float, float]:
    """Run a command, and return the seconds it took and the peak megabytes that it and its children used together."""
    began, most = time.perf_counter(), 0
    with psutil.Popen(
        command, cwd=box.project, env=box.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as top:
        while top.poll() is None:
            with contextlib.suppress(psutil.Error):
                most = max(most, sum(each.memory_info().rss for each in (top, *top.children(recursive=True))))
            time.sleep(0.1)
    if top.returncode:
        raise RuntimeError(f"{command[0]} failed")
    return time.perf_counter() - began, most / 2**20
