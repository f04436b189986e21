"""Lists what a build offers to its users, one promise a line.

To record a release, run this at the top of the repository, and commit the file that it names:

    .venv/bin/python -m tests.released.interface REVISION
"""

import contextlib
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from scripts.redis_server import RedisServer
from scripts.sandbox import Sandbox
from tests.helpers import ROOT
from tests.released.installs import Build, command_line, project_file
from tests.released.tour import Tour

RECORDS = Path(__file__).with_name("interfaces")
# Objects whose keys are data and not fields.
_KEYED_BY_DATA = ("pools", "exports", "not_checked_by_cause", "left_out", "blocked", "not_restored")
_IN_THE_BUILD = "import sys; sys.path.append(sys.argv[1]); from tests.released.interface import _print; _print()"


def interface_of(build, folder):
    """The build's promises. They are gathered by its own interpreter, in a scratch project under `folder`."""
    holder = Sandbox(folder / "install")
    build.install(holder)
    command = [holder.bin / "python", "-I", "-c", _IN_THE_BUILD, ROOT, build.source, folder]
    run = subprocess.run(command, env=holder.env, stdout=subprocess.PIPE, text=True, check=True)
    return set(run.stdout.splitlines())


def _print():
    source, folder = map(Path, sys.argv[2:])
    with contextlib.closing(RedisServer(folder)) as redis, Sandbox(folder).stopping() as box:
        tour = Tour(box, source, redis.url)
        tour.take()
    schema = tour.outputs.pop("rules schema")[0]
    lines = {
        *(f"program {name}" for name in project_file(source)["project"]["scripts"]),
        *_commands(command_line(source), "interlinked"),
        *_config_keys(schema, schema["$defs"], ""),
        *_ids(tour.outputs),
        *_from_the_reference((source / "docs/reference.md").read_text()),
        *_hooks(tour.hook_files),
    }
    for name, outputs in tour.outputs.items():
        lines |= {f"json {name}: {path}" for each in outputs for path in _fields(each, "")}
    print(*lines, sep="\n")


def _commands(command, name):
    yield f"command {name}"
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    for place, argument in enumerate(arguments, 1):
        yield f"command {name}: argument {place}"
        if argument.nargs == -1:
            yield f"command {name}: argument {place} repeats"
        if not argument.required:
            yield f"command {name}: argument {place} is optional"
    for option in command.params:
        if isinstance(option, click.Option):
            yield from (f"command {name}: {each}" for each in _spellings(option))
    if isinstance(command, click.Group):
        context = click.Context(command)
        for child in command.list_commands(context):
            yield from _commands(command.get_command(context, child), f"{name} {child}")


def _spellings(option):
    for flag in (*option.opts, *option.secondary_opts):
        yield flag if option.is_flag else f"{flag} VALUE"
        for choice in getattr(option.type, "choices", ()):
            yield f"{flag} {choice}"


def _config_keys(schema, definitions, path):
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    for value in schema.get("enum", ()):
        yield f"config {path} = {json.dumps(value)}"
    for branch in schema.get("anyOf", ()):
        yield from _config_keys(branch, definitions, path)
    children = {f"{path}.{key}": child for key, child in schema.get("properties", {}).items()}
    for keyword, suffix in ("items", "[]"), ("additionalProperties", ".*"), ("propertyNames", ".<key>"):
        if isinstance(schema.get(keyword), dict):
            children[path + suffix] = schema[keyword]
    for place, child in children.items():
        yield f"config {place}"
        yield from _config_keys(child, definitions, place)


def _fields(value, path):
    if isinstance(value, list):
        for each in value:
            yield from _fields(each, f"{path}[]")
    elif isinstance(value, dict):
        is_data = path.rpartition(".")[2] in _KEYED_BY_DATA
        for key, each in value.items():
            if is_data:
                yield from _fields(each, f"{path}.*")
            else:
                yield f"{path}.{key}"
                yield from _fields(each, f"{path}.{key}")


def _ids(outputs):
    for rule in outputs["rules list"][0]["rules"]:
        yield f"rule {rule['id']}"
        yield from (f"rule {rule['id']} alias {alias}" for alias in rule["aliases"])
    yield from (f"check {each['id']}" for each in outputs["harness checks"][0]["checks"])
    yield from (f"pool {name}" for name in outputs["harness scale"][0]["pools"])


def _from_the_reference(reference):
    """The ids of advice and the events of bridges. No command lists them, but this page is generated from the code."""
    sections = {each.partition("\n")[0]: each for each in reference.split("\n## ")}
    for name in re.findall(r"^\| `([\w-]+)`", sections["Other advice before an edit"], re.M):
        yield f"check {name}"
    for bridge, events in re.findall(r"^\|[^|]+\| `(\S+\.js)` \|[^|]+\|(.*)", sections["Installed hooks"], re.M):
        yield from (f"hook {bridge}: {event}" for event in re.findall(r"`(\S+)`", events))


def _hooks(files):
    """Each definition whole, since Codex trusts a hash of it."""
    for name, text in files.items():
        yield f"hook {name}"
        if name.endswith(".json"):
            for event, definitions in json.loads(text)["hooks"].items():
                yield from (f"hook {name}: {event} {json.dumps(each, sort_keys=True)}" for each in definitions)


def record(revision):
    with tempfile.TemporaryDirectory() as scratch:
        lines = interface_of(Build.of_revision(revision, Path(scratch)), Path(scratch))
    file = RECORDS / f"{revision}.txt"
    file.write_text("".join(f"{line}\n" for line in sorted(lines)))
    print(f"Recorded {len(lines)} promises in {file.relative_to(ROOT)}")
    for name in re.findall(r"^command interlinked (.+): --json$", file.read_text(), re.M):
        if not any(line.startswith(f"json {name}:") for line in lines):
            print(f"The tour does not run: {name} --json")


if __name__ == "__main__":
    record(sys.argv[1])
