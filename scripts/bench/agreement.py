"""Compare the import graph with other tools' graphs on published packages.

It also counts the imports in those packages that our import checks wrongly report as broken.
"""

import json
import os
import re
import subprocess
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from interlinked_harness.core.syntax.profiles import JS, PYTHON, TS, has_type
from interlinked_harness.graph.live import graph_once
from scripts.bench.packages import files_of
from scripts.sandbox import OWN_BIN, Sandbox

Edges = set[tuple[str, str]]
Place = tuple[str, int]

_NPM = """rxjs@7.8.2 effect@3.10.0 zod@4.1.3 @trpc/server@11.3.0 eslint@9.20.0 webpack@5.97.1 svelte@5.19.0
fastify@5.2.1 ajv@8.17.1 three@0.172.0 axios@1.7.9 express@4.21.2 mobx@6.13.5 preact@10.25.4 msw@2.7.0 undici@7.2.3
@reduxjs/toolkit@2.5.0 @apollo/client@3.12.7 mongodb@6.12.0 sequelize@6.37.5 lodash-es@4.17.21 knex@3.1.0 pino@9.6.0
mongoose@8.9.5 kysely@0.27.5 viem@2.22.9 postcss@8.5.1"""
_PYPI = """django==5.1.5 flask==3.1.1 pydantic==2.10.1 rich==13.9.0 sqlalchemy==2.0.37 celery==5.4.0 sphinx==8.1.3
pytest==8.3.4 tornado==6.5 attrs==24.3.0 scrapy==2.12.0 networkx==3.4.2 numpy==2.2.1 pip==24.3.1 httpx==0.28.0
botocore==1.36.0 ipython==8.31.0 twisted==24.11.0 google-api-core==2.24.0 aiohttp==3.11.11 alembic==1.14.1
ansible-core==2.18.1 black==24.10.0 fastapi==0.115.6 poetry==2.0.1 pygments==2.19.1 sympy==1.13.3 openai==1.59.9"""
_TYPESCRIPT = Path(__file__).parents[2] / "tests/tools/node_modules/typescript"
_IMPORT_CHECKS = ("import_resolution", "hallucinated_imports")
_LEAST_AGREEMENT = 0.99


def with_typescript(box: Sandbox) -> bool:
    """In-project edges against the TypeScript compiler's. Target: 99% both ways, and no import called wrong."""
    return _compare(box, _NPM.split())


def with_ruff(box: Sandbox) -> bool:
    """The same against `ruff analyze graph`."""
    return _compare(box, _PYPI.split())


def _compare(box: Sandbox, releases: list[str]) -> bool:
    totals = Counter[str]()
    for number, release in enumerate(releases):
        counts = _compare_one(Sandbox(box.home / str(number)), release)
        print(f"  {release:<28}", ", ".join(f"{value} {name}" for name, value in counts.items() if value), flush=True)
        totals += counts
    ours, theirs = (totals["shared"] / (totals["shared"] + totals[side]) for side in ("only ours", "only theirs"))
    print(f"  {dict(totals)}\n  {ours:.2%} of our edges are theirs, and {theirs:.2%} of theirs are ours")
    return min(ours, theirs) >= _LEAST_AGREEMENT and not totals["wrongly accused"]


def _compare_one(box: Sandbox, release: str) -> Counter[str]:
    is_python = "==" in release
    files = {name: text for name, text in files_of(release).items() if not name.endswith(".gitignore")}
    if is_python:
        files = {name if name == "pyproject.toml" else f"src/{name}": text for name, text in files.items()}
    box.commit(files)
    graph = graph_once(str(box.project), box.home)
    sources = sorted(path for path in graph.modules if has_type(path, PYTHON if is_python else (*TS, *JS)))
    accused, unchecked = _accusations(box)
    edges, rejected = (_by_ruff(box), _rejected_by_mypy(box, accused)) if is_python else _by_tsc(box, sources, accused)
    reference = {(one, other) for one, other in edges if one != other and other in graph.files.paths}
    found = {(path, link.target) for path in sources for link in graph.modules[path].links if link.target != path}
    # The compiler stops at a declaration file, and the graph also links the code that it describes.
    found -= {(one, re.sub(r"\.d\.([cm]?)ts$", r".\1js", other)) for one, other in reference} - reference
    wrong = [
        f"{graph.name_of(place[0])}:{place[1]}: {said}" for place, said in accused.items() if place not in rejected
    ]
    print("".join(f"    {line}\n" for line in (*wrong[:10], *unchecked)), end="")
    return Counter(
        {
            "shared": len(found & reference),
            "only ours": len(found - reference),
            "only theirs": len(reference - found),
            "wrongly accused": len(wrong),
            "broken for the type checker too": len(accused) - len(wrong),
        }
    )


def _by_tsc(box: Sandbox, sources: list[str], accused: Iterable[Place]) -> tuple[Edges, set[Place]]:
    command = ["node", str(Path(__file__).with_name("resolutions.cjs")), str(_TYPESCRIPT)]
    asked = json.dumps({"files": sources, "accused": sorted({path for path, _ in accused})}).encode()
    answer = json.loads(subprocess.run(command, cwd=box.project, input=asked, capture_output=True, check=True).stdout)
    edges = {(one, os.path.join(box.project, other)) for one, other in answer["edges"]}
    return edges, {(path, line) for path, line in answer["errors"]}


def _by_ruff(box: Sandbox) -> Edges:
    folders = {up for each in (box.project / "src").glob("*/**/*.py") for up in each.parents[:2] if up.name != "src"}
    namespaces = [str(each) for each in folders if not (each / "__init__.py").exists()]  # it has to be told of these
    command = [
        str(OWN_BIN / "ruff"),
        "analyze",
        "graph",
        "--config",
        "exclude=[]",
        "--config",
        f"namespace-packages={json.dumps(namespaces)}",
    ]
    run = subprocess.run(command, cwd=box.project, env=box.env, capture_output=True, check=True)
    return {
        (f"{box.project}/{one}", f"{box.project}/{each}") for one, own in json.loads(run.stdout).items() for each in own
    }


def _rejected_by_mypy(box: Sandbox, accused: Mapping[Place, str]) -> set[Place]:
    """Return the imports that we reported as broken and that mypy rejects too.

    mypy cannot tell a made-up package from one that is merely not installed, so it confirms none of those.
    """
    unresolved = {place for place, said in accused.items() if "dependency" not in said}
    files = sorted({path for path, _ in unresolved})
    command = [str(OWN_BIN / "mypy"), "--follow-imports=silent", "--check-untyped-defs", "--show-absolute-path", *files]
    output = subprocess.run(command, cwd=box.project / "src", capture_output=True, text=True, check=False).stdout
    errors = re.findall(r"^(.*?):(\d+): error: .*\[(?:import-\S+|attr-defined)\]$", output, re.M)
    return unresolved & {(path, int(line)) for path, line in errors}


def _accusations(box: Sandbox) -> tuple[dict[Place, str], list[str]]:
    others = (each["id"] for each in json.loads(box.run("harness", "checks", "--json").stdout)["checks"])
    box.configure(quality_checks={each: {"enabled": False} for each in others if each not in _IMPORT_CHECKS})
    report = json.loads(box.run("check", ".", "--json").stdout)
    if "import_resolution" not in report["checks"]:
        raise RuntimeError(f"the import checks did not run: {report}")
    said = {(f"{box.project}/{each['file']}", each["line"]): each["message"] for each in report["findings"]}
    return said, [f"NOT CHECKED: {each['check']}: {each['cause']}" for each in report["not_checked"]]
