import json
import random
import subprocess

import pytest

from interlinked_harness.gates.citations import latex, markdown
from interlinked_harness.gates.citations.bibliography import keys_in
from tests.helpers import CONDA_BIN, require

# K stands for a key.
INLINES = [
    *(
        "[@K]",
        "@K",
        "[-@K]",
        "[see @K, p. 3; also @K]",
        "@K [p. 33]",
        "@{K.}",
        "[@{K{x}!}]",
        "so @K.",
        "(@K, too)",
        "@K's",
    ),
    *("@K:a/b-c", "@K--x", "@Kü", "x-@K", "**@K**", '"@K"', "a^[note @K]", "[@K](to.md)", "![As @K](a.png)", "@_K"),
    *("`@K`", "``a ` @K``", "K@example.com", "first.last@K.org", "<me@K.org>", r"\@K", r"\\@K", "<!-- @K -->", "@ K"),
    *("[a](https://example.com/@K)", "<https://example.com/@K>", "$a @K b$", "$$ @K $$", '<b title="@K">b</b>'),
    *("it costs $5 [@K] or $6,", "plain", "a < b @K > c"),
]
BLOCKS = [
    *(
        "I I",
        "I\nI",
        "# I",
        "> I\n> I",
        "- I\n- I",
        "1. I\n\n    I",
        "- a\n\n  - b\n\n    I",
        "a. I\n\n    I",
        "I\n    I",
    ),
    *("```\n@K\n```", "~~~ python\n@K\n\n@K\n~~~", "````\n```\n@K\n```\n````", "text\n```\n@K\n```\nI", "text\n\n\t@K"),
    *(
        "text\n\n    @K\n\n    @K",
        "- a\n\n      @K",
        "> ```\n> @K\n> ```",
        "- a\n\n  ```\n  @K\n  ```",
        "<!--\n\n@K\n\n-->",
    ),
    *("See[^N].\n\n[^N]: I\n\n    I", "Term\n\n:   I\n\n    I", "| a | b |\n|---|---|\n| I | b |", "::: note\nI\n:::"),
    *(
        "[N]: https://example.com/@K",
        "A stray ` here.\n\nI",
        "# Head\n    @K",
        "text\n\n>     @K",
        "(@N) Said.\n\nAs in (@N).",
    ),
    "text\n\n----- --------------------\n  a   first row\n\n      @K\n----- --------------------",
    "text\n\n<details>\n    <summary>a</summary>\n\n    @K\n\n</details>",
]
LATEX = [
    *(
        r"\cite{K}",
        r"\citep[see][p.~3]{K, K}",
        r"\citet*{K}",
        "\\parencite{K,\n  K}",
        r"\textcite[{a]b}]{K}",
        r"\Cite{K}",
    ),
    *(r"\autocites(a)(b)[1]{K}[2]{K,K}", r"\footcite {K}", r"\citeauthor{K}", r"\citeyear{K} {\em K}", r"\nocite{K}"),
    *(
        "% \\cite{K}\n",
        r"50\% \cite{K}",
        "\\\\% \\cite{K}\n",
        r"\verb|\cite{K}|",
        r"\verb|%| \cite{K}",
        r"\emph{\cite{K}}",
    ),
    *("\n\\begin{verbatim}\n\\cite{K}\n\\end{verbatim}\n", r"\url{a%20b} \cite{K}", r"\lstinline!\cite{K}!", "@K"),
    *("\\cite{K,% K\n K}", "\n\\begin{lstlisting}\n\\cite{K}\n\\end{lstlisting}\n", r"\citetext{see \citealp{K}}"),
]


def pandoc(text, *options):
    require((CONDA_BIN / "pandoc").exists(), "pandoc, which `make test` installs")
    return json.loads(
        subprocess.run([CONDA_BIN / "pandoc", *options], input=text.encode(), capture_output=True, check=True).stdout
    )


def cited_by_pandoc(text, form):
    def ids(node):
        if isinstance(node, dict):
            if "citationId" in node:
                yield node["citationId"]
            node = list(node.values())
        if isinstance(node, list):
            for each in node:
                yield from ids(each)

    return set(ids(pandoc(text, "--from", form, "--to", "json")))


def numbered(text, numbers):
    text = text.replace("N", f"n{next(numbers)}")
    return "".join(f"k{next(numbers)}" if char == "K" else char for char in text)


@pytest.mark.parametrize("seed", range(12))
def test_markdown_is_read_as_pandoc_reads_it(seed):
    chance, numbers = random.Random(seed), iter(range(10**6))
    blocks = ("".join(chance.choice(INLINES) if c == "I" else c for c in each) for each in chance.choices(BLOCKS, k=80))
    text = "---\ntitle: On @K\nnocite: |\n  @K, @K\n# @K\n---\n\n"
    text = numbered(text, numbers) + "\n\n".join(numbered(each, numbers) for each in blocks)
    cited = list(markdown.cited_in(text))
    assert {key for key, _ in cited} == cited_by_pandoc(text, "markdown")
    assert all(key in text.split("\n")[line - 1] for key, line in cited)


