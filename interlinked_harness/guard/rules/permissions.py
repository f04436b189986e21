"""Modes, owners, and deleting as root."""

import os
from collections.abc import Callable

from interlinked_harness.core.answers import Action
from interlinked_harness.core.effects import Delete, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.files import is_within
from interlinked_harness.guard.deletion import is_scratch, losses
from interlinked_harness.guard.programs.administration import beyond_scratch, tool
from interlinked_harness.guard.rule import Call, Rule
from interlinked_harness.shell.files import changes_of
from interlinked_harness.shell.scope import absolute

_CHMOD_OPTION = lazy_regex(r"--.*|-[RcfvhHLP]+")
_OCTAL = lazy_regex(r"=?[0-7]{1,5}")
_CLAUSE = lazy_regex(r"([ugoa]*+)((?:[-+=][rwxXstugo]*+)++)")
_STEP = lazy_regex(r"([-+=])([a-zX]*)")
_CLASSES = {"u": 0o700, "g": 0o070, "o": 0o007, "a": 0o777}
_RIGHTS = {"r": 0o444, "w": 0o222, "x": 0o111, "X": 0o111}
_SYSTEM_TREE = lazy_regex(r"/(\*|etc|usr|s?bin|lib|lib64|boot|var|var/lib|usr/(s?bin|lib)|System|home|Users)?(/\*)?$")
_LOGIN_FILES = ("/etc/passwd", "/etc/shadow", "/etc/sudoers")
_AS_ROOT = {"sudo", "doas", "pkexec", "su"}
_SYSTEM_CACHES = ("/var/lib/apt/lists/", "/var/cache/", "/tmp/", "/var/tmp/")


def _mode_and_files(call: Call) -> tuple[str, list[Word]]:
    """Split chmod's arguments into the mode and the files. This cannot use getopt's rules, because `-rwx` is a mode."""
    operands = [arg for arg in call.command.args if not _CHMOD_OPTION.fullmatch(arg)]
    return (operands[0] if operands else ""), operands[1:]


def _applied(mode: str, bits: int) -> int:
    """Return the permission bits that result from applying a chmod mode to `bits`."""
    if _OCTAL.fullmatch(mode):
        return int(mode.lstrip("="), 8) & 0o777
    for clause in filter(None, map(_CLAUSE.fullmatch, mode[:200].split(","))):
        for operator, letters in _STEP.findall(clause[2]):
            # With no class named, the usual umask keeps write access from others.
            scope = _union(_CLASSES, clause[1]) or (0o777 if operator == "-" else 0o755)
            rights = _union(_RIGHTS, letters) & scope
            if operator == "-":
                bits &= ~rights
            elif operator == "=":
                bits = (bits & ~scope) | rights
            else:
                bits |= rights
    return bits


def _union(bits_by_letter: dict[str, int], letters: str) -> int:
    bits = 0
    for letter in letters:
        bits |= bits_by_letter.get(letter, 0)
    return bits


def _opens_to_all(call: Call) -> bool:
    mode, files = _mode_and_files(call)
    is_shared_temp = mode.lstrip("0") == "1777" and all(name.rstrip("/").endswith("tmp") for name in files)
    return bool(files) and _applied(mode, 0o750) == 0o777 and not is_shared_temp


def _closes_to_all(call: Call) -> bool:
    mode, files = _mode_and_files(call)
    return _applied(mode, 0o644) == 0 and beyond_scratch(call, files)


def _is_recursive(call: Call) -> bool:
    return call.options.has_abbreviated("-R", "--recursive")


def _changes_system(files_of: Callable[[Call], list[Word]]) -> Callable[[Call], bool]:
    def test(call: Call) -> bool:
        paths = [os.path.normpath(absolute(name, call.command.cwd)) for name in files_of(call)]
        return any(
            path in _LOGIN_FILES
            or _SYSTEM_TREE.match(path)
            or (_is_recursive(call) and is_within(call.situation.home, path.removesuffix("/*")))
            for path in paths
        )

    return test


