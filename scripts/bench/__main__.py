"""Run the benchmarks named on the command line, or all of them. Each one's docstring is printed as its heading."""

import os
import platform
import sys
import tempfile
from pathlib import Path

from scripts.bench import (
    agreement,
    bounded,
    feedback,
    guard,
    hook,
    inline,
    noise,
    operation,
    privacy,
    release,
    scale,
    search,
    team,
)
from scripts.sandbox import Sandbox

_PARTS = {
    "hook": hook.whole_process,
    "release": release.against_the_release,
    "verdict": guard.verdict_cost,
    "growth": guard.growth,
    "isolation": guard.isolation,
    "corpus": guard.accuracy,
    "rxjs5": feedback.rxjs5,
    "rxjs7": feedback.rxjs7,
    "effect5": feedback.effect5,
    "effect7": feedback.effect7,
    "inline": inline.growth,
    "noise": noise.replay,
    "npm": agreement.with_typescript,
    "pypi": agreement.with_ruff,
    "scale": scale.scale,
    "saturation": operation.saturation,
    "rest": operation.rest,
    "bounded": bounded.bounded,
    "reservations": team.lookup,
    "link": team.link,
    "team-load": team.load,
    "search": search.on_linux,
    "privacy-speed": privacy.speed,
    "privacy": privacy.accuracy,
}


def main(names: list[str]) -> int:
    if strangers := set(names) - _PARTS.keys():
        sys.exit(f"{min(strangers)} is not one of: {', '.join(_PARTS)}")
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores.")
    missed = 0
    for name in names or _PARTS:
        print(f"\n{_PARTS[name].__doc__}")
        with tempfile.TemporaryDirectory(prefix="interlinked-") as folder, Sandbox(Path(folder)).stopping() as box:
            is_met = _PARTS[name](box)
        print("Met." if is_met else "MISSED.", flush=True)
        missed += not is_met
    return min(missed, 1)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