def test_latex_is_read_as_pandoc_reads_it():
    text = numbered(" and ".join(random.Random(0).choices(LATEX, k=400)), iter(range(10**6)))
    cited = list(latex.cited_in(text))
    assert {key for key, _ in cited} == cited_by_pandoc(text, "latex")
    assert all(text.startswith(key, start) for key, start in cited)


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("@fig-plot, [@Tbl-one], @sec:intro and @figueroa2020", ["figueroa2020"]),
        ("https://example.com/@user and @a", ["a"]),
        (r"Raw \citep{a} but `\cite{b}`", ["a"]),
        ('```{r}\n#| fig-cap: "After @a"\nx@slot <- @b\n\ny\n```', ["a"]),
        ("```\nnever closed\n\n@a", ["a"]),
        ("<!-- never closed @a", ["a"]),
        ("nocite: @*", []),
        ("@sol-2019 and @cor-smith2019a, but @fig-2020\n\n![](a.png){#fig-2020}", ["sol-2019", "cor-smith2019a"]),
        ("- costs $5 [@a]\n- or 6$\n\na) a ` stray @b\nb) and ` another", ["a", "b"]),
        ("| $5 | @a | 6$ |\n| ` | @b |\n| ` | c |", ["a", "b"]),
        ("\\begin{equation}\nA @B \\frac{1}{2}\n\\end{equation} @a", ["a"]),
        ('---\ntitle: On @a # ask @me\nsubtitle: "No. #1 of @b"\n---\n![](my figures/@2x.png)', ["a", "b"]),
    ],
)
def test_markdown_beyond_pandoc(text, keys):
    assert [key for key, _ in markdown.cited_in(text)] == keys


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        (r"\mycitation{a} \ownCiteKind[x]{b} \citeA<see>{c} \volcite[x]{2}[3]{d} \textcquote{e}{words}", "bcde"),
        (r"\newcommand{\see}[1]{\cite{#1}} \newcommand\citeme{Me} \setcitestyle{round} \nocite{*}", ""),
        ("\\begin{comment}\n\\cite{a}\n\\end{comment}\n\\cite% why\n{b}", "b"),
        (r"\begin{verbatim} never closed \cite{a}", "a"),
        (r"\foreignblockcquote{german}{a}{Text} \hyphentextcquote*{x}[1]{b}{y} \begin{displaycquote}[3]{c}", "abc"),
        (r"\cite[\a{\b{\c{d}}}]{a} \cite{{b}} \cite{*c} \cite{made\_up} \cite{\key}", ["a", "b", "c", r"made\_up"]),
        (r"\NewDocumentCommand\pcite{om}{\cite{#2}}", ""),
    ],
)
def test_latex_beyond_pandoc(text, keys):
    assert [key for key, _ in latex.cited_in(text)] == list(keys)


BIBTEX = r"""% Encoding: UTF-8
@string{press = "A Press"}
@Article{müller:2020a,
  title = {On {Braces} (and) "quotes", 50% of @misc{inner,}},
  abstract = {Lines
    % that start so }, year = 2020,
}
% @book{commented, title = {No}}
@BOOK { spaced/key.1 ,
  title = "Q {"} mark", publisher = press,
  % a comment with a } brace
  file = {:C\:\\Users\\me\\a.pdf:PDF}}
@comment{jabref-meta: databaseType:bibtex; @misc{hidden,}}
"""


def test_a_bibliography_has_the_keys_that_pandoc_finds():
    items = pandoc(BIBTEX, "--from", "biblatex", "--to", "csljson")
    assert keys_in(BIBTEX, ".bib") == {item["id"] for item in items} == {"müller:2020a", "spaced/key.1"}


@pytest.mark.parametrize(
    ("text", "ending", "keys"),
    [
        ('@misc(a, title = "x)", ids = {b, c}) @misc{d}', ".bib", "a b c d"),
        ('[{"id": "a"}, {"id": 7}, {"id": "http://x/1", "citation-key": "b"}]', ".json", "a 7 http://x/1 b"),
        ("---\nreferences:\n- id: no\n  author:\n  - id: x\n- id: 010\n...\n", ".yaml", "no 010"),
        ("- id: a", ".yml", "a"),
        ("@book{a % why\n, year = 1, % note {\n}\n@book{b,}", ".bib", "a b"),
    ],
)
def test_other_bibliographies(text, ending, keys):
    assert keys_in(text, ending) == set(keys.split())


@pytest.mark.parametrize(
    ("text", "ending", "cause"),
    [
        ("\n@book{a, title={x}", ".bib", "line 2"),
        ("[", ".json", "line 1"),
        ("a: [", ".yaml", "YAML"),
        ("", ".ris", ".bib"),
    ],
)
def test_a_bibliography_that_cannot_be_read_says_why(text, ending, cause):
    with pytest.raises(ValueError, match=cause):
        keys_in(text, ending)


def test_any_text_is_read_and_a_plain_citation_before_it_is_found():
    chance, pieces = random.Random(0), [*"`~$\\{}[]()<>@-:%#|\n\t ", "\n\n", "```", "<!--", r"\cite", "a", "1.", "---"]
    for _ in range(1500):
        noise = "".join(chance.choices(pieces, k=25))
        assert ("real", 1) in markdown.cited_in(f"As @real says.\n\n{noise}")
        assert ("real", 6) in latex.cited_in(rf"\cite{{real}} {noise}")
