"""Tells from a name or an address whether it belongs to production, or to a stage such as staging."""

import fnmatch
from enum import Enum, auto

from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.guard.programs.hosts import is_loopback, read_address

_LONGEST_VALUE = 500
# `live` is also a word of many tools' names, such as live-server, so it counts only where a stage's name stands.
_PRODUCTION = lazy_regex(r"(?<![a-z])(?:(?:prod|production|prd)(?:db)?(?![a-z])|live(?:$|[.\d]|[-_]db))")
_REHEARSAL = lazy_regex(
    r"(?<![a-z])(?:dev|devel|development|devbox|staging|stage|stg|tests?|testing|e2e|ci|qa|uat|sandbox|preview|scratch"
    r"|local|localhost|minikube|(?:non|pre|not)[-_]?prod(?:uction)?)(?![a-z])|(?<![a-z])pr-?\d"
    r"|^(?:kind-|k3d-|docker-desktop|rancher-desktop|orbstack|colima)"
)
_COPY = lazy_regex(r"(?<![a-z])(?:copy|clone|snapshot|dump|like|mirror)(?![a-z])")
_TOP_LEVEL_DOMAIN = lazy_regex(r"(?<=\w)\.(?:dev|local|test)$")
_CREDENTIAL = lazy_regex(r"(?:password|pwd|secret|token|user|uid)\w{0,16}=[^\s;&]*+")
_BETWEEN_NAMES = lazy_regex(r"[\s,;:/=()?&]+")


class Stage(Enum):
    PRODUCTION = auto()
    REHEARSAL = auto()  # staging, development, tests, or this machine
    UNKNOWN = auto()


def stage_of(value: str, patterns: tuple[str, ...] = ()) -> tuple[Stage, str]:
    """Return the stage that a value names, and the part of it that says so. That part is never a password.

    `patterns` is the config's `production` list, which outranks what the words suggest.
    """
    value = _CREDENTIAL.sub("", value[:_LONGEST_VALUE].lower())
    if "://" in value:
        return _stage_of_url(value, patterns)
    place = value.rpartition("@")[2]
    names = [name for name in _BETWEEN_NAMES.split(place) if name]
    if listed := _listed([*names, place], patterns):
        return Stage.PRODUCTION, listed
    stages = {_stage_of_name(name): name for name in names}
    stage = next((each for each in Stage if each in stages), Stage.UNKNOWN)
    return stage, stages.get(stage, "")


def _stage_of_url(url: str, patterns: tuple[str, ...]) -> tuple[Stage, str]:
    """Find a URL's stage by its host, or failing that by its database.

    The host comes first because staging often keeps production's database name.
    """
    _, host, port, path = read_address("x://" + url.partition("://")[2].rpartition("@")[2])
    host, database = host or "localhost", path[1:].partition("/")[0].partition(";")[0]
    server = f"{host}:{port}" if port else host
    if listed := _listed([host, database, server, f"{host}/{database}", f"{server}/{database}"], patterns):
        return Stage.PRODUCTION, listed
    stage = _stage_of_name(host)
    if stage is not Stage.UNKNOWN or url.startswith("http"):
        return stage, host
    return _stage_of_name(database), database


def _listed(names: list[str], patterns: tuple[str, ...]) -> str | None:
    return next((name for name in names for each in patterns if name and fnmatch.fnmatchcase(name, each.lower())), None)


def _stage_of_name(name: str) -> Stage:
    if is_loopback(name):
        return Stage.REHEARSAL
    bare = _TOP_LEVEL_DOMAIN.sub("", name)
    if _PRODUCTION.search(bare):
        return Stage.REHEARSAL if _REHEARSAL.search(bare) or _COPY.search(bare) else Stage.PRODUCTION
    is_host = "." in bare and not bare.startswith(".")
    return Stage.REHEARSAL if _REHEARSAL.search(bare if is_host else name) else Stage.UNKNOWN
