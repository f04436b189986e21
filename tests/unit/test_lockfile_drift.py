"""Manifests against lock files, which are cut down to the fields that matter."""

import json

import pytest

from interlinked_harness.checks.findings import NotApplicable
from interlinked_harness.core.jobs import NotChecked
from tests.checking import edit

ROOT = '{"name": "root", "workspaces": ["packages/*"]}'
WORKSPACE = {
    "package.json": ROOT,
    "pnpm-workspace.yaml": "packages:\n  - 'packages/*'\n",
    "packages/lib/package.json": '{"name": "lib"}',
}
NODE_LOCKS = {
    "package-lock.json": json.dumps(
        {"packages": {"": {}, "packages/app": {"dependencies": {"@x/ms": "^2.1.0", "lib": "*"}}}}
    ),
    "pnpm-lock.yaml": """lockfileVersion: '9.0'

importers:

  .: {}

  packages/app:
    dependencies:
      '@x/ms':
        specifier: ^2.1.0
        version: 2.1.3
      lib:
        specifier: '*'
        version: link:../lib

packages:
""",
    "yarn.lock": """__metadata:
  version: 8

"app@workspace:packages/app":
  resolution: "app@workspace:packages/app"
  dependencies:
    "@x/ms": "npm:^2.1.0"
    lib: "npm:*"
""",
}
YARN_1 = '# yarn lockfile v1\n\n"@x/ms@^2.0.0", "@x/ms@^2.1.0":\n  version "2.1.3"\n'
CARGO_LOCK = """
[[package]]
name = "app"
version = "0.1.0"
dependencies = ["log", "rand 0.8.5"]
[[package]]
name = "log"
version = "0.4.20"
source = "registry"
[[package]]
name = "rand"
version = "0.8.5"
source = "registry"
"""
UV_LOCK = """
[[package]]
name = "app"
source = { editable = "app" }
[package.metadata]
requires-dist = [{ name = "typing-extensions", specifier = ">=4,<5" }, { name = "lib", editable = "lib" }]
[package.metadata.requires-dev]
dev = [{ name = "six" }]
"""


def drift(box, name, before, after):
    box.write({name: before})
    outcome = edit(box, "lockfile_drift", {name: after})
    assert not outcome.older
    assert all(each.waits_for_stop and each.score is None for each in outcome.introduced)
    return [each.message.partition(" ")[2].partition(". Run")[0] for each in outcome.introduced]


def app(version="1.0.0", **changes):
    wanted = {"@x/ms": "^2.1.0", "lib": "*"} | {name.replace("ms", "@x/ms"): each for name, each in changes.items()}
    return json.dumps({"version": version, "dependencies": {name: each for name, each in wanted.items() if each}})


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(("lock", "text"), [*NODE_LOCKS.items(), ("yarn.lock", YARN_1)], ids=[*NODE_LOCKS, "yarn 1"])
def test_node_workspaces(awkward, lock, text, ending):
    awkward.write({name: each.replace("\n", ending) for name, each in (WORKSPACE | {lock: text}).items()})
    name = "packages/app/package.json"
    assert drift(awkward, name, app(), app("2.0.0")) == []
    assert drift(awkward, name, app(), app(zod="^3")) == ["lacks zod"]
    assert drift(awkward, name, app(), app(ms="^3.0.0")) == ["was made for another version of @x/ms"]
    assert drift(awkward, name, app(), app(ms=None)) == ([] if text == YARN_1 else ["still has @x/ms as a dependency"])
    assert drift(awkward, "examples/demo/package.json", "{}", app(zod="^3")) == []
    assert drift(awkward, "packages/new/package.json", "{}", '{"dependencies": {"zod": "3"}}') == ["lacks zod"]


def test_cargo(awkward):
    root = '[workspace]\n[workspace.dependencies]\nlogging = { package = "log", version = "0.4" }\n'
    crate = '[package]\nname = "app"\n[dependencies]\nlogging.workspace = true\n'
    full = crate + "[target.'cfg(unix)'.dev-dependencies]\nrand = \"0.8\"\n"
    awkward.write({"Cargo.toml": root, "Cargo.lock": CARGO_LOCK})
    name = "app/Cargo.toml"
    assert drift(awkward, name, full, full.replace("0.8", "0.8.2")) == []
    assert drift(awkward, name, full, full + 'serde = "1"\n') == ["lacks serde"]
    assert drift(awkward, name, full, full.replace("0.8", "0.9")) == ["was made for another version of rand"]
    assert drift(awkward, name, full, crate) == ["still has rand as a dependency"]
    assert drift(awkward, "Cargo.toml", root, root.replace("0.4", "0.5")) == ["was made for another version of log"]


def test_uv(awkward):
    text = '[project]\ndependencies = ["Typing_Extensions <5, >=4.0", "lib>=1"]\n[dependency-groups]\ndev = ["six"]\n'
    awkward.write({"uv.lock": UV_LOCK})
    name = "app/pyproject.toml"
    assert drift(awkward, name, text, text + "[tool.ruff]\n") == []
    assert drift(awkward, name, text, text.replace('"six"', '"six>=1"')) == ["was made for another version of six"]
    assert drift(awkward, name, text, text.replace("six", "idna")) == ["lacks idna", "still has six as a dependency"]


def test_poetry(awkward):
    text = '[tool.poetry.dependencies]\npython = "^3.11"\nDjango = "^4.1"\n'
    awkward.write({"poetry.lock": '[[package]]\nname = "django"\nversion = "4.2.9"\n'})
    name = "pyproject.toml"
    assert drift(awkward, name, text, text.replace("^4.1", ">=4.2,<5")) == []
    assert drift(awkward, name, text, text.replace("^4.1", "^5")) == ["was made for another version of django"]
    assert drift(awkward, name, text, text + '[project]\ndependencies = ["six (>=1)"]\n') == ["lacks six"]


def test_no_lock_is_no_drift_and_an_unreadable_one_is_not_clean(awkward):
    assert isinstance(edit(awkward, "lockfile_drift", {"package.json": app()}), NotApplicable)
    awkward.write({"package-lock.json": "{"})
    assert isinstance(edit(awkward, "lockfile_drift", {"package.json": app(zod="3")}), NotChecked)
