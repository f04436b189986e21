"""Measure how the import graph's costs grow with the size of the project."""

import random
import shutil
import statistics
import time
from dataclasses import dataclass

import psutil

from scripts.sandbox import Sandbox

_SIZES = (1_000, 10_000)
_FOLDER_SIZE = 25
_IMPORTS, _FUNCTIONS = 8, 12
_EDITS = 40


@dataclass
class _Costs:
    build_s: float
    restart_s: float
    edit_ms: float
    peak_mb: float


def scale(box: Sandbox) -> bool:
    """Generated Python and TypeScript projects of 1,000 and 10,000 files. Targets: an edit within 2x, a linear first
    build, a restart 5x sooner than that build, and under 400 MB."""
    costs = []
    for size in _SIZES:
        with Sandbox(box.home / str(size)).stopping() as own:
            costs.append(each := _measure(own, size))
        times = f"build {each.build_s:5.1f} s, restart {each.restart_s:4.1f} s, edit {each.edit_ms:3.0f} ms"
        print(f"  {size:>6} files: {times}, worker's peak {each.peak_mb:.0f} MB", flush=True)
    small, large = costs
    edit, restart = large.edit_ms / small.edit_ms, large.build_s / large.restart_s
    build = large.build_s / small.build_s * _SIZES[0] / _SIZES[1]
    print(f"  An edit costs {edit:.2f}x, the build {build:.2f}x for each file, and a restart is {restart:.1f}x sooner")
    return edit <= 2 and build <= 1.5 and restart >= 5 and large.peak_mb < 400


def _measure(box: Sandbox, size: int) -> _Costs:
    chance = random.Random(1)
    files = {_name(number): _text(number, chance) for number in range(size)}
    box.commit(
        files
        | {f"src/app/part{part}/__init__.py": "" for part in range(size // _FOLDER_SIZE)}
        | {"src/app/__init__.py": ""}
    )
    box.configure(post_tool_wait_ms=100_000)
    box.run("enable", "--clients", "claude").check_returncode()
    for begun in box.home.rglob("graph-*"):  # by `enable`
        shutil.rmtree(begun)
    numbers = iter(chance.sample(range(size // 2, size), _EDITS + 2))

    def edit(kind: int) -> float:
        name = _name(number := next(numbers))
        text = (
            files[name].replace("+ 1", "+ 2", 1),
            _import(number, chance.randrange(number // 2), "more") + files[name] + "more(1)\n",
            files[name].replace(" step0(", " renamed("),
            files[name],
        )[kind]
        began = time.perf_counter()
        told = box.edit(name.replace("unit", "fresh") if kind == 3 else name, text, session_id=name).told
        if "NOT CHECKED" in told:
            raise RuntimeError(told)
        return time.perf_counter() - began

    build_s = edit(0)
    edits = [edit(number % 4) for number in range(_EDITS)]
    peak_mb = _peak_mb(box)
    box.run("harness", "restart").check_returncode()
    return _Costs(build_s, edit(0), statistics.mean(edits) * 1000, max(peak_mb, _peak_mb(box)))


def _peak_mb(box: Sandbox) -> float:
    (worker,) = box.status()["pools"]["structural"]["workers"]
    if not psutil.LINUX:
        return float(worker["rss_mb"])
    with open(f"/proc/{worker['pid']}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024


def _name(number: int) -> str:
    return f"src/app/part{number // _FOLDER_SIZE}/unit{number}.{'ts' if number % 2 else 'py'}"


def _import(importer: int, near: int, alias: str, step: int = 0) -> str:
    other = near - near % 2 + importer % 2
    if importer % 2:
        return f"import {{ step{step} as {alias} }} from '../part{other // _FOLDER_SIZE}/unit{other}';\n"
    return f"from app.part{other // _FOLDER_SIZE}.unit{other} import step{step} as {alias}\n"


def _text(number: int, chance: random.Random) -> str:
    """Generate a source file of about 130 lines. Early files are imported far more often, so the graph has hubs."""
    imports = []
    if number > 3:
        for each in range(_IMPORTS):
            imported = int((number - 2) * chance.random() ** 3)
            imports.append(_import(number, imported, f"base{each}", chance.randrange(_FUNCTIONS)))
    template = _TYPESCRIPT if number % 2 else _PYTHON
    return "".join((*imports, *(template.format(step=each, base=each % _IMPORTS) for each in range(_FUNCTIONS))))


_PYTHON = """

def step{step}(order, limit=10):
    total = 0
    for line in order.lines[:limit]:
        if line.price > 0 and not line.is_gift:
            total += base{base}(line.price * line.quantity) + 1
        else:
            order.notes.append(f"skipped {{line.name}}")
    return {{"total": total, "currency": order.currency}}
"""
_TYPESCRIPT = """
export function step{step}(order: Order, limit = 10): Sum {{
  let total = 0;
  for (const line of order.lines.slice(0, limit)) {{
    if (line.price > 0 && !line.isGift) {{
      total += base{base}(line.price * line.quantity) + 1;
    }} else order.notes.push(`skipped ${{line.name}}`);
  }}
  return {{ total, currency: order.currency }};
}}
"""
