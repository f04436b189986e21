"""Model the library calls that delete or write files, or start other programs."""

import os
import shlex

from interlinked_harness.core.effects import UNKNOWN, Word
from interlinked_harness.shell.inline.library import Model, by_name, subject_of
from interlinked_harness.shell.inline.process import Process
from interlinked_harness.shell.inline.values import (
    OPAQUE,
    Invocation,
    Items,
    OpenFile,
    Thing,
    Value,
    flattened,
    matching,
    text_of,
)
from interlinked_harness.shell.launch import SHELLS
from interlinked_harness.shell.scope import absolute

_CONTENT = "<content>"


def _deleting(*, recursive: bool) -> Model:
    def delete(call: Invocation, process: Process) -> None:
        takes_many = process.language in ("perl", "ruby")
        given = call.plain if takes_many else [call.arg(0, "path")]
        names = [call.receiver] if isinstance(call.receiver, Word) else flattened(given)
        for name in names:
            expands = call.name.startswith(("rimraf", "del")) and "*" in name
            is_recursive = recursive or call.option("recursive") not in (None, "false")
            process.delete(matching(name) if expands else name, recursive=is_recursive)

    return delete


def _open(call: Invocation, process: Process) -> Value:
    is_method = isinstance(call.receiver, Word)
    path = call.receiver if isinstance(call.receiver, Word) else call.text(0, "file")
    mode = "w" if call.method == "createWriteStream" else call.text(0 if is_method else 1, "mode")
    if set(mode) & set("wax"):
        process.write(path, "", appends="a" in mode or call.option("flags") == "a")
    return OpenFile(path)


def _perl_open(call: Invocation, process: Process) -> None:
    described = " ".join(flattened(call.plain[1:])).strip()
    if described.startswith(">"):
        process.write(Word(described.lstrip("> ")), UNKNOWN, appends=described.startswith(">>"))
    elif described.startswith(("|", "-|")) or described.endswith("|"):
        process.start_shell(described.lstrip("-|").rstrip("|"))


def _write_to_open_file(call: Invocation, process: Process) -> None:
    files = [each for each in (call.receiver, *call.plain, call.option("file")) if isinstance(each, OpenFile)]
    text = "".join(flattened(each for each in call.plain if not isinstance(each, OpenFile)))
    if files:
        process.write(files[0].path, text if call.method != "dump" else UNKNOWN, appends=True)
    elif isinstance(call.receiver, Word):  # Ruby's Pathname
        process.write(call.receiver, text, appends=False)


def _write_whole(call: Invocation, process: Process) -> None:
    text = call.text(0 if isinstance(call.receiver, Word) else 1)
    appends = "append" in call.method or call.option("flag", "mode") == "a" or Thing("FILE_APPEND") in call.args
    process.write(subject_of(call), "" if "truncate" in call.method else text, appends=appends)


def _read(call: Invocation, process: Process) -> Value:
    path = call.receiver.path if isinstance(call.receiver, OpenFile) else subject_of(call)
    process.read(path)
    return Thing(_CONTENT, holds=frozenset(() if UNKNOWN in path or path.pattern else (path,)))


def _print(call: Invocation, process: Process) -> Value | None:
    """Model `print` and similar calls. Printing a file's content unchanged is treated as `cat`."""
    if call.option("file") is not None:
        _write_to_open_file(call, process)
    elif process.language == "awk":
        return call.arg(0)  # for the command that it is piped to
    elif process.script_file is None:
        for each in call.args:
            if (
                isinstance(each, Thing)
                and each.name in (_CONTENT, f"{_CONTENT}.toString", f"{_CONTENT}.strip")
                and each.holds
            ):
                process.start(["cat", "--", *each.holds])
    return None


def _running(*program: str) -> Model:
    return lambda call, process: process.start([*program, "--", *flattened(call.plain[:2])])


def _folder_of(call: Invocation) -> str:
    folder = call.option("cwd", "chdir")
    return "." if folder is None else text_of(folder)


