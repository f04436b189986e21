"""Windows paths and environment variables, as words of a POSIX script that runs under WSL."""

import shlex

from interlinked_harness.core.effects import UNKNOWN
from interlinked_harness.core.lazy_regex import lazy_regex

_TEMP_FOLDER = lazy_regex(r"(?i)^[a-z]:/(?:users/[^/]++/appdata/local/|windows/)?te?mp(?=/|$)")
_DRIVE = lazy_regex(r"^([A-Za-z]):(?=/|$)")
_WSL_SHARE = lazy_regex(r"(?i)^//wsl(?:\$|\.localhost)/[^/]++")
_WILDCARD = lazy_regex(r"([*?]++)")
_NAME = lazy_regex(r"[A-Za-z_][A-Za-z0-9_]*+")
_VARIABLES = {
    **dict.fromkeys(("HOME", "USERPROFILE", "HOMEPATH"), '"$HOME"'),
    **dict.fromkeys(("TEMP", "TMP"), "/tmp"),
    **dict.fromkeys(("WINDIR", "SYSTEMROOT"), "/mnt/c/Windows"),
    **dict.fromkeys(("CD", "PWD"), '"$PWD"'),
    "APPDATA": '"$HOME"/AppData/Roaming',
    "LOCALAPPDATA": '"$HOME"/AppData/Local',
    "SYSTEMDRIVE": "/mnt/c",
    "HOMEDRIVE": "''",
}


def posix_path(path: str) -> str:
    path = _WSL_SHARE.sub("", _TEMP_FOLDER.sub("/tmp", path.replace("\\", "/")))
    return _DRIVE.sub(lambda drive: f"/mnt/{drive[1].lower()}", path)


def literal(text: str, *, starts_word: bool = True) -> str:
    """Quote text that may be a path. Its wildcards stay active, since Windows programs expand them even in quotes."""
    text = posix_path(text) if starts_word else text.replace("\\", "/")
    if starts_word and (text == "~" or text.startswith("~/")):
        return '"$HOME"' + literal(text[1:], starts_word=False)
    pieces = _WILDCARD.split(text.replace("*.*", "*"))
    return "".join(piece if piece[0] in "*?" else shlex.quote(piece) for piece in pieces if piece) or "''"


def variable(name: str) -> str:
    return f'"${{{name}}}"' if _NAME.fullmatch(name) else UNKNOWN


def environment_variable(name: str) -> str:
    return _VARIABLES.get(name.upper()) or variable(name.upper())
