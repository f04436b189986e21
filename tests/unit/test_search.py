"""Searches, with and without the index, by the real programs."""

import os
import random
import re
import shlex
import shutil
import subprocess
from collections import Counter

import pytest

from interlinked_harness.core.changes.feed import Feed
from interlinked_harness.core.project.locations import Project
from interlinked_harness.search import building, file_types, segments
from interlinked_harness.search.index import Index, NoIndex, Options, index_file
from interlinked_harness.search.patterns import Syntax, query_for
from interlinked_harness.search.programs import Program
from interlinked_harness.search.query import EVERY_FILE
from interlinked_harness.search.rewriting import Shell, rewritten
from interlinked_harness.search.trigrams import PassThrough, folded
from interlinked_harness.search.view import Stale, View
from tests.helpers import CONDA_BIN, NODE_MODULES, require
from tests.sandbox import Sandbox

WORDS = (
    "alpha Bravo CHARLIE delta_9 straße STRAẞE \u212aelvin kelvin ΟΔΟΣ οδος 検索語 a.b.c x|y+z (foo) colour color aaab"
)
ODD = r". * + ? \+ \? {2} \{1,2\} {0,1} .* \w [a-e] [lL] [^x] \b +? \. ^ $ [[:alpha:]]"
FOLDERS = ("", "src/", "src/deep/", "lib/", "lib/build/", ".hid/", "build/", "it's [a] $x/", "node_modules/p/", "sub/")
ENDINGS = (".py", ".c", ".txt", ".md", ".log", " é.py", ".js")
IGNORES = (
    "*.log",
    "build/",
    "/lib/build",
    "!f1*",
    "deep",
    "*.[ch]",
    "src/*.md",
    "**/deep/*.py",
    "f2?.*",
    "!.hid",
    "/f3*",
)
ENCODINGS = ("utf-8",) * 12 + ("utf-8-sig", "utf-16")
FLAGS = {
    "rg": "-i|-S|-w|-F|-n|-l|-c|-o|-C1|-I|--hidden -g '!.git'|--no-ignore|-g '*.py'|-g '!src/**'|-g '*.{c,log}'|-t py|"
    "-T c|--sort path|-m1|-U|-P|-v|-g '!deep'|--heading|-q|--files-without-match",
    "grep -r": "-i|-w|-F|-E|-E|-P|-n|-l|-o|-A1|-h|-I|--include=*.py|--include=*.{c,md}|--exclude='*.log'|-c|-v|-x|"
    "--exclude-dir=src|--exclude-dir={build,.git}",
    "git grep": "-i|-w|-F|-E|-P|-n|-l|-c|-h|-I|--full-name|--cached",
}
PATHS = ("", "", "", ".", "./", "src", "src/", "./lib", "src lib", "..", "build", "ROOT", "f0.txt src", "'*.py'")
UGREP = "-G --ignore-files --hidden -I --encoding=UTF-8 --exclude-dir=.git"


def pattern(chance, words):
    def part():
        word = chance.choice(words)
        word, at = chance.choice((word, word, word.upper(), word[1:])), chance.randrange(len(word))
        odd = chance.choice([""] * 12 + ODD.split())
        replaced = chance.randrange(2)
        if not odd:
            return word
        return word[:at] + odd + word[at + replaced :]

    shapes = ("%", "%", "%", "%|%", r"%\|%", "(%|%)", r"\(%\)\?%", "(%)* %", "%.*%", "(?i)%", "(?:%|)%", "^%", "% %")
    return re.sub("%", lambda _: part(), chance.choice(shapes))


