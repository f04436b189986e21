"""Follows data back through pipes, substitutions, copies and archives, to see whether it began as a secret."""

import os
import re
from collections.abc import Iterable, Iterator
from enum import StrEnum

from interlinked_harness.core.effects import Command, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.files import real_path
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.credential_files import may_hold_credentials
from interlinked_harness.guard.exposure import hides_values
from interlinked_harness.guard.programs.http import HTTP_CLIENTS, STDIN_NAMES
from interlinked_harness.guard.programs.uploads import Upload
from interlinked_harness.shell.options import Options
from interlinked_harness.shell.readers import files_read_by
from interlinked_harness.shell.scope import absolute


class Secret(StrEnum):
    ENVIRONMENT = "environment"
    CREDENTIALS = "credentials"


_LONGEST_PATH = 1024
PROCESS_ENVIRONMENT = lazy_regex(r"/proc/[^/]++/(?:task/[^/]++/)?environ")
_AUTHENTICATION = lazy_regex(r"[\w-]{0,32}(?:auth|token|key|secret|cookie)[\w-]{0,32}:", re.I)
_WHOLE_ENVIRONMENT = lazy_regex(r"(?:\bos\.environ|\b(?:process|Bun)\.env|%ENV|\bENV\.to_\w+)\b(?!\[|\.(?!items|copy))")
_PRINTS_CREDENTIALS = lazy_regex(
    r"gh auth token|gcloud auth (?:\S+ )?print-|aws (?:configure (?:get|export-)|iam create-access-key|sts get-session)"
    r"|aws secretsmanager get-secret|az account get-access-token|security (?:find-\w+-password|dump-keychain)"
    r"|kubectl (?:get secrets? |config view)|vault (?:kv get|read)|op (?:read|item get)|gpg (?:-\S+ )*--export-secret"
    r"|heroku (?:config|auth:token)\b|history$"
)

_ARCHIVERS = {"tar", "gtar", "bsdtar", "zip", "7z", "7za"}
_COMPRESSORS = {"gzip": ".gz", "bzip2": ".bz2", "xz": ".xz", "zstd": ".zst", "gpg": ".gpg"}
_ENCODERS = {"pv", "age", "basenc", "uuencode", *_COMPRESSORS}
# What these print does not give away what they were given.
_OPAQUE = {"wc", "cksum", "md5", "md5sum", "shasum", "sha1sum", "sha256sum", "sha512sum", "ssh-keygen", *HTTP_CLIENTS}


def secret_in_file(path: str, home: str) -> Secret | None:
    """Return the kind of secret that a path holds, judged by its name alone.

    A folder counts if credentials are what it is for.
    """
    path = path[-_LONGEST_PATH:]
    if PROCESS_ENVIRONMENT.fullmatch(path):
        return Secret.ENVIRONMENT
    holds_them = path in (home, f"{home}/.config", f"{home}/.docker", f"{home}/.*")
    return Secret.CREDENTIALS if holds_them or may_hold_credentials(path) else None


def dumps_environment(command: Command) -> bool:
    if command.program == "env":
        options = Options(command.args, "-u --unset -C", in_order=True)
        return not options.has("-i", "-S") and all("=" in operand for operand in options.operands)
    if command.program in ("printenv", "export", "declare", "typeset"):
        options = Options(command.args)
        return not options.operands and not options.has("-f", "-F")
    if command.program == "jq":
        return "env" in command.args or "$ENV" in command.args
    if command.program in ("python", "node", "bun", "ruby", "perl"):
        return any(map(_WHOLE_ENVIRONMENT.search, command.args))
    return command.program == "set" and not command.args


def holding_fact(secret: Secret, path: str) -> str:
    """Return the fact that is stored to remember that a file holds a copy of a secret."""
    return f"holds {secret} {path}"


