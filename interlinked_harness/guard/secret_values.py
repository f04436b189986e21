"""The credentials in a project's own secret files, so that they can be masked whatever their format."""

import os
import time
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.pace import Pace, Place
from interlinked_harness.core.project import git
from interlinked_harness.core.project.files import Stamp, stamp_of
from interlinked_harness.core.secrets.files import credentials_in
from interlinked_harness.core.secrets.redact import also_redact
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard import file_kinds as kinds
from interlinked_harness.guard.credential_files import is_public, may_hold_credentials, small_text

_FRESH_S = 30
_MOST_FILES = 100
_MOST_FOLDERS = 50
_SAMPLE_ENDINGS = ("example", "sample", "template", "dist")
_BARE_VALUE = lazy_regex(r"[\w+/.-]{16,512}={0,2}")
_SETTINGS = lazy_regex(r"(?i)\.(?:json|ya?ml|toml|ini|cfg|conf|properties|tfvars|xml)$|rc$")
_LOCAL_CODE = lazy_regex(r"(?i)(?:local|secret|credential)[^/]*\.(?:py|[cm]?[jt]s|php|rb|sh)$")


class SecretValues:
    """The credentials in one checkout's secret files. Listing the files runs git, so the result is cached."""

    def __init__(self, tree: str) -> None:
        self.tree = tree
        self.names: dict[str, str] = {}  # each value's name, with its file
        self.files: set[str] = set()  # those in which a value was found
        self._stamps: dict[str, Stamp | None] = {}
        self._listed_at = -float("inf")

    def is_stale(self, now: float) -> bool:
        return now - self._listed_at > _FRESH_S or any(_stamp(path) != stamp for path, stamp in self._stamps.items())

    def refresh(self, now: float) -> None:
        """Find and read the secret files again. This blocks, so call it on a thread."""
        paths = list(islice(filter(_may_be_secret, dict.fromkeys(self._outside_git())), _MOST_FILES))
        # A folder's stamp changes when a file is added to it.
        stamps = {path: _stamp(path) for path in (self.tree, *paths, *map(os.path.dirname, paths))}
        names: dict[str, str] = {}
        files: set[str] = set()
        for path in paths:
            text = assuming("", small_text, path, Pace(Place.KILLABLE))
            file, samples = os.path.relpath(path, self.tree), _samples_beside(path)
            found = {value: f"{name} in {file}" for name, value in credentials_in(text) if value not in samples}
            bare = text.strip("\ufeff\r\n ")
            if may_hold_credentials(path) and _BARE_VALUE.fullmatch(bare):  # as Rails' master key is
                found[bare] = file
            if found:
                names |= found
                files.add(path)
        self.names, self.files, self._stamps, self._listed_at = names, files, stamps, now
        also_redact(self.tree, names)

    def _outside_git(self) -> Iterator[str]:
        """The top folder's env files, the files that git does not track, and those just inside such a folder."""
        yield from (path for path in _entries(self.tree) if may_hold_credentials(path))
        listing = assuming(None, git.find, self.tree, "ls-files", "-z", "--others", "--directory") or b""
        paths = [f"{self.tree}/{os.fsdecode(name)}" for name in listing.split(b"\0") if name]
        yield from sorted((path for path in paths if not path.endswith("/")), key=lambda path: ".env" not in path)
        folders = (path.rstrip("/") for path in paths if path.endswith("/"))
        for folder in islice(filter(_may_hold_settings, folders), _MOST_FOLDERS):
            yield from _entries(folder)


@lru_cache(maxsize=16)
def of_tree(tree: str) -> SecretValues:
    return SecretValues(tree)


def own_values_in(text: str, path: str, situation: Situation) -> dict[str, str]:
    """The values in `text` that are credentials of the checkout in which `path` lies, each with its name."""
    secrets = of_tree(situation.tree_of(situation.real(path)) or situation.root)
    if secrets.is_stale(time.time()):
        situation.pace.will_wait()
        secrets.refresh(time.time())
    return {value: name for value, name in secrets.names.items() if value in text}


def _samples_beside(path: str) -> str:
    """Return the text of the templates beside a settings file, such as `.env.example`. Their values are public."""
    names = (f"{stem}.{ending}" for stem in {path, f"{os.path.dirname(path)}/.env"} for ending in _SAMPLE_ENDINGS)
    return "\n".join(assuming("", small_text, name, Pace(Place.KILLABLE)) for name in names)


def _may_be_secret(path: str) -> bool:
    is_settings = may_hold_credentials(path) or (_SETTINGS.search(path) and not is_public(path))
    return bool(is_settings or _LOCAL_CODE.search(path))


def _may_hold_settings(folder: str) -> bool:
    name = os.path.basename(folder)
    is_output = kinds.CACHES.match(name) or kinds.BUILD_OUTPUT.match(name) or kinds.DEPENDENCIES.match(name)
    return not is_output and name not in ("node_modules", ".interlinked")


def _entries(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return [each.path for each in islice(entries, 1_000) if each.is_file()]
    except OSError:
        return []


def _stamp(path: str) -> Stamp | None:
    return assuming(None, stamp_of, path)
