"""Works out how sensitive a file is. An agent that reads a sensitive file is "tainted", and may lose network access.

`taints.py` stores the result, and `rules/tainted_agents.py` acts on it.
"""

import fnmatch
import re
from collections.abc import Iterable

from interlinked_harness.core.config.policy import Sensitivity
from interlinked_harness.core.config.sensitivity import Level
from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.effects import Read
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.files import regular_size
from interlinked_harness.core.project.reading import current_text
from interlinked_harness.core.secrets.detect import find_secrets
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard import taints
from interlinked_harness.guard.credential_files import is_public
from interlinked_harness.guard.matching import glob_covers
from interlinked_harness.guard.taints import Taint

STEPS = "steps"  # the name of the counter of an agent's calls
BY_NAME = {
    Level.HIGHLY_CONFIDENTIAL: """*.pem *.key *.p12 *.pfx *.jks .ssh/id_* .aws/credentials .kube/config
        .config/gcloud/application_default_credentials.json .azure/accessTokens.json .azure/msal_token_cache*
        .oci/oci_api_key*""",
    Level.CONFIDENTIAL: ".env .env.* secrets/* secret/* credentials.json service-account*.json .gcloud/*",
    Level.INTERNAL: "config.local.*",
}

_PATTERNS = {
    level: lazy_regex("|".join(fnmatch.translate(f"*/{glob}") for glob in globs.split()), re.I)
    for level, globs in BY_NAME.items()
}
_LARGEST_SEARCHED = 1 << 20


def taints_so_far(situation: Situation) -> list[Taint]:
    if not situation.config.settings.taint_tracking.enabled:
        return []
    return situation.read(taints.of_agent, situation.agent)


def taint_of(read: Read, situation: Situation) -> Taint | None:
    """The taint that an agent gets if this file is shown to it, or None."""
    settings = situation.config.settings.taint_tracking
    if not settings.enabled or (read.by and read.by.remote) or assuming(0, regular_size, read.path) is None:
        return None
    path = situation.real(read.path)
    personal = _first_level(settings.file_sensitivity, path, situation)
    team = _first_level(situation.config.least_sensitivity, path, situation) or Level.PUBLIC
    level = max(personal or _level_by_name(path, situation), team, key=lambda each: each.rank)
    if level is Level.PUBLIC:
        return None
    return Taint(level, path, by_name_alone=not assuming(True, _has_credential, path, situation))


def _has_credential(path: str, situation: Situation) -> bool:
    return (regular_size(path) or 0) <= _LARGEST_SEARCHED and any(find_secrets(current_text(path, situation.pace)))


def _first_level(entries: Iterable[Sensitivity], path: str, situation: Situation) -> Level | None:
    return next((entry.level for entry in entries if glob_covers(entry.glob, path, situation)), None)


def _level_by_name(path: str, situation: Situation) -> Level:
    name = f"/{situation.name_of(path)}"
    level = next((level for level, pattern in _PATTERNS.items() if pattern.match(name)), None)
    return Level.PUBLIC if level is None or is_public(path) or assuming(False, situation.tracks, path) else level
