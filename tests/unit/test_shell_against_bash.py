"""Seeded scripts whose only program is a marker that logs its arguments. The model must see all that bash runs."""

import random
import subprocess

import pytest

from interlinked_harness.core.pace import Pace, Place
from interlinked_harness.shell.interpreter import shell_effects

WORDS = (
    "plain",
    "'a b'",
    '"c $V"',
    "$V",
    "$W/$V/x",
    "${V}s",
    "${U:-d}",
    "${W%/*}",
    "a\\ b",
    "x{1,2}",
    "{3..5}",
    "$'t\\x41'",
    "a#b",
    '""',
    "sp\\\nlit",
    "done",
    '"$(echo e f)"',
    "$(echo g h)",
    '"${A[@]}"',
    "~/k",
    "--o=\"p\"'q'",
    ">/dev/null",
    "2>&1",
)
SHAPES = (
    "A; B",
    "A\nB",
    "{ A\n} && { B\n}",
    "{ A\n} | { B\n}",
    "false || { A\n} && true | { B\n}",
    "! { A\n} || { B\n}",
    "( A\n) >/dev/null; B",
    "{ A\n} 2>/dev/null & wait",
    "if A\nthen B\nfi",
    "if false; then :; elif A\nthen B\nelse :; fi",
    "for i in 1 2; do A\ndone",
    "for ((n = 0; n < 1; n++)); do A\ndone",
    "until A\ntrue; do :; done",
    "while read -r line; do A\ndone <<< one",
    "case x in\n(y|z) : ;;\n*) A\n;; esac",
    "fN() { A\n}; fN",
    "function fN {\nA\n}\nfN",
    ": $( A\n)",
    ': "pre $( A\n) post"',
    ': "${U:-$( A\n)}"',
    "cat <( A\n) >/dev/null",
    "[[ -z $( A\n) ]]; B",
    "{ time { A\n}; }",
    "cat <<EN >/dev/null; M\n  it's $(M) `M`\nEN\nA",
    "cat <<'EN' <<-FN >/dev/null\n$(never) \"\nEN\n\t$(M)\n\tFN\nA",
    ": `M`; A",
    "# it's (a comment\nA",
    "bash -c 'mark N \"$1\"' sh arg; A",
    "eval 'mark N $V'; A",
    "echo p q | xargs mark N; A",
    "env X=1 nice -n 1 timeout 9 M",
    "\\M",
    "M && M | M & wait; M || true",
    "shopt -s expand_aliases; alias aN='mark N'\naN $V; A",
    "echo 'mark N \"$1\"' > sN; cp sN tN; echo 'M' >> tN; chmod +x tN; ./tN $V; A",
    "printf '#!/bin/sh -e\\nM\\n' > sN; chmod +x sN; mv sN tN; ./tN; A",
    "echo eg== | base64 -d | xargs mark N; A",
    "echo 'ver kram' | rev | sh; A",
    "flock lN setsid -w stdbuf -oL M",
)


def generate(rng, numbers, depth):
    def marker():
        return " ".join(("mark", str(next(numbers)), *rng.choices(WORDS, k=rng.randrange(4))))

    if depth == 0:
        return marker()
    number = str(next(numbers))
    shape = rng.choice(SHAPES)
    fill = {
        "A": lambda: generate(rng, numbers, depth - 1),
        "B": lambda: generate(rng, numbers, rng.randrange(depth)),
        "M": lambda: f"mark {next(numbers)} m",
        "N": lambda: number,
    }
    return "".join(fill[character]() if character in fill else character for character in shape)


@pytest.mark.parametrize("seed", range(8))
def test_the_model_sees_every_marker_with_its_arguments(seed, tmp_path):
    marker, log = tmp_path / "mark", tmp_path / "log"
    marker.write_text(f"#!/bin/sh\nprintf '%s\\n' \"$(printf '%s|' \"$@\")\" >> '{log}'\n")
    marker.chmod(0o755)
    environment = {"PATH": f"{tmp_path}:/usr/bin:/bin", "HOME": str(tmp_path)}
    rng = random.Random(seed)
    for _ in range(40):
        script = "V='v w'; W=d/e; A=(r 's t'); unset U\n" + generate(rng, iter(range(10**6)), 3)
        log.write_text("")
        subprocess.run(
            ["bash", "-c", script], cwd=tmp_path, env=environment, input=b"", capture_output=True, check=False
        )
        commands = shell_effects(script, str(tmp_path), Pace(Place.KILLABLE), environment).commands
        seen = {"".join(f"{arg}|" for arg in each.args) for each in commands if each.program == "mark"}
        ran = set(log.read_text().splitlines())
        assert ran, script
        assert ran <= seen, script
        assert "never" not in {each.program for each in commands}, script


def test_no_text_makes_the_model_raise():
    pieces = [
        *WORDS,
        *SHAPES,
        *"'\"`$(){}[]<>|&;\\\n# =~*!",
        "<<",
        "$((",
        "${",
        "esac",
        "fi",
        "rm -rf ",
        "find ",
        "cd ",
    ]
    rng = random.Random(1)
    modelled = 0
    for _ in range(3000):
        text = "".join(rng.choices(pieces, k=rng.randrange(1, 10)))
        modelled += bool(shell_effects(text[rng.randrange(3) :], "/", Pace(Place.KILLABLE), {}).commands)
    assert modelled > 2000
