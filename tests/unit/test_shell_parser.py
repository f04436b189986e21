"""The parser's trees, against those of bash and shfmt. The scripts are only ever text, and are never run."""

import itertools
import json
import random
import re
import subprocess

import pytest

from interlinked_harness.core.pace import Pace, Place
from interlinked_harness.shell import nodes
from interlinked_harness.shell.interpreter import shell_effects
from interlinked_harness.shell.reader import parse
from tests.helpers import NODE_MODULES, require

SHFMT = NODE_MODULES.parent / ".conda/bin/shfmt"
# In each, `C` stands for a command, `L` for a list with its ending, and `M` for a simple command with a new name.
LISTS = ("C;", "C\n", "C &", "C &\n", "C; L", "C # it's )\nL", "C && C;", "C ||\n\nC\n", "! C;", "time -p C;")
LISTS += ("C | C;", "C |& C\n", "C |\n# why\nC &", "! C | C && C | C;", "C \\\n| C;")
COMMANDS = (
    *("{ L }", "{\nL\n} >out", "(\nL)", "( C ) 2>&1 <in", "{ (\nL) }", "{ { L } }"),
    *("if L then L fi", "if L then L elif L then L else L fi >>out", "if [[ a ]] then L fi", "if ((1)) then L fi"),
    *("if (\nL) then (\nL) fi", "while L do L done", "until [[ a < b && (c || d) ]] do L done <in"),
    *("for x; do L done", "for x do L done", "for x\nin a do 'b c'\ndo L done", "for x in; do { L } done"),
    *("for ((;;)) do L done", "for ((i = 0; i < 2; i++)); { L }", "for x in a; { L }", "select x in a; do L done"),
    *("case x in esac", "case x in a|b) L ;; (c) L ;& *) L ;;& esac", "case x\nin\n# a\n(esac) ;;\nin) L\nesac"),
    # Unlike bash, shfmt takes a pipe after a function or a coprocess into its body, so each of these is in a group.
    *("{ f() { L }; }", "{ f ( )\n(\nL); }", "{ function f { L } }", "{ function f() if L then L fi }"),
    *("{ a-b.c() for x; do L done }", "{ coproc n { L }; }"),
    *("M $(\nL)", 'M "a $(\nL) b"', "M <(\nL) >(\nL)", "x=$(\nL) M", "M ${x:-$(\nL)}", "M `M`", "[[ $(\nL) ]]"),
    *("M if then } fi done", "M {", ">out M", "M 3<>f 4>&- {fd}>f &>f >|f", "a[1]=x b+=y M", "M a#b \\; ';' \"|\""),
    *("x=(a\n# it's\nb)", "[[ a =~ ^(b|c)$ ]]", "[[ a == ']]' ]]", "((x = (1 << 2) | 3))", "M $((1 < 2)) $[1 | 2]"),
    *("{ M <<E | M\nit's | ) fi\nE\n}", "{ M <<-'E' <<\\F && M\n\t$(no\n\tE\n`\nF\n}", "M <<< 'a b'"),
)
ZSH = {
    "{ m1 } | m2": "{ m1; } | m2",
    "{ m1 | m2 } always { m3 }": "m1 | m2; m3",
    "for x (a b) m1 | m2": "for x in a b; do m1 | m2; done",
    "for x y in a b; m1": "for x in a b; do m1; done",
    "foreach x (a b)\nm1 | m2\nend\nm3": "for x in a b; do m1 | m2; done; m3",
    "repeat 3 { m1 | m2 }": "for x in a b; do m1 | m2; done",
    "if [[ a ]] { m1 } elif (( 1 )) { m2 } else { m3 }; m4": "if :; then m1; elif :; then m2; else m3; fi; m4",
    "while [[ a ]] { m1 }": "while :; do m1; done",
    "case x { a) m1 ;| b) m2 ;; }": "case x in a) m1;; b) m2;; esac",
    "m1 &!\nm2 &| m3": "m1 & m2 & m3",
    "m1 *.(js|ts)(.N) (a|b).c ${(f)x} >! out | m2": "m1 | m2",
    "m1 =(m2 | m3)": "m1 <(m2 | m3)",
    "() { m1 | m2 } a": "f() { m1 | m2; }",
}
MISTAKES = (
    "fi",
    "done",
    "}",
    ")",
    "esac",
    ";;",
    "then",
    "do",
    "a |",
    "| a",
    "&& a",
    "a | | b",
    "if",
    "if a; then",
    "{",
)
MISTAKES += ("(", "while a", "for", "for x in", "case x in", "case", "a (b", "f()", "function", "a >", "echo $(", "&")


