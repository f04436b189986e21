"""Makes the programs of a Yarn Plug'n'Play install runnable.

Such a project has no node_modules. Its packages stay in zip files, which Node can read only once it has loaded the
project's .pnp.cjs. So we lay out a small stand-in for node_modules in our own cache, with a script for each program.
Yarn itself is not run, since Corepack might download it.
"""

import contextlib
import hashlib
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

import msgspec

from interlinked_harness.core.project.files import stamp_of

VIEW_VARIABLE = "INTERLINKED_VIEW"

_LISTING_TIMEOUT_S = 30
# Prints the packages that a folder's workspace depends on, after those of the top workspace.
_LIST_PACKAGES = """
const fs = require("fs"), path = require("path"), [manifest, folder] = process.argv.slice(1);
const pnp = require(manifest), found = [];
pnp.setup();
const isScript = (file) => /\\.[cm]?js$/.test(file) || /^#!.*node/.test(fs.readFileSync(file, "latin1"));
for (const issuer of [path.dirname(manifest) + "/", folder + "/"]) {
  const owner = pnp.findPackageLocator(issuer);
  for (const name of owner ? pnp.getPackageInformation(owner).packageDependencies.keys() : []) {
    try {
      const location = pnp.resolveToUnqualified(name, issuer, {considerBuiltins: false});
      const {bin = {}, version = ""} = JSON.parse(fs.readFileSync(path.join(location, "package.json"), "utf8"));
      const programs = Object.entries(typeof bin === "string" ? {[path.basename(name)]: bin} : bin)
        .map(([program, file]) => [path.basename(program), path.join(location, file)])
        .filter(([, file]) => isScript(file));
      found.push({name, version, location, programs: Object.fromEntries(programs)});
    } catch {}  // it is optional, or for another platform
  }
}
console.log(JSON.stringify(found));
"""
# Yarn goes by a file's path to tell what it may import, and knows nothing of the files in a view of the project.
# An import of a workspace must also stay in the view, or the look back would meet the edited files as they are now.
_SEE_THROUGH_VIEW = f"""
const view = process.env.{VIEW_VARIABLE};
if (view) {{
  const real = (file) => (file && file.startsWith(view + "/") ? file.slice(view.length) : file);
  const {{resolveToUnqualified, findPackageLocator}} = pnp;
  pnp.findPackageLocator = (file) => findPackageLocator(real(file));
  pnp.resolveToUnqualified = (name, issuer, options) => {{
    const found = resolveToUnqualified(name, real(issuer), options);
    return found && issuer !== real(issuer) && !found.includes("/node_modules/") ? view + found : found;
  }};
  const fs = require("fs");
  const staying = (resolve) => (file, ...rest) => (String(file).startsWith(view + "/") ? file : resolve(file, ...rest));
  fs.realpathSync = Object.assign(staying(fs.realpathSync), {{native: staying(fs.realpathSync.native)}});
}}
"""


class _Package(msgspec.Struct):
    name: str
    version: str
    location: str
    programs: dict[str, str]


def manifest_in(folders: Iterable[Path]) -> Path | None:
    files = (folder / name for folder in folders for name in (".pnp.cjs", ".pnp.js"))
    return next(filter(os.path.isfile, files), None)


def program_folder(manifest: Path, folder: Path, caches: Path, search_path: str) -> Path | None:
    """Return a folder with the programs that `yarn run` has in `folder`, or None if the install cannot be loaded."""
    node = shutil.which("node", path=search_path)
    if node is None:
        return None
    key = repr((manifest, stamp_of(str(manifest)), folder, _SEE_THROUGH_VIEW))
    top = caches / f"yarn-{hashlib.sha256(os.fsencode(key)).hexdigest()[:16]}"
    if not top.is_dir():
        packages = _packages(node, manifest, folder)
        if not any(each.programs for each in packages):  # perhaps the zip files are yet to be fetched
            return None
        caches.mkdir(parents=True, exist_ok=True)
        staged = Path(tempfile.mkdtemp(dir=caches))
        _lay_out(staged, top, manifest, packages)
        with contextlib.suppress(OSError):  # another worker was quicker
            staged.rename(top)
    os.utime(top)  # one that goes unused is deleted
    return top / ".bin"


def _packages(node: str, manifest: Path, folder: Path) -> list[_Package]:
    argv = [node, "-e", _LIST_PACKAGES, str(manifest), str(folder)]
    try:
        run = subprocess.run(
            argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=_LISTING_TIMEOUT_S, check=True
        )
        return msgspec.json.decode(run.stdout, type=list[_Package])
    except (OSError, subprocess.SubprocessError, msgspec.DecodeError):
        return []


def _lay_out(staged: Path, top: Path, manifest: Path, packages: list[_Package]) -> None:
    """Write the stand-in for node_modules into `staged`, which is then renamed to `top`."""
    setup = f"const pnp = require({_quoted(manifest)});\npnp.setup();\n{_SEE_THROUGH_VIEW}"
    (staged / "setup.cjs").write_text(setup, "utf-8")
    options = f"--require {_quoted(top / 'setup.cjs')}"
    if (loader := manifest.with_name(".pnp.loader.mjs")).is_file():
        options += f" --no-warnings --experimental-loader {loader.as_uri()}"
    (staged / ".bin").mkdir()
    for package in packages:
        for name, file in package.programs.items():
            script = f'export NODE_OPTIONS={shlex.quote(options)}" $NODE_OPTIONS"\nexec node {shlex.quote(file)} "$@"'
            (staged / ".bin" / name).write_text(f"#!/bin/sh\n{script}\n", "utf-8")
            (staged / ".bin" / name).chmod(0o700)
        if package.name == "typescript":  # its server is looked for beside its programs
            server = _quoted(Path(package.location, "lib/tsserver.js"))
            (staged / "typescript/lib").mkdir(parents=True, exist_ok=True)
            (staged / "typescript/package.json").write_bytes(msgspec.json.encode({"version": package.version}))
            start = f'require("../../setup.cjs");\nrequire({server});\n'
            (staged / "typescript/lib/tsserver.js").write_text(start, "utf-8")


def _quoted(path: Path) -> str:
    """Quote a path for JavaScript, or for NODE_OPTIONS."""
    return msgspec.json.encode(str(path)).decode()
