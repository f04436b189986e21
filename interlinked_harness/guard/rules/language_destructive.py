"""New source code that deletes whole trees or drops tables. Nothing runs yet, so these only warn."""

import os
import re

from interlinked_harness.core.answers import Action
from interlinked_harness.core.effects import Write
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.files import real_path
from interlinked_harness.core.project.reading import current_text
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.rule import Rule, Trigger, write_of, writing

_TEST_PATH = lazy_regex(
    r"(?:^|/)(?:tests?|__tests__|specs?|testdata|fixtures|e2e)/|(?:^|/)(?:test_|conftest\.)|(?:[._](?:test|spec)|Tests?)\.\w+$"
)
_COMMENT = ("#", "//", "/*", "* ", "--")
_RUST_TESTS = "#[cfg(test)]"
_CHECK_THE_PATH = "Make sure that the path can never be empty, the project or the home folder. Review with `git diff`."


def _lines_with(hazard: re.Pattern[str], text: str) -> list[str]:
    lines = (line.strip() for line in text.partition(_RUST_TESTS)[0].splitlines() if hazard.search(line))
    return [line for line in lines if not line.startswith(_COMMENT)]


def _introducing(extensions: str, pattern: str) -> tuple[Trigger]:
    endings, hazard = tuple(extensions.split()), lazy_regex(pattern)

    def find(write: Write, situation: Situation) -> str | None:
        if not write.path.endswith(endings):
            return None
        situation.pace.scan(len(write.text))
        if not hazard.search(write.text):
            return None
        path = real_path(write.path)
        if _TEST_PATH.search(os.path.relpath(path, situation.tree_of(path) or situation.root)):
            return None
        before = set(_lines_with(hazard, current_text(write.origin or path, situation.pace)))
        return next((f"{line} in {path}" for line in _lines_with(hazard, write.text) if line not in before), None)

    return (writing(find),)


def _tree_delete(language: str, extensions: str, pattern: str, *, hazard: str, look_alike: str) -> Rule:
    extension = extensions.split()[0]
    return Rule(
        id=f"builtin-{language}-destructive-fs",
        action=Action.WARN,
        severity="medium",
        when=_introducing(extensions, pattern),
        reason="This new code deletes a folder with everything in it.",
        instead=_CHECK_THE_PATH,
        matches=(write_of(f"src/clean{extension}", hazard),),
        ignores=(
            write_of(f"src/clean{extension}", look_alike),
            write_of(f"tests/clean{extension}", hazard),
            write_of("docs/clean.md", hazard),
        ),
    )


CATEGORY = "language-destructive"
RULES = (
    _tree_delete("python", ".py", r"\b(?:rmtree|remove_tree)\(", hazard="shutil.rmtree(p)", look_alike="os.remove(p)"),
    _tree_delete("rust", ".rs", r"\bremove_dir_all\(", hazard="fs::remove_dir_all(p)?;", look_alike="remove_file(p);"),
    _tree_delete("go", ".go", r"(?<!defer )\bos\.RemoveAll\(", hazard="os.RemoveAll(p)", look_alike="os.Remove(p)"),
    _tree_delete(
        "c",
        ".cpp .c .cc .cxx .h .hpp",
        r'\b(?:fs|filesystem)::remove_all\(|\bsystem\("rm -\w?[rR]|\bnftw\(.{0,120}(?:remove|unlink)',
        hazard="std::filesystem::remove_all(p);",
        look_alike="unlink(p);",
    ),
    _tree_delete(
        "java",
        ".java .kt",
        r"\b(?:deleteDirectory|cleanDirectory|deleteRecursively)\(|\.forEach\(Files?::delete\)",
        hazard="FileUtils.deleteDirectory(p);",
        look_alike="Files.delete(p);",
    ),
    Rule(
        id="builtin-python-drop-table",
        action=Action.WARN,
        severity="high",
        when=_introducing(
            ".py .js .mjs .ts .rb .php .go .rs .java .kt .cs",
            r"\bDROP TABLE\b|[\"'`]drop table |[.:](?:drop_all|drop_table|dropTable|dropTableIfExists)\(",
        ),
        reason="This new code drops a table with all its rows.",
        instead="Make sure that it cannot run against data that matters. Review with `git diff`.",
        matches=(
            write_of("src/reset.py", 'cursor.execute("DROP TABLE orders")'),
            write_of("src/schema.py", "Base.metadata.drop_all(engine)"),
        ),
        ignores=(
            write_of("src/reset.py", "# never DROP TABLE here"),
            write_of("src/test_reset.py", 'cursor.execute("DROP TABLE orders")'),
        ),
    ),
)
