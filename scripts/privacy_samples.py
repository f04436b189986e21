"""The privacy corpus, whose people are invented and whose `expect` is model-labelled."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from interlinked_harness.privacy import download

ROOT = Path(__file__).parents[1]
MODEL = Path(os.environ.get("PRIVACY_MODEL", ROOT / "tests/tools/.model"))
RECORDED = ROOT / "tests/corpus/privacy/pii-by-transformers.json"


def rows(name: str = "pii.jsonl") -> list[dict[str, Any]]:
    return list(map(json.loads, (ROOT / "tests/corpus/privacy" / name).read_text().splitlines()))


def texts() -> list[str]:
    """Return the corpus's texts, followed by one that is several times as long as the model's attention band."""
    short = [each["text"] for each in rows()]
    return [*short, "\n\n".join(short[::2])]


def by_transformers(given: list[str], dtype: str) -> list[dict[str, Any]]:
    command = [ROOT / "tests/tools/.reference/bin/python", "-m", "scripts.privacy_reference", MODEL, dtype]
    run = subprocess.run(
        list(map(str, command)), cwd=ROOT, input=json.dumps(given), stdout=subprocess.PIPE, text=True, check=True
    )
    return list(map(json.loads, run.stdout.splitlines()))


def record() -> None:
    lines = (json.dumps(each["spans"], ensure_ascii=False) for each in by_transformers(texts(), "float32"))
    RECORDED.write_text("[\n" + ",\n".join(lines) + "\n]\n")


def fetch() -> None:
    if not download.is_in(MODEL):
        download.download(MODEL)
