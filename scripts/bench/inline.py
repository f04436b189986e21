"""Measure how the inline checks scale on files that are built to be slow."""

import time
from collections.abc import Callable

from interlinked_harness.checks.inline.catalog import PATTERNS
from interlinked_harness.checks.inline.pattern import SourceFile, findings_in
from scripts.sandbox import Sandbox

_SMALL, _LARGE = 500, 4000
_SHAPES: dict[str, Callable[[int], str]] = {
    "sum": lambda size: "box.innerHTML = a" + " + a" * size,
    "chain": lambda size: "a" + "?.b().catch(() => {})" * size,
    "parentheses": lambda size: "(" * size + "a?.b" + ")" * size,
    "ternaries": lambda size: "a ? b : " * size + "c",
    "attempts": lambda size: "function f() {" + "try { return a() } catch (e) { console.log(e) }\n" * size + "}",
    "shadows": lambda size: "async function f(a) { const b = await get(a); f(b); res.redirect(b) }\n" * size,
    "constants": lambda size: "const a = b + b, b = a + a;" + "box.innerHTML = a;" * (size // 10),
}


def growth(box: Sandbox) -> bool:
    """Every inline check on awkward TypeScript of two sizes. Target: the time per byte grows at most threefold."""
    clues = " ".join(clue for pattern in PATTERNS.values() for clue in pattern.clues if clue.isprintable())

    def seconds(text: str) -> float:
        began = time.process_time()
        for name in ("src/a.tsx", "tests/a.tsx"):
            file = SourceFile(str(box.project / name), name, f"// {clues}\n{text}")
            list(findings_in(file, PATTERNS.values()))
        return time.process_time() - began

    ratios = []
    for name, shape in _SHAPES.items():
        small, large = (min(seconds(shape(size)) for _ in range(2)) for size in (_SMALL, _LARGE))
        ratios.append(large / small * _SMALL / _LARGE)
        print(f"  {name:<14}{small * 1000:7.0f} ms{large * 1000:7.0f} ms{ratios[-1]:7.2f}x per byte")
    return max(ratios) <= 3
