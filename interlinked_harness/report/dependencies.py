"""Lists the dependencies that a session has added to the project's manifests."""

import os
import re
from collections.abc import Iterator

from interlinked_harness.core.doubt import CannotRead
from interlinked_harness.report.session import Session
from interlinked_harness.report.settings_files import table_of
from interlinked_harness.report.values import Dependency

_MANIFEST = re.compile(r"package\.json|pyproject\.toml|Cargo\.toml|go\.mod|requirements[\w.-]*\.(?:txt|in)")
_AS_A_LIST = re.compile(r"project\.(?:optional-)?dependencies|dependency-groups\.|tool\.uv\.dev-dependencies")
_AS_A_KEY = re.compile(
    r"(?:.*\.)?[\w-]*[dD]ependencies\.(.+?)(?:\.(?:version|features|path|git|workspace|extras|optional))?"
)
_NAME = re.compile(r"[A-Za-z0-9][\w.-]*")


def added_in(session: Session) -> Iterator[Dependency]:
    for path, trail in session.trails.items():
        if _MANIFEST.fullmatch(os.path.basename(path)) and path not in session.ignored:
            try:
                before, after = (_names(path, session.text(each)) for each in (trail[0].before, trail[-1].after))
            except CannotRead:  # the syntax check reports a manifest that is broken
                continue
            yield from (Dependency(name, session.name_of(path)) for name in sorted(after - before))


def _names(path: str, text: str) -> set[str]:
    if path.endswith("go.mod"):
        return set(re.findall(r"(?m)^(?:require |\t)(\S+) v\S+$", text))
    if path.endswith((".txt", ".in")):
        return {name[0].lower() for line in text.splitlines() if (name := _NAME.match(line))}
    names: set[str] = set()
    for key, values in table_of(path, text).items():
        if _AS_A_LIST.match(key):
            names.update(name[0].lower() for each in values if (name := _NAME.match(each)))
        elif name := _AS_A_KEY.fullmatch(key):
            names.add(name[1])
    return names
