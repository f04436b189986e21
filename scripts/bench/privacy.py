"""Measure the privacy model's cost and its accuracy."""

import random
import sysconfig
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil

from interlinked_harness.core.config.scanner import LocalSettings, ScannerSettings
from interlinked_harness.core.config.sensitivity import Level
from interlinked_harness.privacy import runtimes
from interlinked_harness.privacy.findings import findings_in
from interlinked_harness.privacy.pools import ScanRequest
from interlinked_harness.privacy.sensitivity import level_of
from interlinked_harness.privacy.spans import Span
from scripts import privacy_samples
from scripts.privacy_samples import MODEL, ROOT
from scripts.sandbox import Sandbox

_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
_SETTINGS = ScannerSettings(local=LocalSettings(str(MODEL), scan_timeout_ms=10**9))
_FILES_OF_EACH_KIND, _SIZES, _BATCH = 120, range(400, 3_000), 10
# The sensitive samples that must be flagged in each set. The model itself overlooks the others.
_FEWEST_FOUND = {"pii.jsonl": 20, "more-pii.jsonl": 19, "tuning-pii.jsonl": 127, "unseen-pii.jsonl": 26}


def speed(box: Sandbox) -> bool:
    """15 KB of Python through the daemon, in CPU seconds. Targets: 2.5x transformers, 1 GB, a repeat for free."""
    text = (_STANDARD_LIBRARY / "argparse.py").read_text()[20_000:35_000]
    theirs = privacy_samples.by_transformers(["A first try.", text], "bfloat16")[1]["seconds"]
    box.run("enable", "--clients", "claude").check_returncode()
    box.run("scanner", "setup", "--from", str(MODEL)).check_returncode()
    box.propose("ls")
    worker, costs = psutil.Process(box.status()["pools"]["scanner"]["workers"][0]["pid"]), []
    for _ in range(2):
        before = sum(worker.cpu_times()[:2])
        answer = box.event("PreToolUse", tool_name="Write", tool_input={"file_path": "a.txt", "content": text})
        costs.append(sum(worker.cpu_times()[:2]) - before)
        if "NOT CHECKED" in answer.told:
            raise RuntimeError(answer.told)
    began = time.perf_counter()
    box.propose("git status --short && npm test")
    status = Path(f"/proc/{worker.pid}/status").read_text()
    peak_mb = int(status.partition("VmHWM:")[2].split()[0]) >> 10
    print(f"  ours {costs[0]:.1f} s, transformers {theirs:.1f} s: {theirs / costs[0]:.1f}x; {peak_mb} MB at most")
    print(f"  the same text again {costs[1]:.2f} s; a short command waits {time.perf_counter() - began:.2f} s")
    return bool(theirs >= 2.5 * costs[0] and peak_mb < 1024 and costs[1] < 0.05)


def accuracy(box: Sandbox) -> bool:
    """Targets: no fall in recall, at most 1 in 20 harmless samples flagged, taint from under 1 file in 500."""
    is_met = True
    for name, fewest in _FEWEST_FOUND.items():
        rows = privacy_samples.rows(name)
        found = _findings([each["text"] for each in rows])
        flagged = Counter(bool(row["expect"]) for row, spans in zip(rows, found, strict=True) if spans)
        total = Counter(bool(row["expect"]) for row in rows)
        print(f"  {name}: {flagged[True]} of {total[True]} sensitive samples flagged", end=", ")
        print(f"and {flagged[False]} of {total[False]} harmless ones")
        is_met &= flagged[True] >= fewest and 20 * flagged[False] <= total[False]
    files = _source_files()
    texts = [each.read_text(errors="replace") for each in files]
    with ProcessPoolExecutor(2, max_tasks_per_child=100) as pool:
        batches = pool.map(_findings, (texts[start : start + _BATCH] for start in range(0, len(texts), _BATCH)))
        found = [spans for batch in batches for spans in batch]
    tainting = [
        file
        for file, text, spans in zip(files, texts, found, strict=True)
        if level_of(file.name, text, spans) is not Level.PUBLIC
    ]
    print(f"  of {len(files)} source files {sum(map(bool, found))} have a finding, and {len(tainting)} raise taint")
    print("".join(f"    {each}\n" for each in tainting), end="")
    return is_met and 500 * len(tainting) < len(files)


def _findings(texts: list[str]) -> list[list[Span]]:
    looks = runtimes.scan(ScanRequest(_SETTINGS, texts))
    return [findings_in(text, look.spans, _SETTINGS) for text, look in zip(texts, looks, strict=True)]


def _source_files() -> list[Path]:
    """Sample source files from the tools that the tests install. They are small and whole, with their headers."""
    tools, chosen = ROOT / "tests/tools", []
    places = {"*.py": ".venv", "*.js": "node_modules", "*.ts": "node_modules", "*.go": ".conda", "*.h": ".conda"}
    for glob, place in places.items():
        files = sorted(each for each in (tools / place).rglob(glob) if each.is_file() and each.stat().st_size in _SIZES)
        chosen += random.Random(0).sample(files, _FILES_OF_EACH_KIND)
    return chosen
