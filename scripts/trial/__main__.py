"""Makes seeded edits to a copy of a project through the real hooks, and compares Stop with the project's own tools."""

import argparse
import contextlib
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from scripts.sandbox import Sandbox
from scripts.trial import judging, project
from scripts.trial.agent import LastWord, ScriptedAgent
from scripts.trial.cold import ColdRuns, Problem, ToolFailed, guess_tools
from scripts.trial.edits import Edit, Editor, NothingToEdit, Writes

_MERGES_PER_TURN = 0.15
_MOST_NOT_CHECKED = 0.02
_BRANCH = "trial-side"


class Trial:
    def __init__(self, box: Sandbox, options: argparse.Namespace) -> None:
        self.counts = Counter[str]()
        self._box, self._options = box, options
        self._base = box.git("rev-parse", "HEAD").strip()
        names = box.git("ls-files", "-z").split("\0")
        self._sources = [name for name in names if name.startswith(tuple(options.within or [""]))]
        tools = options.tool or list(guess_tools(box.project, names))
        if not tools:
            raise SystemExit("No tool of this project is known. Name its commands with --tool.")
        kept_in = options.keep_runs or box.home / "runs"
        kept_in.mkdir(exist_ok=True)
        self._cold = ColdRuns(box.project, tools, box.env, kept_in)

    def turn(self, number: int) -> None:
        """One session: a merge or a few edits, and then Stop. The project is put back afterwards."""
        chance = random.Random(f"{self._options.seed} {number}")
        editor = Editor(self._box.project, self._sources, chance)
        try:
            if chance.random() < _MERGES_PER_TURN:
                self._merge(number, editor.merge(), chance)
            else:
                edits = [editor.edit(set())]
                with contextlib.suppress(NothingToEdit):
                    for _ in range(chance.randrange(self._options.per_turn)):
                        edits.append(editor.edit({name for each in edits for name in each.writes}))
                self._edit(number, edits, chance)
        except NothingToEdit:
            raise SystemExit("The project has too little Python, TypeScript, Vue or Go to edit.") from None
        except ToolFailed as error:
            self.counts["turns left out"] += 1
            print(f"{number:>3} left out: {error}")
        finally:
            self._restore(self._base)

    def _edit(self, number: int, edits: list[Edit], chance: random.Random) -> None:
        files = [name for each in edits for name in each.writes]
        before = self._problems(files)
        agent = ScriptedAgent(self._box, chance)
        ways = [agent.make(each.writes) for each in edits]
        word = agent.stop()
        # A file that is moved keeps its older problems.
        for path, origin in (each.writes for each in edits if each.kind == "move"):
            before += Counter({(check, path, said): n for (check, file, said), n in before.items() if file == origin})
        self._judge(number, list(zip(edits, ways, strict=True)), word, self._problems(files) - before)

    def _merge(self, number: int, edit: Edit, chance: random.Random) -> None:
        files = [*edit.writes, *edit.other_side]
        self._commit(edit.other_side)
        before = self._problems(files)
        self._box.git("branch", "--force", _BRANCH)
        self._restore(self._base)
        self._commit(edit.writes)
        before |= self._problems(files)
        agent = ScriptedAgent(self._box, chance)
        way = chance.choice(("merge --no-edit", "merge --no-edit", "rebase", "merge --no-commit"))
        was_made = agent.run(f"git -c user.name=Sample -c user.email=sample@example.com {way} {_BRANCH}")
        word = agent.stop()
        self._judge(number, [(edit, f"git {way}" if was_made else "refused")], word, self._problems(files) - before)
        self._box.git("branch", "--delete", "--force", _BRANCH)

    def _judge(self, number: int, made: list[tuple[Edit, str]], word: LastWord, new: Counter[Problem]) -> None:
        checks = {tool.check for tool in self._cold.tools}
        removed = [edit.removed for edit, _ in made if edit.removed]
        edited = {name for edit, _ in made for name in (*edit.writes, *edit.other_side)}
        missed, false, beyond = list(judging.missed(word, new, edited)), [], 0
        for each in judging.unconfirmed(word, new, checks):
            if each.check not in checks and judging.is_leftover_use(each, removed, self._box.project):
                beyond += 1
            else:
                false.append(str(each))
        edits = sum(way != "refused" for _, way in made)
        self.counts += Counter(
            {
                "edits": edits,
                "refused": len(made) - edits,
                "turns": 1,
                "turns that broke something": bool(new),
                "false clean": len(missed),
                "false error": len(false),
                "true errors where no tool looks": beyond,
                "edits NOT CHECKED": edits if word.not_checked else 0,
            }
        )
        what = "; ".join(f"{edit.kind} of {next(iter(edit.writes))} ({way})" for edit, way in made)
        print(f"{number:>3} {what}: {new.total()} new, {len(word.findings)} told", flush=True)
        told = sorted(map(str, word.findings)) if missed else []
        for label, lines in (
            ("FALSE CLEAN ", missed),
            ("told ", told),
            ("FALSE ERROR ", false),
            ("", word.not_checked),
        ):
            print("".join(f"      {label}{line[:300]}\n" for line in lines[:8]), end="", flush=True)

    def _problems(self, files: list[str]) -> Counter[Problem]:
        index = {**self._box.env, "GIT_INDEX_FILE": str(self._box.home / "index")}
        naming = ["sh", "-c", "git read-tree HEAD && git add --all && git write-tree"]
        state = subprocess.run(naming, cwd=self._box.project, env=index, capture_output=True, text=True, check=True)
        return self._cold.problems(state.stdout.strip(), files)

    def _commit(self, writes: Writes) -> None:
        self._box.write({name: text or "" for name, text in writes.items()})
        self._box.git("add", "--", *writes)
        self._box.git("commit", "--no-verify", "--message", "Change one side")

    def _restore(self, commit: str) -> None:
        self._box.git("reset", "--hard", commit)
        self._box.git("clean", "-d", "--force")


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make trial PROJECT=dir OPTIONS=", description=__doc__)
    parser.add_argument("project", type=project.folder_named)
    parser.add_argument("--edits", type=int, default=50, help="how many edits to make (default: 50)")
    parser.add_argument("--per-turn", type=int, default=3, help="the most edits before each Stop (default: 3)")
    parser.add_argument("--only", type=int, metavar="TURN", help="replay this one turn")
    parser.add_argument("--keep-runs", type=Path, metavar="FOLDER", help="keep the tools' output, for another trial")
    project.add_options(parser)
    return parser.parse_args()


def main() -> int:
    options, began = _options(), time.monotonic()
    with tempfile.TemporaryDirectory() as folder, project.sandbox_with(Path(folder), options).stopping() as box:
        trial = Trial(box, options)
        box.run("enable", "--clients", "claude").check_returncode()
        turns = [options.only] if options.only else range(1, options.edits + 1)
        for number in turns:
            if trial.counts["edits"] < options.edits:
                trial.turn(number)
        box.run("disable", "--uninstall").check_returncode()
    counts = trial.counts
    names = dict.fromkeys(("edits", "false clean", "false error", "edits NOT CHECKED", *counts))
    print(", ".join(f"{name}: {counts[name]}" for name in names), f"({time.monotonic() - began:.0f} s)")
    is_wrong = counts["false clean"] or counts["false error"] or not counts["edits"]
    return int(bool(is_wrong) or counts["edits NOT CHECKED"] > _MOST_NOT_CHECKED * counts["edits"])


sys.exit(main())
