"""Tells whether a write would destroy what is in `.env`, a database or a state file, whichever tool makes it."""

import os
import re

from interlinked_harness.core.config.policy import Operation
from interlinked_harness.core.effects import UNKNOWN, Command, Write
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.files import regular_size
from interlinked_harness.core.project.reading import current_text
from interlinked_harness.core.secrets.files import settings_in
from interlinked_harness.core.secrets.redact import redact
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard import file_kinds as kinds
from interlinked_harness.guard.deletion import is_expendable
from interlinked_harness.guard.production import host_target
from interlinked_harness.guard.programs.mass_edits import is_for_tracked_files, passes_over
from interlinked_harness.guard.programs.system_files import described
from interlinked_harness.guard.stage_names import Stage
from interlinked_harness.guard.touches import Touch
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.scope import absolute

_KEEPS_THE_TARGET = {"-n", "--no-clobber", "--update=none", "-b"}
# A sed or perl command that deletes whole lines.
_DELETES_LINES = lazy_regex(r"(?:^|[/\d$!;{|#,])\s*d\s*(?:$|[;}])|\b(?:unless|if)\s+(?:!\s*)?m?/", re.M)
_SUBSTITUTION = lazy_regex(r"\bs([/|#,@])((?:\\.|(?!\1)[^\\])*)\1((?:\\.|(?!\1)[^\\])*)\1")
_TEST_FOR_A_FILE = lazy_regex(
    r"""(?:^|[;\n(]|&&|\bif)\s*+(?:\[\[?|test) (?P<negated>! )?-[efs] ["']?(?P<name>[\w./-]++)["']?(?: \]\]?)?"""
    r" ?(?P<link>\|\||&&|[;\n]\s*+then)\s*+$"
)
_PUT_ASIDE = lazy_regex(r"^(?:/var)?/tmp/|(?<![a-z])(?:backups?|archives?)(?![a-z])(?!$)|20\d\d-?\d\d-?\d\d")
_KEY_IN_PATTERN = lazy_regex(r"[A-Z][A-Z0-9_]{2,}")


def replaces_state(touch: Touch, situation: Situation) -> str | None:
    """Describe a write that loses some of an untracked state file, or return None. Adding a key loses nothing."""
    write, name = touch.write, os.path.basename(touch.path)
    if not write or Operation.EDIT not in touch.operations or write.mode == "append":
        return None
    if not kinds.STATE_FILES.match(name) or kinds.THROWAWAY.match(name):
        return None
    if touch.by and touch.by.program in ("cp", "mv") and not _KEEPS_THE_TARGET.isdisjoint(touch.by.args):
        return None
    if not regular_size(touch.path) or is_expendable(touch.path, situation):
        return None
    may_be_binary = not name.lower().startswith(".env")
    if is_for_tracked_files(write) or passes_over(write, touch.path, situation, may_be_binary=may_be_binary):
        return None
    if touch.by and _runs_only_if_missing(touch.by, touch.path, situation):
        return None
    is_a_link = touch.by is not None and touch.by.program == "ln"
    if (
        name.lower().startswith(".env")
        and not is_a_link
        and not _loses_settings(write, current_text(touch.path, situation.pace), situation)
    ):
        return None
    return None if situation.tracks(touch.path) else touch.description


def replaces_state_afar(write: Write, situation: Situation) -> str | None:
    """Describe a write that replaces a state file on another host, or return None.

    We cannot see that file. So a server counts unless its name shows that it is not production, and a container counts
    only in production.
    """
    name, by = os.path.basename(write.path), write.by
    if not by or write.mode != "replace" or not kinds.STATE_FILES.match(name) or kinds.THROWAWAY.match(name):
        return None
    if _PUT_ASIDE.search(write.path) or (by.program in ("cp", "mv") and not _KEEPS_THE_TARGET.isdisjoint(by.args)):
        return None
    outer = next(each for each in by.lineage() if not each.remote)
    stage = host_target(by, situation).stage
    is_a_server = outer.program in ("ssh", "scp", "rsync", "sftp", "ansible")
    return described(write) if stage is Stage.PRODUCTION or (is_a_server and stage is Stage.UNKNOWN) else None


def _runs_only_if_missing(command: Command, path: str, situation: Situation) -> bool:
    """Whether the command stands right after a test that the file is not there, as in `[ -f .env ] || cp …`."""
    script = situation.event.subject
    situation.pace.scan(len(script))
    if script.count(command.text) != 1:
        return False
    test = _TEST_FOR_A_FILE.search(script.partition(command.text)[0][-300:])
    if test is None or situation.real(absolute(test["name"], command.cwd)) != path:
        return False
    return bool(test["negated"]) != (test["link"] == "||")


def _loses_settings(write: Write, text: str, situation: Situation) -> bool:
    """Tell whether a write loses settings of an env file whose current content is `text`.

    Replacing the file must keep every value. An edit may change a value, unless that is a credential.
    """
    old = settings_in(text)
    if write.mode == "edit" and write.by and write.by.program in ("sed", "gsed", "perl"):
        return _script_loses_settings(write.by, old)
    if write.mode == "edit" and not write.is_whole:
        return False  # the result is not known, and the timeline has the file
    new_text = current_text(write.origin, situation.pace) if write.origin and not write.text else write.text
    if write.origin and not new_text:
        # An edited copy that is moved back is fine. Anything else is empty, or comes from where we cannot look.
        return not any(each.path == write.origin for each in situation.effects.writes)
    new = settings_in(new_text)
    lost = {key for key, value in old.items() if key not in new or (value and new[key] != value)}
    if write.mode == "edit":
        return any(key not in new or _is_credential(key, old[key]) for key in lost)
    return bool(lost)


def _script_loses_settings(command: Command, old: dict[str, str]) -> bool:
    """Whether an in-place script deletes lines, or puts something else in a credential's place."""
    options = Options(command.args, "-e --expression")
    scripts = options.values("-e", "--expression") or [each for each in options.operands if each][:1]
    for script in scripts:
        names = {name for name in _KEY_IN_PATTERN.findall(script) if any(name in key for key in old)}
        is_about_absent_keys = bool(_KEY_IN_PATTERN.search(script)) and not names and "!" not in script
        is_about_comments = script.lstrip("/^ ").startswith(("#", "$/"))
        if _DELETES_LINES.search(_SUBSTITUTION.sub(";", script)) and not (is_about_absent_keys or is_about_comments):
            return bool(old)
        for _, pattern, replacement in _SUBSTITUTION.findall(script):
            keys = [key for key in old if any(name in key for name in _KEY_IN_PATTERN.findall(pattern))]
            keeps_value = "&" in replacement or not any(mark in pattern for mark in "*+" + UNKNOWN)
            if not keeps_value and any(not replacement or _is_credential(key, old[key]) for key in keys):
                return True
    return False


def _is_credential(key: str, value: str) -> bool:
    line = f"{key}={value}"
    return bool(value) and redact(line) != line
