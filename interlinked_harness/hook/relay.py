"""interlinked-hook --runner NAME --event NAME [--scope user] < payload

Hands an agent's hook payload to the project's daemon and prints the reply.
"""

# This runs twice per tool call under `python -IS`, so it parses nothing and imports only built-in modules.
import _socket
import posix
import sys

PROTOCOL = "interlinked/1"
SILENCE_S = 2.0  # a daemon that is still working says so more often than this
READ_LIMIT = (32 << 20) + 1  # one byte past what is accepted
PACKAGE = __file__.rpartition("/hook/")[0]
# Frozen: a new agent does not belong here. The launcher names the variable that holds the session's folder, with
# --folder-variable. This table serves only the launchers written before that option, which an upgrade does not
# rewrite, and `interlinked-hook`, which runs without a launcher.
_RELEASED_FOLDER_VARIABLES = {
    "claude": "CLAUDE_PROJECT_DIR",
    "copilot": "COPILOT_PROJECT_DIR",
    "cursor": "CURSOR_PROJECT_DIR",
}
# The events that `interlinked-hook` refuses when the package cannot be imported. A launcher has its own list.
GATES = ("", "PreToolUse", "PermissionRequest", "preToolUse", "BeforeTool", "execute.before", "tool_call")


def build_id() -> str:
    """Identify the installed build by the package's `__init__.py`, which every install writes anew."""
    status = posix.stat(PACKAGE + "/__init__.py")
    return f"{status.st_ino:x}-{status.st_mtime_ns:x}"


def find_root(start: str) -> str:
    """Find the nearest folder with `.git` or `.interlinked`; for a linked worktree, its main checkout."""
    folder = start
    while folder:
        try:
            with open(folder + "/.git", "rb", buffering=0) as link:
                main, worktrees, _ = link.read(4096)[8:].decode(errors="surrogateescape").partition("/.git/worktrees/")
            return (main if main[:1] == "/" else f"{folder}/{main}") if worktrees else folder
        except OSError as error:
            if isinstance(error, IsADirectoryError) or posix.access(folder + "/.interlinked", 0):
                return folder
        folder = folder.rpartition("/")[0]
    return start


def spare_folder(root: str, state: str) -> str:
    """Return the folder for a project's socket when that is not in the project."""
    return f"{state}/sockets{root}"


def home_id(state: str) -> str:
    """Tell a state folder from another home's, which may have the same path in a container."""
    return f"{posix.stat(state).st_ino:x}"


def _connect(connection: _socket.socket, folder: str) -> bool:
    try:
        posix.chdir(folder)  # a socket's full path could be too long to connect to
        status = posix.lstat("harness.sock")
        is_ours = status.st_mode >> 12 == 0o14 and status.st_uid == posix.geteuid()
        return is_ours and connection.connect_ex("harness.sock") == 0
    except OSError:
        return False


def exchange(root: str, runner: str, event: str, payload: bytes, state: str = "") -> tuple[int, bytes, bytes] | None:
    """Send a request to the project's daemon, and return the exit code, stdout and stderr of its reply.

    Returns None unless all of the reply came. Leaves the process in another folder.
    """
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        state = state or posix.environ.get(b"INTERLINKED_STATE_DIR", b"").decode(errors="surrogateescape")
        connection.settimeout(SILENCE_S)
        posix.chdir(root)
        root = posix.getcwd()
        is_in_state = state and _connect(connection, spare_folder(root, state))
        if not (is_in_state or _connect(connection, root + "/.interlinked")):
            return None
        sender = f"{build_id()}@{home_id(state)}" if state and posix.access(state, 0) else build_id()
        connection.sendall(f"{PROTOCOL} {sender} {runner} {event} {len(payload)}\n".encode() + payload)
        reply = b""
        while chunk := connection.recv(65536):
            reply += chunk
        head, body = reply.lstrip(b".").split(b"\n", 1)
        code, stdout_size, stderr_size = map(int, head.split(b" "))
        if code > 255 or not head.replace(b" ", b"").isdigit():  # `int` also takes a sign, and an exit code wraps round
            return None
    except (OSError, ValueError):
        return None
    finally:
        connection.close()
    return (code, body[:stdout_size], body[stdout_size:]) if len(body) == stdout_size + stderr_size else None


def main() -> None:
    if "--help" in sys.argv:
        sys.exit(print(__doc__))
    options = dict(zip(sys.argv[1::2], sys.argv[2::2], strict=False))
    runner, event = options.get("--runner", "claude-code"), options.get("--event", "")
    payload = sys.stdin.buffer.read(READ_LIMIT)
    while len(payload) == READ_LIMIT and sys.stdin.buffer.read(1 << 20):
        pass
    # Where the session started, not where the agent has moved to since.
    variable = options.get("--folder-variable", _RELEASED_FOLDER_VARIABLES.get(runner.partition("-")[0], ""))
    start = posix.environ.get(variable.encode(), b"").decode(errors="surrogateescape")
    if options.get("--scope") == "user":
        runner += "/user"
    try:
        posix.chdir(start or ".")
        start = posix.getcwd()
    except OSError:
        pass
    is_worth_trying = start and options.get("--daemon") != "silent"  # as the native relay has just found it
    reply = exchange(find_root(start), runner, event, payload) if is_worth_trying else None
    if reply is None:
        reply = without_daemon(start, runner, event, payload)
    sys.stdout.buffer.write(reply[1])
    sys.stdout.flush()
    posix.write(2, reply[2])
    posix._exit(reply[0])


def without_daemon(start: str, runner: str, event: str, payload: bytes) -> tuple[int, bytes, bytes]:
    import gc
    import os
    import site

    gc.set_threshold(200_000)  # the imports make many objects and no garbage
    try:
        if sys.flags.no_site:
            site.main()
            site.addsitedir(PACKAGE.rpartition("/")[0])
        from interlinked_harness.hook.fallback import answer

        return answer(start, runner, event, payload)
    except Exception as error:
        if launcher := os.environ.get("INTERLINKED_LAUNCHER"):
            import subprocess

            environment = os.environ | {"INTERLINKED_BROKEN": "1"}
            run = subprocess.run(
                [launcher, *sys.argv[1:]], input=payload, env=environment, capture_output=True, check=False
            )
            return run.returncode, run.stdout, run.stderr
        message = f"interlinked-hook is broken ({error!r}). Reinstall it.\n"
        return 2 if event in GATES else 1, b"", message.encode()
