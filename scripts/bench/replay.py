"""Replay a project's own commits as sessions, and count everything that the agent and the person are told."""

import re
import shlex
import subprocess
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from functools import partial

from scripts.bench.watching import wait_until_idle
from scripts.sandbox import HookResult, Sandbox

_MOST_FILES = 12  # a larger commit is seldom one task
_MESSAGE = re.compile(r"(?ms)^\[interlinked.*?(?=\n\[interlinked|\Z)")
_MOST_ADVISED = 1 / 20


def replay(box: Sandbox, options: Namespace) -> bool:
    """PROJECT's latest commits as sessions. Target: 1 edit in 20 draws a guess or advice, and none holds up Stop."""
    head, commits = box.git("rev-parse", "HEAD").strip(), list(_commits(box, options))
    box.run("enable", "--clients", "claude").check_returncode()
    tally = _Tally(is_verbose=options.verbose)
    try:
        for commit, files in commits:
            box.git("reset", "--hard", f"{commit}^")
            _session(box, commit, files, tally)
            box.git("add", "--all", "--", *files)
    finally:
        box.git("reset", "--hard", head)
    share = tally.advised / max(1, tally.edits)
    print(f"  {len(commits)} commits, {tally.edits} edits, {tally.calls} calls")
    print(f"  messages: {dict(tally.kinds.most_common())}")
    print(f"  {tally.advised} edits ({share:.1%}) drew a guess or advice: {dict(tally.advisers.most_common())}")
    print(f"  {tally.sent_back} Stops were sent back, {tally.sent_back_by_a_guess} of them with no proven finding")
    return bool(tally.edits) and share <= _MOST_ADVISED and not tally.sent_back_by_a_guess


class _Tally:
    def __init__(self, *, is_verbose: bool) -> None:
        self.edits = self.calls = self.advised = self.sent_back = self.sent_back_by_a_guess = 0
        self.kinds, self.advisers = Counter[str](), Counter[str]()
        self._is_verbose = is_verbose

    def hear(self, occasion: str, answers: list[HookResult]) -> int:
        """Count the messages in these answers, and return how many of them are guesses or advice."""
        advice = 0
        for answer in answers:
            for message in _MESSAGE.findall(f"{answer.told}\n{answer.notice}".strip()):
                self.kinds[kind := _kind_of(message)] += 1
                if kind in ("guess", "guard"):
                    self.advisers[message.partition("]")[0].removeprefix("[interlinked:")] += 1
                    advice += 1
                if self._is_verbose:
                    print(f"{occasion}: {message}", flush=True)
        return advice


def _kind_of(message: str) -> str:
    heading = message.partition("\n")[0]
    for sign, kind in (
        ("NOT CHECKED", "not checked"),
        ("[heuristic]", "guess"),
        ("[proven]", "proven"),
        ("still open", "reminder"),
    ):
        if sign in heading:
            return kind
    return "guard" if message.startswith("[interlinked:") else "notice"


def _session(box: Sandbox, commit: str, files: dict[str, str | None], tally: _Tally) -> None:
    """Read each file and write it as the commit has it, in git's order, and then stop."""
    session = {"session_id": commit}
    starting = [
        box.event("SessionStart", "claude", **session),
        box.event("UserPromptSubmit", "claude", prompt="Go on.", **session),
    ]
    advice = tally.hear(commit[:8], starting)
    wait_until_idle(box)
    for name, text in files.items():
        if _is_a_tools(name):
            write = partial(_write, box, name, text)
            advice += tally.hear(
                f"{commit[:8]} {name}", box.call("Bash", {"command": "./lock-packages"}, write, **session)
            )
            continue
        answers = []
        if (box.project / name).exists():
            answers += box.call("Read", {"file_path": str(box.project / name)}, **session)
            tally.calls += 1
        if text is None:
            answers += box.call(
                "Bash", {"command": shlex.join(("git", "rm", "--", name))}, (box.project / name).unlink, **session
            )
        else:
            answers += box.both_hooks(name, text, **session)
        if answers[-1].decision:  # the person lets it through
            _write(box, name, text)
        tally.calls, tally.edits = tally.calls + 1, tally.edits + 1
        tally.advised += bool(tally.hear(f"{commit[:8]} {name}", answers))
    stop = box.event("Stop", "claude", **session)
    tally.advised += advice + tally.hear(f"{commit[:8]} Stop", [stop])  # each counts as one more edit that drew it
    if stop.decision:
        tally.sent_back += 1
        tally.sent_back_by_a_guess += "[proven]" not in stop.told
        box.event("Stop", "claude", stop_hook_active=True, **session)
    box.event("SessionEnd", "claude", **session)


def _write(box: Sandbox, name: str, text: str | None) -> None:
    if text is None:
        (box.project / name).unlink()
    else:
        box.write({name: text})


def _commits(box: Sandbox, options: Namespace) -> Iterator[tuple[str, dict[str, str | None]]]:
    """The latest commits of the main line that change a few text files, source among them, oldest first."""
    chosen = []
    for commit in box.git("rev-list", "--first-parent", "--min-parents=1", "HEAD").split():
        rows = box.git("diff", "--numstat", "--no-renames", "-z", f"{commit}^", commit).split("\0")[:-1]
        names = [row.split("\t", 2)[2] for row in rows if not row.startswith("-")]
        if len(names) <= _MOST_FILES and any(
            name.endswith((".py", ".ts", ".tsx", ".vue", ".go", ".rs")) for name in names
        ):
            chosen.append((commit, names))
        if len(chosen) == options.skip + options.commits:
            break
    for commit, names in reversed(chosen[options.skip :]):
        yield commit, {name: text_at(box, commit, name) for name in names}


def _is_a_tools(name: str) -> bool:
    """Whether a package manager writes the file, and so no agent would edit it."""
    return name.endswith((".lock", "-lock.json", "-lock.yaml", "go.sum")) or name.startswith((".yarn/", ".pnp."))


def text_at(box: Sandbox, commit: str, name: str) -> str | None:
    shown = subprocess.run(
        ["git", "show", f"{commit}:{name}"], cwd=box.project, env=box.env, capture_output=True, check=False
    )
    return None if shown.returncode else shown.stdout.decode(errors="replace")
