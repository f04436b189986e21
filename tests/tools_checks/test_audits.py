"""The real auditors, on advisories of our own: in a local database, or from a server on loopback."""

import gzip
import json
import shlex
import shutil
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from interlinked_harness.checks.findings import Checked
from interlinked_harness.core.jobs import NotChecked
from tests.checking import edit, introduced


def osv(name, ecosystem):
    ranges = [{"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": "2.0.0"}]}]
    affected = [{"package": {"name": name, "ecosystem": ecosystem}, "ranges": ranges}]
    return {"id": f"TEST-{name}", "modified": "2024-01-01T00:00:00Z", "summary": "Bad", "affected": affected}


class Advisories(BaseHTTPRequestHandler):
    """Every package has one."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        query = json.loads(gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body)
        if self.path.endswith("/bulk"):
            common = {"id": 1, "title": "Bad", "severity": "high", "vulnerable_versions": "<2.0.0"}
            answer = {name: [{**common, "url": f"https://example.com/TEST-{name}"}] for name in query}
        else:
            answer = {"vulns": [osv(query["package"]["name"], "PyPI")]}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def do_GET(self):
        self.send_error(404)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Advisories) as listening:
        threading.Thread(target=listening.serve_forever).start()
        yield f"http://127.0.0.1:{listening.server_port}"
        listening.shutdown()


def audit(project, lock, text_with, **tuning):
    project.write({lock: text_with("older")})
    outcome = edit(project, "dependency_audit", {lock: text_with("older", "newer")}, **tuning)
    assert len(introduced(outcome)) == len(outcome.older) == 1
    return introduced(outcome)[0]


def requirements(*names):
    return "".join(f"{name}==1.0.0\n" for name in names)


def test_osv_scanner(using, monkeypatch):
    project = using("osv-scanner")
    monkeypatch.setenv("OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY", str(project.home))
    lock = "--fix x; $(y)/requirements.txt"
    outcome = edit(project, "dependency_audit", {lock: requirements("older")}, offline=True)
    assert isinstance(outcome, NotChecked), outcome
    (project.home / "osv-scanner/PyPI").mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(project.home / "osv-scanner/PyPI/all.zip", "w") as database:
        for name in ("older", "newer"):
            database.writestr(f"{name}.json", json.dumps(osv(name, "PyPI")))
    assert audit(project, lock, requirements, offline=True) == ("requirements.txt", 0, "TEST-newer")
    assert edit(project, "dependency_audit", {lock: ""}, offline=True) == Checked()
    assert edit(project, "dependency_audit", {lock: None}, offline=True) == Checked()


def test_npm_audit(using, server, monkeypatch):
    def lock(*names):
        root = {"dependencies": dict.fromkeys(names, "1.0.0")}
        packages = {f"node_modules/{name}": {"version": "1.0.0"} for name in names}
        return json.dumps({"lockfileVersion": 3, "packages": {"": root, **packages}})

    project = using("npm", files={"package.json": "{}"})
    monkeypatch.delenv("NPM_CONFIG_REGISTRY", raising=False)
    monkeypatch.setenv("npm_config_registry", server)
    assert audit(project, "package-lock.json", lock, use_osv_scanner=False) == ("package-lock.json", 0, "TEST-newer")


def test_pip_audit(using, server, stand_in):
    project = using("pip-audit")
    stand_in("pip-audit", f'exec {shlex.quote(shutil.which("pip-audit"))} -s osv --osv-url {server} "$@"')
    assert audit(project, "requirements.txt", requirements, use_osv_scanner=False)[2] == "TEST-newer"
    assert isinstance(
        edit(project, "dependency_audit", {"requirements.txt": "loose\n"}, use_osv_scanner=False), NotChecked
    )


def test_cargo_audit(using):
    def lock(*names):
        source = "registry+https://github.com/rust-lang/crates.io-index"
        return "version = 3\n" + "".join(
            f"[[package]]\nname = '{name}'\nversion = '1.0.0'\nsource = '{source}'\n" for name in names
        )

    project = using("cargo-audit", files={".cargo/audit.toml": "[yanked]\nenabled = false\n"})
    for number, name in enumerate(("older", "newer"), 1):
        identifier = f"RUSTSEC-2024-000{number}"
        header = (
            f'[advisory]\nid = "{identifier}"\npackage = "{name}"\ndate = "2024-01-01"\n[versions]\npatched = [">= 2"]'
        )
        project.write(
            {f"../.cargo/advisory-db/crates/{name}/{identifier}.md": f"```toml\n{header}\n```\n\n# Bad\n\nBad.\n"}
        )
    assert audit(project, "Cargo.lock", lock, use_osv_scanner=False, offline=True)[2] == "RUSTSEC-2024-0002"


def test_govulncheck_by_its_documented_format(using, stand_in):
    finding = json.dumps({"finding": {"osv": "GO-&", "trace": [{"module": "&", "version": "v1.0.0"}]}})
    twice_for_each = f"sed -n '/^require /{{s/require //;s/ .*//;s/.*/{finding}/;p;p;}}' go.mod"
    stand_in("govulncheck", f"echo '{json.dumps({'config': {}}, indent=2)}'; {twice_for_each}")

    def manifest(*names):
        return "module shop\n" + "".join(f"require {name} v1.0.0\n" for name in names)

    assert audit(using(), "go.mod", manifest, use_osv_scanner=False) == ("go.mod", 0, "GO-newer")


@pytest.mark.parametrize(
    ("name", "fix"), [("package.json", "lock file"), ("uv.lock", "osv-scanner"), ("package-lock.json", "offline")]
)
def test_what_cannot_be_audited_says_why(name, fix, using):
    assert fix in edit(using(), "dependency_audit", {name: "{}"}, use_osv_scanner=False, offline=True).cause
