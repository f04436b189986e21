"""Runs Prettier, or oxfmt, which formats the same kinds of file."""

import re
from pathlib import Path

import msgspec

from interlinked_harness.checks.check import Check, Past, Setup
from interlinked_harness.checks.formatter import SHARE_OF_WAIT, Formatter
from interlinked_harness.checks.usage import Usage
from interlinked_harness.core.project.files import read_text
from interlinked_harness.core.syntax.profiles import JS, TS
from interlinked_harness.graph.naming import COMPONENTS

_STYLES, _PAGES = (".css", ".scss", ".less"), (".html", ".md", ".mdx", ".hbs")
_DATA = (".json", ".jsonc", ".json5", ".yml", ".yaml", ".graphql", ".gql")
_FILE_TYPES = (*TS, *JS, *COMPONENTS, *_STYLES, *_PAGES, *_DATA)
_PRETTIER_CONFIGS = Usage("prettier", (".prettierrc", ".prettierrc.*", "prettier.config.*"))
_OXFMT_CONFIGS = Usage("oxfmt", (".oxfmtrc.json", ".oxfmtrc.jsonc", "oxfmt.config.*"))
_RIVALS = Usage("", (*_OXFMT_CONFIGS.configs, "biome.json", "biome.jsonc", "dprint.json", ".dprint.json"))


class _Manifest(msgspec.Struct):
    prettier: object = None


def _prettier_config_in(folder: Path) -> Path | None:
    try:
        if msgspec.json.decode(read_text(folder / "package.json"), type=_Manifest).prettier is not None:
            return folder / "package.json"
    except msgspec.DecodeError:
        pass  # there may be none
    return next(_PRETTIER_CONFIGS.configs_in(folder), None)


PRETTIER = Formatter(
    program="prettier",
    install="npm install --save-dev prettier",
    rewrite="prettier --write",
    config_in=_prettier_config_in,
    has_rival_in=lambda folder: any(_RIVALS.configs_in(folder)),
    valued=(
        "--config --config-precedence --ignore-path --plugin --plugin-search-dir --parser --cache-location "
        "--cache-strategy --log-level --loglevel --stdin-filepath --print-width --tab-width --trailing-comma "
        "--arrow-parens --end-of-line --prose-wrap --quote-props --object-wrap --html-whitespace-sensitivity "
        "--embedded-language-formatting --experimental-operator-position"
    ),
    dropped=(
        "-c --check -l --list-different -w --write --cache --cache-location --cache-strategy --log-level --loglevel "
        "--stdin-filepath --debug-check --experimental-cli"
    ),
    # Unless it is told of another cache, Prettier deletes the project's.
    options=("--write", "--ignore-unknown", "--cache-location={scratch}/cache"),
    # A plugin's parser words its errors in its own way, and may name no line.
    syntax_error=re.compile(
        r"^\[error\] (?P<file>.+?): (?:\w*(?:Syntax|Parse|Compile)Error\b|\w+: (?=.*\n.*svelte\.dev/e/))"
        r"(?:.*(?:\n\[error\] http.*)?\((?P<line>\d+):\d+\))?",
        re.M,
    ),
)
OXFMT = Formatter(
    program="oxfmt",
    install="npm install --save-dev oxfmt",
    rewrite="oxfmt",
    config_in=lambda folder: next(_OXFMT_CONFIGS.configs_in(folder), None),
    has_rival_in=lambda folder: False,
    valued="-c --config --ignore-path --threads --stdin-filepath",
    dropped="--check --list-different --write --no-error-on-unmatched-pattern --stdin-filepath --init --migrate --lsp",
    options=("--no-error-on-unmatched-pattern",),
    syntax_error=re.compile(r"^ *(?:,-|╭─)\[(?P<file>.+):(?P<line>\d+):\d+\]$", re.M),
    default_operands=(".",),
    skips_git_ignored=True,
)

CHECKS = (
    Check(
        id="prettier_format",
        description="Prettier, for the lines that an edit left unformatted",
        file_types=_FILE_TYPES,
        locate=PRETTIER.locate,
        needs="a script or hook that runs Prettier; or its config, and no other formatter's",
        inspect=PRETTIER.inspect,
        setup=Setup((*_PRETTIER_CONFIGS.configs, ".prettierignore", ".editorconfig")),
        timeout_ms=30_000,
        severity="warning",
        share_of_wait=SHARE_OF_WAIT,
        past=Past.OVERLAY,
    ),
    Check(
        id="oxfmt_format",
        description="oxfmt, for the lines that an edit left unformatted",
        file_types=(*_FILE_TYPES, ".toml"),
        locate=OXFMT.locate,
        needs="oxfmt's config, or a script or hook that runs it",
        inspect=OXFMT.inspect,
        setup=Setup((*_OXFMT_CONFIGS.configs, ".prettierignore", ".editorconfig")),
        timeout_ms=15_000,
        severity="warning",
        share_of_wait=SHARE_OF_WAIT,
        past=Past.OVERLAY,
    ),
)
