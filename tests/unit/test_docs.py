import json
import re
from collections import Counter

import click
import jsonschema
import pytest

from interlinked_harness.checks import index
from interlinked_harness.cli.main import main
from interlinked_harness.core.config.json_schema import json_schema
from interlinked_harness.core.config.layers import read_layer
from interlinked_harness.core.config.schema import Settings
from interlinked_harness.guard import rule_index
from interlinked_harness.guard.rules import catalog
from scripts import reference
from tests.helpers import ROOT

CONFIGURATION = (ROOT / "docs/configuration.md").read_text()
EXAMPLES = re.findall(r"```json\n(.*?)```", CONFIGURATION + (ROOT / "docs/custom-rules.md").read_text(), re.S)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)


def anchors_of(page):
    """Return the anchors that GitHub gives to a page's headings. A repeated heading gets a number."""
    seen, anchors = Counter(), set()
    for heading in re.findall(r"^#+ (.+)", prose_of(page), re.M):
        anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        anchors.add(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
        seen[anchor] += 1
    return anchors


def broken_links(page):
    broken = []
    without_code = re.sub(r"`[^`\n]*`", "", prose_of(page))
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", without_code):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    return broken


def commands_under(group, prefix=""):
    """Return each command below the group, by its full name, such as `harness taint clear`."""
    context, found = click.Context(group), {}
    for name in group.list_commands(context):
        found[prefix + name] = command = group.get_command(context, name)
        if isinstance(command, click.Group):
            found |= commands_under(command, f"{prefix}{name} ")
    return found


def test_the_reference_page_is_current():
    assert reference.PAGE.read_text() == reference.render(), "run `make docs`"


def test_the_rule_index_is_current():
    assert rule_index.FILE.read_text() == catalog.index(), "run `make docs`"


def test_the_check_index_is_current():
    assert index.FILE.read_text() == reference.check_index(), "run `make docs`"


def test_the_schema_is_current_and_tells_good_files_from_bad():
    assert reference.SCHEMA.read_text().strip() == json_schema(), "run `make docs`"
    validator = jsonschema.Draft202012Validator(json.loads(json_schema()))
    for example in EXAMPLES:
        validator.validate(json.loads(example))
    assert not validator.is_valid({"rules": [{"id": "a", "tool_match": [], "action": "explode", "reason": ""}]})


def test_every_file_that_the_architecture_page_names_exists():
    named = set(re.findall(r"`([\w/]+/(?:\w+\.(?:py|json|sh|c))?)`", (ROOT / "docs/architecture.md").read_text()))
    missing = {name for name in named if not any((top / name).exists() for top in (ROOT, ROOT / "interlinked_harness"))}
    assert len(named) > 50
    assert missing == {"agents/acme.py", "shop/cart.py"}, "which are the page's examples"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_resolves(page):
    assert broken_links(page) == []


def test_a_missing_page_or_heading_is_a_broken_link(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `hook`'s speed\n## Limits\n## Limits\n```sh\n# comment\n```\n"
        "[a](#the-hooks-speed) [b](page.md#limits-1) [c](https://example.com#d) `[e](code.md)`\n"
        "[f](gone.md) [g](#comment) [`h`](page.md#limits-2)\n"
    )
    assert broken_links(page) == ["gone.md", "#comment", "page.md#limits-2"]


def test_the_commands_page_has_every_command_and_only_real_commands_and_flags():
    commands, documented = commands_under(main), set()
    tables = (ROOT / "docs/commands.md").read_text().partition("## JSON output")[0]
    for usages, description in re.findall(r"^\| (`.*?) \| (.*) \|$", tables, re.M):
        for usage in re.findall(r"`(.*?)`", usages):
            name = re.match(r"[a-z][a-z-]*(?: [a-z]+)*", usage)[0]
            name = name.removesuffix(" forget")  # `timeline` reads this word as its first argument
            documented.add(name)
            flags = {flag for option in commands[name].params for flag in (*option.opts, *option.secondary_opts)}
            named = re.findall(r"--[a-z-]+", usage) + re.findall(r"(?<!in place of )`(--[a-z-]+)", description)
            assert set(named) <= flags, usage
    assert {name for name, command in commands.items() if not isinstance(command, click.Group)} <= documented


def test_every_key_is_documented():
    assert [key for key in Settings.__struct_fields__ if f"`{key}" not in CONFIGURATION] == []


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_an_example_file_loads(example, tmp_path):
    (tmp_path / "example.json").write_text(example)
    layer = read_layer(tmp_path / "example.json", committed=False)
    assert layer.values
    assert layer.unknown == []
