"""Advice on files that may need updating along with an edited one, although no import links them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from interlinked_harness.checks.advice.exports import changes_its_names
from interlinked_harness.checks.advice.tip import Occasion, Tip, When
from interlinked_harness.core.project.files import env_template
from interlinked_harness.core.syntax.profiles import is_test
from interlinked_harness.core.text import listed

_MOST_NAMED = 6
_API_DOCUMENTS = [f"{name}.{ending}" for name in ("openapi", "swagger") for ending in ("yaml", "yml", "json")]
_MIGRATIONS = ("migrations", "db/migrations", "db/migrate", "alembic/versions", "drizzle")
_COMPLETIONS = ("completions", "completion", "contrib/completions")


def _followers(at: Occasion) -> Iterator[str]:
    """The files that may have to follow a change to this one, the surest first."""
    folder, name = os.path.split(at.name)
    stem, ending = os.path.splitext(name)
    words = set(re.split(r"[\W_]+", at.name.lower()))
    named = set(re.split(r"[\W_]+", stem.lower()))

    def beside(*names: str) -> Iterator[str]:
        return (each for name in names if (each := os.path.join(folder, name)) != at.name and at.has(each))

    def folders(*names: str) -> Iterator[str]:
        return (f"{name}/" for name in names if os.path.isdir(f"{at.tree}/{name}"))

    if name.lower().endswith((".json", ".toml")):  # as every manifest with a lock file does
        from interlinked_harness.checks.built_in.lockfile_drift import (
            nearest_locks,  # it imports a reader for each kind of lock
        )

        yield from (os.path.relpath(lock, at.tree) for lock in nearest_locks(Path(at.path), Path(at.tree)))
    if name == "go.mod":
        yield from beside("go.sum")
    if not at.is_code or is_test(at.name):
        return
    yield from at.summary.documents
    snapshots = (f"{stem}.{kind}{ending}.snap" for kind in ("test", "spec"))
    yield from beside(*(f"{up}__snapshots__/{each}" for each in snapshots for up in ("", "__tests__/")))
    if named & {"types", "type", "schema", "schemas", "interface", "interfaces"}:
        base = stem.partition(".")[0]
        yield from beside(f"{base}.schema.ts", f"{base}.schema.json", f"{base}.zod.ts")
    yield from beside(f"{stem}.pyi" if ending == ".py" else f"{stem}.d.ts")
    if at.summary.barrels and (at.when is When.DELETE or changes_its_names(at)):
        yield from at.summary.barrels
    yield from folders(os.path.join(folder, "__fixtures__"))
    if named & {"schema", "models", "migration"}:
        places = folders(os.path.join(folder, "migrations"), *_MIGRATIONS)
        yield from [f"a new migration in {place}" for place in places][:1]
    if at.summary.routes or words & {"handler", "handlers", "route", "routes", "api", "endpoint", "endpoints"}:
        yield from filter(at.has, _API_DOCUMENTS)
    if words & {"cli", "command", "commands"}:
        yield from folders(*_COMPLETIONS)
        if at.has("README.md"):
            yield "the usage in README.md"
    if named & {"config", "env", "settings"} and (template := env_template(Path(at.path), Path(at.tree))):
        yield os.path.relpath(template, at.tree)


def _propagation(at: Occasion) -> Iterator[tuple[str, str]]:
    if followers := list(dict.fromkeys(_followers(at))):
        yield str(followers), f"If you change {at.name}, these may need updating too: {listed(followers, _MOST_NAMED)}."


TIPS = (
    Tip(
        "change_propagation",
        0,
        "Documents that name the file, and the snapshots, schemas, stubs, barrels and lock files that go with it",
        When.EDIT | When.DELETE,
        _propagation,
        0.6,
    ),
)