class Tree:
    def __init__(self, box, chance):
        self.box, self.chance, self.project, self.words = box, chance, Project(box.project), WORDS.split()
        box.env["PATH"] = f"{CONDA_BIN}:{box.env['PATH']}"
        box.write({f"{folder}plain{number}.txt": "filler\n" for folder in FOLDERS for number in range(12)})
        box.commit({"f0.txt": "alpha\n"})
        for _ in range(50):
            self.write()
        box.git("add", "--all")
        box.git("init", "--quiet", "sub")
        for name in (".gitignore", "src/.gitignore", "lib/.ignore", ".git/info/exclude", "../.config/git/ignore"):
            box.write({name: "".join(f"{each}\r\n" for each in chance.sample(IGNORES, 2))})
        (box.project / "link.txt").symlink_to("f0.txt")
        (box.project / "linked").symlink_to("src")
        self.feed = Feed(str(box.project))
        self.refresh(Options(max_file_size=20_000))

    def refresh(self, options=None):
        cursor = self.feed.since(None)[1]
        building.refresh(self.project, options)
        self.view = View(Index(self.project), self.feed, cursor)

    def write(self, folder=None):
        chance = self.chance
        name = f"{folder or chance.choice(FOLDERS)}{chance.choice(('f', 'f', 'f', '.f'))}{chance.randrange(40)}"
        file = self.box.project / (name + chance.choice(ENDINGS))
        text = "".join(" ".join(chance.choices(self.words, k=2)) + chance.choice(("\n", "\r\n")) for _ in range(2))
        text = chance.choice((*["%"] * 40, "\0%", "%" + "-\n" * 5_000 + "\0", "-\n" * 11_000 + "%")).replace("%", text)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode(chance.choice(ENCODINGS) if "\0" not in text else "utf-8"))

    def change(self):
        files = sorted(each for each in self.box.project.glob("[sl][ri]*/**/f*") if each.is_file())
        file, number = self.chance.choice(files), self.chance.randrange(1000)
        self.chance.choice(
            (
                self.write,
                lambda: self.write(f"src/new{number}/{self.chance.choice(('a', 'build', '__pycache__'))}/"),
                file.unlink,
                lambda: file.rename(file.with_name(f"moved{number}.py")),
                lambda: file.write_text(self.chance.choice(self.words)),
                lambda: self.box.write(
                    {self.chance.choice((".ignore", "lib/.gitignore")): self.chance.choice(IGNORES)}
                ),
                self.refresh,
            )
        )()

    def rewritten(self, line, cwd=None, grep=Program.GREP, **variables):
        try:
            self.view.catch_up()
        except Stale:
            self.refresh()
            self.view.catch_up()
        shell = Shell(self.box.env | variables, {"rg": Program.RG, "grep": grep, "git": Program.GIT})
        return rewritten(line, str(cwd or self.box.project), shell, self.view, 0)

    def run(self, line, cwd):
        run = subprocess.run(
            ["bash", "-c", line], cwd=cwd, env=self.box.env, stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
        lines = run.stdout.splitlines()
        return (
            run.returncode,
            lines if "--sort" in line or line.startswith(("grep -", "git ")) else sorted(lines),
            sorted(run.stderr.splitlines()),
        )


@pytest.fixture
def plant(tmp_path):
    require((CONDA_BIN / "rg").exists(), "ripgrep, which `make test` installs")
    trees = []
    yield lambda seed: trees.append(Tree(Sandbox(tmp_path), random.Random(seed))) or trees[0]
    for each in trees:
        each.feed.close()


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEARCH_SEEDS", "2"))))
@pytest.mark.parametrize("program", [*FLAGS, "Claude Code's rg", "Claude Code's grep -r"])
def test_a_narrowed_search_prints_the_same_lines_and_exits_alike(plant, program, seed):
    tree, setup, (_, is_claudes, program) = plant(seed), "", program.rpartition("Code's ")
    if is_claudes:
        binary = next(NODE_MODULES.glob("@anthropic-ai/claude-code-*/claude"), None)
        require(binary, "the agents that `make test` installs")
        setup = f'grep() (exec -a ugrep {binary} {UGREP} "$@"); rg() (exec -a rg {binary} "$@"); '
    chance, outcomes = tree.chance, Counter()
    for turn in range(150):
        if turn % 5 == 0:
            tree.change()
        patterns = [shlex.quote(pattern(chance, tree.words)) for _ in range(chance.choice((1, 1, 1, 2)))]
        line = " ".join((program, *chance.sample(FLAGS[program].split("|"), chance.randrange(4))))
        line += "".join(f" -e {each}" for each in patterns) if patterns[1:] else f" {patterns[0]}"
        if program == "git grep":
            line += " --"
        line += f" {chance.choice(PATHS).replace('ROOT', str(tree.box.project))}"
        cwd = tree.box.project / chance.choice(("", "", "", "src"))
        try:
            narrowed = tree.rewritten(line, cwd, Program.UGREP if is_claudes else Program.GREP)
        except PassThrough:
            continue
        expected = tree.run(setup + line, cwd)
        assert tree.run(setup + narrowed, cwd) == expected, (line, narrowed, cwd)
        outcomes[expected[0]] += 1
    assert min(outcomes[0], outcomes[1]) >= 3, outcomes


IN_DOUBT = [
    "rg -v needle",
    "rg ne",
    "rg 'needle|.'",
    "rg '(?x)nee dle'",
    r"rg '\x6eeedle'",
    "rg --pre cat needle",
    "rg $WORD",
    'rg "$(cat f0.txt)"',
    "rg needle *.txt",
    "rg needle < f0.txt",
    "cat f0.txt | rg needle",
    "pushd src; rg needle",
    "cd src; rg needle",
    "rg needle linked",
    "rg needle missing",
    "grep needle",
    "grep -R needle",
    "git grep needle HEAD",
    "git log --grep needle",
    "git diff --output=a.txt; rg needle",
]


def test_what_is_in_doubt_passes_through(plant):
    tree = plant(0)
    assert tree.rewritten("grep -rI needle src") != tree.rewritten("git grep needle")
    for line in IN_DOUBT:
        with pytest.raises(PassThrough):
            tree.rewritten(line)


def test_the_rest_of_a_command_line_is_kept_and_ripgreps_config_counts(plant):
    tree = plant(0)
    tree.box.write({"new/a b.txt": "needle", "new/.b.txt": "needle", "../rgrc": "# Mine\n--hidden\n--glob=!*.md\n"})
    tree.box.write({f"new/{number}": "" for number in range(9)})
    tree.refresh()
    line = 'cd new && rg -n "nee\\w*le$" 2>/dev/null | head -3;echo  "done"\n'
    assert tree.rewritten(line) == line.replace("rg", "rg -H").replace(" 2>", " 'a b.txt' 2>")
    assert ".b.txt" in tree.rewritten(line, RIPGREP_CONFIG_PATH=str(tree.box.home / "rgrc"))


def test_links_that_come_after_the_index(plant):
    tree = plant(0)
    root = tree.box.project
    tree.box.write({"old/a.txt": "needle", "new/a.txt": "needle", "new/b.txt": "", "new/c.txt": "\0 binary"})
    tree.refresh()
    shutil.rmtree(root / "old")
    (root / "old").symlink_to("new")
    lines = ["rg needle", "grep -rI needle", "git grep needle"]
    assert tree.run(tree.rewritten(lines[0]), root) == tree.run(lines[0], root)
    (root / "twin.txt").hardlink_to(root / "new/b.txt")
    (root / "twin.txt").write_text("needle")
    assert [tree.run(tree.rewritten(each), root) for each in lines] == [tree.run(each, root) for each in lines]
    (root / "twin.dat").hardlink_to(root / "new/c.txt")
    with pytest.raises(PassThrough, match="binary"):
        tree.rewritten("rg binary")


def test_file_types_are_ripgreps(plant):
    tree = plant(0)
    names = [each if each[1:] and each[0].isupper() else f"a.{each}" for each in file_types.KNOWN]
    tree.box.write({f"../types/{name}": "" for name in names})
    for kind in file_types.ENDINGS:
        listed = tree.run(f"rg --files -t {kind}", tree.box.home / "types")[1]
        assert listed == sorted(name.encode() for name in names if file_types.is_of_type(name, [kind])), kind


def test_any_pattern_is_read_and_admits_what_it_matches():
    chance, narrowing = random.Random(0), 0
    pieces = [*"abc" * 8, *"()|*+?.^$[]{}\\", "(?:", "[ab]", "{2}", "{0,1}", "abc", "cab"]
    for _ in range(4_000):
        regex = "".join(chance.choices(pieces, k=chance.randrange(3, 12)))
        try:
            query, compiled = query_for(regex, Syntax.PERL), re.compile(regex)
        except (PassThrough, re.error):
            continue
        narrowing += query != EVERY_FILE
        for text in ("".join(chance.choices("abc", k=12)) for _ in range(40)):
            assert (found := compiled.search(text)) is None or query.admits(folded(found[0].encode())), regex
    assert narrowing > 500


def test_long_lists_bitmaps_and_stop_trigrams_find_every_file(shop):
    words = {"everywhere": 1, "often": 3, "seldom": 50}
    shop.write({f"many/{n}": " ".join(word for word, step in words.items() if n % step == 0) for n in range(5_000)})
    shop.run("index", "build").check_returncode()
    index = Index(Project(shop.project))
    for word, step in words.items():
        found = {name for name in index.matching(query_for(word, Syntax.FIXED)) if name.startswith("many/")}
        assert found == {f"many/{n}" for n in range(0, 5_000, step)}
    assert index.catalog.meta["stopTrigramCount"] >= 8


def test_a_damaged_or_foreign_index_is_rebuilt_and_a_failed_build_keeps_the_old(shop, monkeypatch):
    project = Project(shop.project)
    building.refresh(project)
    file = index_file(project)
    whole, opened = file.read_bytes(), Index(project)
    for content in (whole[:100], b"\1" + whole[1:], whole):
        file.write_bytes(content)
        with pytest.raises(NoIndex):
            Index(project)
        assert (opened.is_untouched(), building.refresh(project) > 0) == (False, True)
    shop.write({"new.txt": "new"})
    monkeypatch.setattr(segments, "_encoded", lambda *_: open("/dev/full", "wb", 0).write(b"x"))  # noqa: SIM115
    with pytest.raises(OSError, match="No space"):
        building.refresh(project)
    assert Index(project).is_sound()
    assert sorted(each.name for each in file.parent.iterdir()) == [".gitignore", "meta.json", "trigram.bin"]
