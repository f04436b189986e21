"""Hints about the files that go with the edited one: its tests, and the template for `.env`."""

import re
from collections.abc import Iterator
from pathlib import Path

from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.structure.hint import Hint
from interlinked_harness.checks.structure.scene import Scene
from interlinked_harness.core.project.files import env_template, read_text
from interlinked_harness.core.syntax.lines import line_finder
from interlinked_harness.graph.languages import language_of
from interlinked_harness.graph.naming import CODE, wants_tests
from interlinked_harness.graph.outline import Kind, Topic
from interlinked_harness.graph.relations import companion_tests, tests_of

_READS_VARIABLE = re.compile(
    r"""(?:\benv\.|(?:\benv|\benviron)\[["'`]|(?:\benviron\.get|\b[gG]etenv|LookupEnv|\benv\.get|\benv::var)\(\s*["'`])"""
    r"""([A-Z][A-Z\d_]++)\b(?!["'`]?\]? *=[^=])"""
)
_SET_ELSEWHERE = re.compile(
    r"PATH|HOME|USER|SHELL|PWD|LANG|TZ|TERM|EDITOR|TMPDIR|TEMP|TMP|HOST|HOSTNAME|PORT|CI|DEBUG|MODE|DEV|PROD|SSR|BASE_URL"
    r"|(?:NO|FORCE)_COLOR|VIRTUAL_ENV|\w*_PROXY|(?:NODE|LC|XDG|GITHUB|RUNNER|VERCEL|CARGO|JEST|PYTEST)_\w+|(?:PYTHON|VITEST)\w*"
)
_IN_TEMPLATE = re.compile(r"^[ \t#]*(?:export +)?(\w+) *(?:[=:]|\r?$)", re.M)
_COMMENT = ("#", "//", "*", "/*")


def _undefined_variables(scene: Scene) -> Iterator[Finding]:
    template = None if scene.is_test else env_template(Path(scene.path), scene.inspection.tree)
    if template is None:
        return
    known = set(_IN_TEMPLATE.findall(read_text(template)))
    lines = scene.text.split("\n")
    line_at = line_finder(scene.text)
    for read in _READS_VARIABLE.finditer(scene.text):
        name, line = read[1], line_at(read.start())
        if not (name in known or _SET_ELSEWHERE.fullmatch(name) or lines[line - 1].lstrip().startswith(_COMMENT)):
            known.add(name)
            yield scene.finding(line, f"`{name}` is not in {scene.graph.name_of(str(template))}. Add it there.")


def _untested(scene: Scene) -> Iterator[Finding]:
    graph, path, language = scene.graph, scene.path, language_of(scene.path)
    if not (scene.exists and language and wants_tests(graph.name_of(path))):
        return
    exports = scene.outline.exports.items()
    code = {name: each for name, each in exports if each.kind in (Kind.FUNCTION, Kind.CLASS) and name[0] != "_"}
    if not (tests := tests_of(graph, path)):
        package = graph.package_of(path)
        if code and any(each.startswith(f"{package}/") for each in graph.marked(Topic.TESTS, language.name)):
            yield scene.finding(0, "No test imports this file or is named after it. Add one.")
    elif companions := companion_tests(graph, path):
        texts = [read_text(each) for each in dict.fromkeys((*companions, *tests[:5]))]
        for name in (each for each in code if each != "default" and graph.takers(path, each)):
            if not any(name in text for text in texts) and not any(map(graph.is_test, graph.takers(path, name))):
                yield scene.finding(
                    code[name].line, f"No test names `{name}`. Add one to {scene.names(companions[:1])}."
                )


HINTS = (
    Hint(
        "undefined_env_vars",
        1,
        "A read of a variable that the nearest `.env.example`, `.env.sample` or `.env.template` lacks",
        _undefined_variables,
        0.6,
        waits_for_stop=True,
        file_types=CODE,
    ),
    Hint(
        "test_proximity",
        2,
        "A new file with no test, or a new export in use that its tests do not name, in a package that has tests",
        _untested,
        0.5,
        waits_for_stop=True,
        is_for_agents=True,
    ),
)
