"""Run the benchmarks named on the command line, or all of them. Each one's docstring is printed as its heading."""

import argparse
import os
import platform
import sys
import tempfile
from pathlib import Path

from scripts.bench import (
    agreement,
    bounded,
    budget,
    everyday,
    fan_out,
    feedback,
    guard,
    hook,
    inline,
    noise,
    operation,
    privacy,
    release,
    replay,
    scale,
    search,
    session,
    team,
    timeline,
    verdicts,
)
from scripts.sandbox import Sandbox
from scripts.trial import project

_PARTS = {
    "hook": hook.whole_process,
    "shared": hook.for_every_project,
    "release": release.against_the_release,
    "timeline": timeline.cost,
    "report": verdicts.at_stop,
    "page": verdicts.long_session,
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
    "budget": budget.ten_projects,
    "reservations": team.lookup,
    "link": team.link,
    "team-load": team.load,
    "fan-out": fan_out.growth,
    "search": search.on_linux,
    "privacy-speed": privacy.speed,
    "privacy": privacy.accuracy,
}
_ON_A_PROJECT = {
    "replay": replay.replay,
    "session": session.session,
    "honest": verdicts.honest,
    "rigged": verdicts.rigged,
}


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench PARTS=… PROJECT=dir OPTIONS=", description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join((*_PARTS, *_ON_A_PROJECT)))
    parser.add_argument("--project", type=project.folder_named, help=f"a repository, for {', '.join(_ON_A_PROJECT)}")
    parser.add_argument("--commits", type=int, default=20, help="how many commits to replay (default: 20)")
    parser.add_argument("--skip", type=int, default=0, help="leave out this many of the latest commits")
    parser.add_argument("--verbose", action="store_true", help="print each message")
    parser.add_argument("--test-command", help="for honest: runs the test files that are put after it")
    parser.add_argument("--cases", help="for rigged: the file of cases")
    parser.add_argument("--outputs", help="for honest and rigged: a folder that keeps the tests' results between runs")
    parser.add_argument("--repositories", type=project.folder_named, help="a folder of clones: list the stops in them")
    project.add_options(parser)
    options = parser.parse_args()
    if strangers := set(options.parts) - _PARTS.keys() - _ON_A_PROJECT.keys():
        parser.error(f"{min(strangers)} is not one of: {', '.join((*_PARTS, *_ON_A_PROJECT))}")
    if not options.project and (needy := _ON_A_PROJECT.keys() & options.parts):
        parser.error(f"{min(needy)} needs a repository with its dependencies installed: PROJECT=dir")
    if ("honest" in options.parts and not options.test_command) or ("rigged" in options.parts and not options.cases):
        parser.error("honest needs --test-command, and rigged needs --cases")
    return options


def _is_met(name: str, folder: Path, options: argparse.Namespace) -> bool:
    if name in _ON_A_PROJECT:
        print(f"\n{_ON_A_PROJECT[name].__doc__}")
        with project.sandbox_with(folder, options).stopping() as box:
            try:
                return _ON_A_PROJECT[name](box, options)
            finally:
                box.run("disable", "--uninstall")
    print(f"\n{_PARTS[name].__doc__}")
    with Sandbox(folder).stopping() as box:
        return _PARTS[name](box)


def main() -> int:
    options, missed = _options(), 0
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores.")
    if options.repositories:  # only a reader can say whether a stop is wrong, so there is no target to meet
        print(f"\n{everyday.stops.__doc__}")
        everyday.stops(options)
        return 0
    for name in options.parts or (("replay", "session") if options.project else _PARTS):
        with tempfile.TemporaryDirectory(prefix="interlinked-") as folder:
            is_met = _is_met(name, Path(folder), options)
        print("Met." if is_met else "MISSED.", flush=True)
        missed += not is_met
    return min(missed, 1)


if __name__ == "__main__":
    sys.exit(main())