class Trace:
    """One search backwards from some data to the secrets that it may come from.

    Each command and file is visited once, so loops end and the cost stays linear.
    """

    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        self._seen: set[object] = set()

    def of_upload(self, upload: Upload, by: Command) -> Iterator[Secret]:
        yield from self._of_files(upload.files, by, as_value=False)
        yield from self._of_words(upload.values, as_value=True)
        for header in upload.headers:
            found = self._of_words([header], as_value=True)
            is_login = _AUTHENTICATION.match(header)
            yield from (secret for secret in found if secret is Secret.ENVIRONMENT or not is_login)

    def of_output(self, command: Command, *, as_value: bool = False) -> Iterator[Secret]:
        """Yield the kinds of secret that may reach a command's output.

        With `as_value` the output becomes an argument, where one setting picked from a file is ordinary.
        """
        pending = [command]
        while pending:
            command = pending.pop()
            if (command, as_value) in self._seen:
                continue
            self._seen.add((command, as_value))
            self._situation.pace.spend(1 + len(command.args) + len(command.stdin))
            if hides_its_input(command) or (as_value and _picks_one_value(command)):
                continue
            self._situation.pace.scan(sum(map(len, command.args)))
            if dumps_environment(command):
                yield Secret.ENVIRONMENT
            if not as_value and _PRINTS_CREDENTIALS.match(" ".join((command.program, *command.args[:4]))[:200]):
                yield Secret.CREDENTIALS
            yield from self._of_files(files_read(command), command, as_value=as_value)
            pending += (source for word in (*command.args, *command.stdin) for source in word.sources)

    def of_path(self, path: str) -> Iterator[Secret]:
        situation = self._situation
        path = os.path.normpath(path)
        if path in self._seen:
            return
        self._seen.add(path)
        situation.pace.spend(8 + len(situation.effects.writes) + len(situation.effects.commands) // 8)
        names = {path, real_path(path[:_LONGEST_PATH].replace("\0", ""))}
        yield from filter(None, (secret_in_file(name, situation.home) for name in names))
        writes = [write for write in situation.effects.writes if os.path.normpath(write.path) == path]
        for write in writes:
            if write.origin:
                yield from self.of_path(write.origin)
            elif write.by:
                yield from self.of_output(write.by)
        for command in situation.effects.commands:
            if path in packed_by(command):
                yield from self.of_output(command)
        if not any(write.mode == "replace" for write in writes):
            yield from (secret for secret in Secret if situation.may_know(holding_fact(secret, path)))

    def _of_words(self, words: Iterable[Word], *, as_value: bool) -> Iterator[Secret]:
        for word in words:
            for source in word.sources:
                yield from self.of_output(source, as_value=as_value)

    def _of_files(self, names: Iterable[Word], by: Command, *, as_value: bool) -> Iterator[Secret]:
        for name in names:
            if name in STDIN_NAMES:
                yield from self._of_words(by.stdin, as_value=as_value)
            elif name.startswith("/dev/fd/"):
                yield from self._of_words([name], as_value=as_value)
            else:
                yield from self.of_path(absolute(name, by.cwd))


def packed_by(command: Command) -> list[str]:
    """Return the paths of the archives and encoded copies that a command names as its output."""
    if command.program in _ARCHIVERS:
        names: list[str] = [*_archive(command)[0]]
        if command.program == "zip":
            names += [f"{name}.zip" for name in names if "." not in os.path.basename(name)]
    elif command.program in _COMPRESSORS or command.program in ("openssl", "base64", "age"):
        named = _values_after(command, "-o", "--output", "-out")
        suffix = _COMPRESSORS.get(command.program)
        names = [*named] or [name + suffix for name in Options(command.args).operands if suffix]
    else:
        return []
    return [os.path.normpath(absolute(name, command.cwd)) for name in names if name != "-"]


def _values_after(command: Command, *options: str) -> list[Word]:
    return [after for arg, after in zip(command.args, command.args[1:], strict=False) if arg in options]


def _archive(command: Command) -> tuple[list[Word], list[Word]]:
    """Return the archive that a command would write, and its members."""
    args = list(command.args)
    if command.program in ("zip", "7z", "7za"):
        listed = args[: args.index(Word("-x"))] if "-x" in args else args
        operands = Options(listed, "-P").operands
        if command.program != "zip":
            operands = operands[1:]  # 7z's first operand is its subcommand
        return operands[:1], operands[1:]
    if args and not args[0].startswith("-"):
        # tar's old style, as in `tar cfz out.tgz`: f goes last, so that the next word is read as its value.
        flags = args[0].replace("f", "")
        if "f" in args[0]:
            flags += "f"
        args[0] = Word(f"-{flags}")
    options = Options(args, "-f --file -C --directory --exclude -X --exclude-from -T --files-from -I")
    if not options.has("-c", "--create", "-r", "--append", "-u"):
        return [], []
    folder = options.value("-C", "--directory") or ""
    return options.values("-f", "--file"), [Word(os.path.join(folder, name)) for name in options.operands]


def files_read(command: Command) -> list[Word]:
    if command.program in _ARCHIVERS:
        return _archive(command)[1]
    if command.program == "openssl":
        return _values_after(command, "-in")
    names = Options(command.args).operands if command.program in _ENCODERS else files_read_by(command)
    return [name for name in names if name != "-"]


def hides_its_input(command: Command) -> bool:
    if command.program == "openssl":
        return "-pubout" in command.args or command.args[:1] in (("dgst",), ("sha256",), ("x509",), ("req",))
    return command.program in _OPAQUE or (command.program != "jq" and hides_values(command))


def _picks_one_value(command: Command) -> bool:
    if command.program in ("jq", "yq"):
        return any(arg.startswith(".") and arg[1:2].isalpha() for arg in Options(command.args).operands[:1])
    if command.program in ("grep", "rg", "sed"):
        is_one_name = any("=" in arg and "|" not in arg and len(arg) > 3 for arg in command.args)
        return is_one_name or Options(command.args).has("-o", "-m")
    return command.program in ("cut", "awk")
