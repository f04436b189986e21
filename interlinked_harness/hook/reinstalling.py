"""Works out how this install could be repaired, for the message that a broken one gives."""

import json
import shlex
import sys
import sysconfig
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlsplit

_DISTRIBUTION = "interlinked-harness"


def reinstall_command() -> str:
    """Return the shell command that puts this install back where it is, from where it came."""
    source, prefix = shlex.join(_source()), Path(sys.prefix)
    if (prefix / "pipx_metadata.json").exists():
        return f"pipx install --force {source}"
    if (prefix / "uv-receipt.toml").exists():
        return f"uv tool install --force {source}"
    install = f"{shlex.quote(sys.executable)} -m pip install --force-reinstall {source}"
    if sys.prefix == sys.base_prefix:
        return install
    base = Path(sys.base_prefix, "bin", f"python{sysconfig.get_python_version()}")
    return f"{shlex.join([str(base), '-m', 'venv', sys.prefix])} && {install}"


def _source() -> list[str]:
    origin = json.loads(metadata.distribution(_DISTRIBUTION).read_text("direct_url.json") or "{}")
    url = origin.get("url", _DISTRIBUTION)
    if "vcs_info" in origin:
        return [f"{origin['vcs_info']['vcs']}+{url}"]
    place = unquote(urlsplit(url).path) if url.startswith("file:") else url
    return ["-e", place] if origin.get("dir_info", {}).get("editable") else [place]