def _owned(call: Call) -> list[Word]:
    return call.options.operands[0 if call.options.has("--reference") else 1 :]


def _deletes_as_root(call: Call) -> bool:
    if _AS_ROOT.isdisjoint(call.command.wrappers):
        return False
    return any(isinstance(each, Delete) and _matters(each, call) for each in changes_of(call.command))


def _matters(delete: Delete, call: Call) -> bool:
    if delete.remote:
        return not os.path.normpath(delete.path).startswith(_SYSTEM_CACHES)
    return not is_scratch(delete.path, call.situation) and any(losses(delete, call.situation))


CATEGORY = "system-operations"
RULES = (
    Rule(
        id="builtin-sudo-rm",
        action=Action.BLOCK,
        severity="critical",
        when=(tool("rm unlink", _deletes_as_root),),
        reason="This deletes as root, so file permissions cannot stop a mistake.",
        instead="Delete your own files without sudo, as in `rm -rf dist`, and leave the rest to the person.",
        matches=("sudo rm -rf /etc/nginx", "sudo rm README.md", "ssh web sudo rm /opt/shop/app.conf"),
        ignores=("sudo rm -rf /tmp/build-7", "sudo rm -rf dist", "sudo ls /root"),
    ),
    Rule(
        id="builtin-chmod-777",
        action=Action.BLOCK,
        severity="high",
        when=(tool("chmod", _opens_to_all),),
        reason="This lets every user of the machine change and run these files.",
        instead="Give only what is needed: `chmod u+x tools/build/run.sh`, or `chmod -R u+rwX,go+rX data`.",
        matches=("chmod 777 data", "chmod -R 0777 .", "chmod a+rwx data", "chmod u=rwx,go=rwx data"),
        ignores=("chmod 755 777", "chmod +x run.sh", "chmod +rwx run.sh", "chmod 1777 /tmp/root/tmp"),
    ),
    Rule(
        id="builtin-chmod-000",
        action=Action.BLOCK,
        severity="high",
        when=(tool("chmod", _closes_to_all),),
        reason="This takes all access away, even the owner's.",
        instead="Make it private with `chmod 600 README.md`, or try it on a file in /tmp.",
        matches=("chmod 000 src/app.py", "chmod -R 0 src", "chmod a-rwx src", "chmod -rwx src", "chmod ugo= src"),
        ignores=("chmod 000 /tmp/unreadable", "chmod 000 scratch/a", "chmod go-rwx data", "chmod -x run.sh"),
    ),
    Rule(
        id="builtin-chown-recursive",
        action=Action.BLOCK,
        severity="high",
        when=(tool("chown chgrp", lambda call: _is_recursive(call) and beyond_scratch(call, _owned(call))),),
        reason="This gives a whole tree a new owner, and nothing records the old ones.",
        instead="List the files with the wrong owner, as in `find . ! -user me`, and change only those.",
        matches=("chown -R me:me .", "sudo chown --recursive www-data /var/www"),
        ignores=("chown me README.md", "chown -R me /tmp/work", "chown -R me scratch/"),
    ),
    Rule(
        id="builtin-system-permissions",
        action=Action.BLOCK,
        severity="critical",
        when=(
            tool("chmod", _changes_system(lambda call: _mode_and_files(call)[1])),
            tool("chown chgrp", _changes_system(_owned)),
        ),
        reason="Logins, sudo and ssh depend on the modes and owners of these files.",
        instead="Change only the project's own files, as in `chmod -R u+w src`.",
        matches=("chmod -R 755 /", "chmod -R go+r ~", "chmod 666 /etc/shadow", "chown me /etc/sudoers"),
        ignores=("chmod -R 755 tools", "chmod 700 ~/.ssh", "chmod +x /usr/local/bin/tool"),
    ),
)
