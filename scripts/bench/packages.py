"""Fetch published releases with npm and pip, and keep them in the user's cache folder. None of their code is run."""

import email
import json
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

import platformdirs

CACHE = platformdirs.user_cache_path("interlinked-bench")


def files_of(release: str) -> dict[str, str]:
    """The files of `name@version` on npm, or of the wheel of `name==version` with a manifest made from it.

    A binary file is given as an empty one.
    """
    folder = CACHE / release.replace("/", "+")
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:", release]
        staging = Path(tempfile.mkdtemp(dir=CACHE))
        subprocess.run(
            pip if "==" in release else ["npm", "pack", release], cwd=staging, capture_output=True, check=True
        )
        staging.rename(folder)
    (archive,) = folder.iterdir()
    if archive.suffix == ".whl":
        with zipfile.ZipFile(archive) as wheel:
            contents = {
                name: wheel.read(name) for name in wheel.namelist() if ".dist-info/" not in name and name[-1] != "/"
            }
            metadata = wheel.read(next(name for name in wheel.namelist() if name.endswith(".dist-info/METADATA")))
        needs = email.message_from_bytes(metadata).get_all("Requires-Dist", [])
        contents["pyproject.toml"] = f"[project]\ndependencies = {json.dumps(needs)}\n".encode()
    else:
        with tarfile.open(archive) as package:
            members = ((member.name.partition("/")[2], package.extractfile(member)) for member in package)
            contents = {name: file.read() for name, file in members if file}
    own = {name: content for name, content in contents.items() if ".." not in name and name[:1] != "/"}
    return {name: "" if b"\0" in content else content.decode(errors="replace") for name, content in own.items()}