def _start(call: Invocation, process: Process) -> None:
    """Model a call that starts a program.

    A single string is a shell command line. A list, or several strings, are a program and its arguments.
    """
    given = call.plain or [call.option("args", "cmd") or OPAQUE]
    if process.language == "awk":
        script = call.text(1) if len(given) > 1 and call.text(0).rpartition("/")[2] in SHELLS else call.text(0)
        process.start_shell(script)
        return
    if process.language in ("python", "php", "lua") or call.method == "popen":
        given = given[:1]
    argv = flattened([*given, *([extra] if call.plain and (extra := call.option("args")) else [])])
    stdin = call.option("input")
    is_line = not isinstance(given[0], Items) and len(argv) == 1
    if is_line or call.option("shell") == "true" or isinstance(stdin, Word):
        line = " ".join(argv) if is_line or stdin is None else shlex.join(argv)
        feed = f"printf %s {shlex.quote(stdin)} | " if isinstance(stdin, Word) else ""
        process.start_shell(feed + line, _folder_of(call))
    else:
        process.start(argv, _folder_of(call))


def _kill(call: Invocation, process: Process) -> None:
    named = call.arg(1)
    signal = named.name.rpartition(".")[2] if isinstance(named, Thing) else text_of(named)
    if UNKNOWN not in call.text(0):
        process.start(["kill", f"-{signal or 'TERM'}", call.text(0)])


def _change_folder(call: Invocation, process: Process) -> None:
    process.cwd = os.path.normpath(absolute(call.text(0), process.cwd))


SYSTEM = by_name(
    {
        """*.rmtree *.remove_tree *.rm_rf FileUtils.rm_r FileUtils.remove_dir *.remove_entry *.remove_entry_secure
        ruby:rm_r fs.remove fs.removeSync fs.emptyDir *.emptyDirSync rimraf rimraf.sync *.rimraf *.rimrafSync
        del.deleteSync del.deleteAsync *.deleteDirectory""": _deleting(recursive=True),
        """os.remove os.unlink .unlink unlink fs.unlink *.unlinkSync fs.rm *.rmSync fs.rmdir *.rmdirSync Deno.remove
        Deno.removeSync File.delete File.unlink FileUtils.rm FileUtils.rm_f FileUtils.remove FileUtils.remove_file
        pathlib.unlink""": _deleting(recursive=False),
        "python:open php:fopen io.open codecs.open File.open File.new .open fs.openSync *.createWriteStream": _open,
        "perl:open": _perl_open,
        ".write .writelines .puts php:fwrite php:fputs json.dump yaml.dump": _write_to_open_file,
        """.write_text .write_bytes *.writeFileSync *.appendFileSync fs.writeFile fs.appendFile fs.outputFileSync
        Bun.write Deno.writeTextFile Deno.writeTextFileSync File.write IO.write file_put_contents os.truncate
        fs.truncateSync File.truncate""": _write_whole,
        """.read .read_text .read_bytes *.readFileSync fs.readFile Deno.readTextFile Deno.readTextFileSync File.read
        IO.read file_get_contents""": _read,
        "print puts echo console.log sys.stdout.write process.stdout.write": _print,
        "shutil.move os.rename os.replace fs.renameSync fs.rename FileUtils.mv File.rename": _running("mv"),
        "shutil.copy shutil.copy2 shutil.copyfile fs.copyFileSync fs.cpSync FileUtils.cp": _running("cp"),
        """os.system os.popen os.execute io.popen subprocess.run subprocess.call subprocess.check_call
        subprocess.check_output subprocess.Popen subprocess.getoutput subprocess.getstatusoutput pty.spawn pexpect.run
        asyncio.create_subprocess_shell child_process.exec child_process.execFile child_process.spawn *.execSync
        *.execFileSync *.spawnSync Bun.spawn Bun.$ bun.$ zx.$ js:$ execa.execa execa.execaSync shelljs.exec Deno.run
        Deno.Command system ruby:exec perl:exec php:exec ruby:spawn shell_exec passthru popen proc_open Kernel.system
        Process.spawn IO.popen Open3.capture2 Open3.capture2e Open3.capture3 Open3.popen3""": _start,
        "os.execv os.execvp": lambda call, process: process.start(flattened([call.arg(1)])),
        "os.execl os.execlp": lambda call, process: process.start(flattened(call.plain[1:])),
        "asyncio.create_subprocess_exec": lambda call, process: process.start(flattened(call.plain), _folder_of(call)),
        "os.kill process.kill": _kill,
        "*.chdir FileUtils.cd": _change_folder,
    }
)
