"""Links, package scripts and SQL indexes that refer to something which does not exist."""

import os
import re
from collections.abc import Iterator

from interlinked_harness.checks.inline.pattern import Pattern, Sample, Scope, SourceFile, When
from interlinked_harness.checks.inline.shapes import STRINGS, outside
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.lines import blanked, line_finder
from interlinked_harness.core.syntax.package_json import PackageJson
from interlinked_harness.core.syntax.profiles import JS, PYTHON, TS, is_generated_or_vendored
from interlinked_harness.core.syntax.source import line_of, text_of
from interlinked_harness.core.syntax.sql_files import Schema

_NOT_PROSE = lazy_regex(
    r"^[ \t>]*+(?P<fence>`{3,}+|~{3,}+)[^`\n]*+\n.*?(?:^[ \t>]*+(?P=fence)|\Z)"
    r"|<!--.*?(?:-->|\Z)|(?P<ticks>`{1,2}+)[^\n]{1,500}?(?P=ticks)"
    r"|^(?: {4}|\t)(?!\s*+(?:[-*+]|\d+\.) )[^\n]*+",
    re.M | re.S,
)
_EMPTY_LINK = lazy_regex(
    r"(?<![\w\\\]])\[[^\[\]\n]++\]\(\s*+(?:#|todo|tbd|url|link|(?:link|url)[-_ ]here|\.\.\.)?\s*+\)", re.I
)

_RUNS_A_FILE = lazy_regex(
    r"(?:^|[;&|]\s*)(?:(?:cross-env |npx |\w+=\S+ )*+(?:node|tsx|ts-node|bun|bash|sh|python3?)"
    r"(?: --?[\w-]+(?:=\S+)?)*+ |(?=\./))"
    r"(?P<path>[\w./@-]++)(?<=\.js|\.ts|\.sh|\.py|mjs|cjs|mts|cts)(?!\S)"
)
_BUILT = lazy_regex(r"(?:^|/)(?:lib|es|esm|cjs|node_modules|te?mp|\.\w+)/")


def _empty_links(file: SourceFile) -> Iterator[int]:
    prose = _NOT_PROSE.sub(lambda match: blanked(match[0]), file.text)
    line_at = line_finder(prose)
    return (line_at(link.start()) for link in _EMPTY_LINK.finditer(prose))


def _scripts_without_their_file(file: SourceFile) -> Iterator[int]:
    """Yield the line of each package.json script that runs a file which does not exist.

    Build output may well be missing, and so may what a script runs after it has made or entered a folder. Neither
    is reported.
    """
    package = PackageJson(file.text)
    folder = os.path.dirname(file.path)
    for name, script in package.section("scripts").items():
        if re.search(r"\b(?:cd|tsc|build)\b.{0,200}?(?:&&|;)", script):
            continue
        for run in _RUNS_A_FILE.finditer(script):
            path = run["path"]
            if not (
                is_generated_or_vendored(path) or _BUILT.search(path) or os.path.exists(os.path.join(folder, path))
            ):
                yield package.line_of("scripts", name)


def _indexes_before_their_column(file: SourceFile) -> Iterator[int]:
    for string in outside(file.nodes(*STRINGS), file.nodes("interpolation", "template_substitution")):
        script = text_of(string).lstrip("rfbRFB#").strip("\"'`#")
        if "index" in script.lower() and (lacking := Schema().follow(script, indexes_only=True)):
            line_at = line_finder(script)
            yield from (line_of(string) + line_at(offset) - 1 for offset, _, _ in lacking)


def _schema(columns: str, between: str = "") -> str:
    return f"\nCREATE TABLE IF NOT EXISTS users ({columns});\n{between}CREATE INDEX by_email ON users (email DESC);\n"


def _package(script: str, *files: str) -> Sample:
    return Sample("package.json", f'{{"scripts": {{\n"seed": "{script}"\n}}}}\n', tuple((name, "") for name in files))


PATTERNS = (
    Pattern(
        id="placeholder_markdown_link",
        file_types=(".md", ".mdx", ".markdown"),
        find=_empty_links,
        message="This link leads nowhere. Give it a destination, or make it plain text.",
        flags=("\nSee [the guide]().", "- [Setup](TODO)", "```\ncode\n```\n[More](#)"),
        ignores=(
            "See [the guide](guide.md) and [setup](#setup).",
            "Write `[text](url)` for a link.",
            "```js\nconst [run] = [start]()\n```",
            "[![build](badge.svg)]()",
            "<!-- [later]() -->",
        ),
        when=When.STOP,
        scope=Scope.SOURCE,
        weight=0.6,
        clues=("](",),
    ),
    Pattern(
        id="package_json_script_paths",
        file_types=("package.json",),
        find=_scripts_without_their_file,
        message="This script runs a file that is not there. Create it, or correct the path.",
        flags=(_package("node scripts/seed.js"), _package("npm test && ./seed.sh --all", "scripts/seed.sh")),
        ignores=(
            _package("CI=1 node --no-warnings scripts/seed.js", "scripts/seed.js"),
            _package("node dist/seed.js"),
            _package("cd api && node seed.js"),
            _package("node --test test/*.js"),
            _package("esbuild --outfile=seed.js"),
        ),
        when=When.STOP,
        scope=Scope.SOURCE,
        weight=0.7,
        clues=('"scripts"',),
    ),
    Pattern(
        id="migration_ordering",
        file_types=(*PYTHON, *TS, *JS, ".go", ".rs", ".java"),
        find=_indexes_before_their_column,
        message="This index names a column that the CREATE TABLE above lacks. Add the column before the index.",
        flags=(
            f'SCHEMA = """{_schema("id INTEGER")}"""',
            Sample("src/db.ts", f"db.exec(`{_schema('id INTEGER, name TEXT')}ALTER TABLE users ADD email TEXT;`);\n"),
            Sample("src/db.go", f"const schema = `{_schema('id INTEGER')}`\n"),
            Sample("src/db.rs", f'const SCHEMA: &str = r#"{_schema("id INTEGER")}"#;\n'),
            Sample("src/Db.java", f'class Db {{ String schema = """{_schema("id INTEGER")}"""; }}\n'),
        ),
        ignores=(
            f'SCHEMA = """{_schema("id INTEGER, Email VARCHAR(80)")}"""',
            f'SCHEMA = """{_schema("id INTEGER", "ALTER TABLE users ADD COLUMN email TEXT; ")}"""',
            f'SCHEMA = f"""{_schema("id INTEGER, {more}")}"""',
            'INDEX = "CREATE INDEX by_email ON users (email)"',
        ),
        weight=0.9,
        clues=("INDEX", "create index", "unique index"),
    ),
)