def generated(chance, names, kind, depth):
    shape = chance.choice(LISTS) if kind == "L" else "M" if depth <= 0 or kind == "M" else chance.choice(COMMANDS)
    if shape == "M":
        return f"m{next(names)}"
    deeper = depth - (kind == "C")
    return re.sub(r"(?<![A-Z])[CLM](?![A-Z])", lambda hole: generated(chance, names, hole[0], deeper), shape)


def group(label, parts):
    """A construct in the outline of a script. One with no named command in it is left out."""
    return [(label, parts)] if parts else []


def outline(node):
    """Our tree's named commands, inside the constructs that decide where their output goes and whether they run."""
    if isinstance(node, list | tuple):
        return [item for each in node for item in outline(each)]
    if not hasattr(node, "__struct_fields__"):
        return []
    inner = outline([getattr(node, name) for name in node.__struct_fields__])
    if isinstance(node, nodes.Simple):
        name = nodes.bare_text(node.words[0]) if node.words else ""
        return [*inner, name] if re.fullmatch(r"m\d+", name) else inner
    if isinstance(node, nodes.Pipeline):
        return group("|", [each for stage in node.stages for each in group("stage", outline(stage))])
    if isinstance(node, nodes.Subshell):
        return group("&" if node.background else "Subshell", inner)
    is_plain = isinstance(node, nodes.Substitution | nodes.If | nodes.While | nodes.For | nodes.Case | nodes.Function)
    return group(type(node).__name__, inner) if is_plain else inner


def outline_by_shfmt(node):
    if isinstance(node, list):
        return [item for each in node for item in outline_by_shfmt(each)]
    if not isinstance(node, dict):
        return []
    kind, inner = node.get("Type"), outline_by_shfmt(list(node.values()))
    if kind == "CallExpr":
        name = node["Args"][0]["Parts"][0].get("Value", "") if node.get("Args") else ""
        return [*inner, name] if re.fullmatch(r"m\d+", name) else inner
    if kind == "BinaryCmd" and node["Op"] in (13, 14):  # `|` and `|&`
        stages = [outline_by_shfmt(node[side]) for side in "XY"]
        return group("|", [each for stage in stages for each in group("stage", stage)])
    if node.get("Background") or kind == "CoprocClause":
        return group("&", inner)
    return group(KINDS[kind], inner) if kind in KINDS else inner


KINDS = {"Subshell": "Subshell", "IfClause": "If", "WhileClause": "While", "ForClause": "For", "CaseClause": "Case"}
KINDS |= {"FuncDecl": "Function", "CmdSubst": "Substitution", "ProcSubst": "Substitution"}


def ours(text):
    return outline(parse(text, Pace(Place.KILLABLE)))


@pytest.mark.parametrize("seed", range(4))
def test_a_script_that_bash_accepts_has_the_structure_that_shfmt_finds(seed):
    require(SHFMT.exists(), "the shfmt that `make test` installs")
    chance, compared = random.Random(seed), 0
    for _ in range(150):
        text = generated(chance, itertools.count(), "L", chance.randint(1, 3)).encode()
        by_bash = subprocess.run(["bash", "-n"], input=text, capture_output=True, check=False)
        by_shfmt = subprocess.run([SHFMT, "--to-json"], input=text, capture_output=True, check=False)
        if by_bash.returncode == 0:
            assert ours(f"{text.decode()}\nm8888 | m9999")[-1] == ours("m8888 | m9999")[0], text.decode()
        if by_bash.returncode == by_shfmt.returncode == 0:
            compared += 1
            assert ours(text.decode()) == outline_by_shfmt(json.loads(by_shfmt.stdout)), text.decode()
    assert compared > 100


@pytest.mark.parametrize(("zsh", "bash"), ZSH.items())
def test_a_form_of_zsh_reads_like_its_equal_in_bash(zsh, bash):
    assert ours(zsh) == ours(bash)


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_leaves_the_other_lines_whole(mistake):
    text = f"echo 'before now' | sh\n{mistake}\n:\necho 'after that' | sh"
    programs = {each.program for each in shell_effects(text, "/", Pace(Place.KILLABLE), {}).commands}
    assert {"before", "after"} <= programs


def test_a_mangled_script_is_read_to_its_end_in_steps_that_grow_with_its_length():
    chance = random.Random(1)
    for _ in range(2000):
        text = generated(chance, itertools.count(), "L", 2)
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(text) + 1)
            text = text[:at] + chance.choice((*MISTAKES, *"'\"`\\\n[]<")) + text[at + chance.randrange(4) :]
        assert isinstance(parse(text, Pace(Place.THREAD, most_steps=100 + 20 * len(text))), nodes.Node)
