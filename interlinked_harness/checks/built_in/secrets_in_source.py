"""Credentials in files that git would commit."""

from pathlib import Path

from interlinked_harness.checks.check import Check, Past
from interlinked_harness.checks.findings import Finding
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.core.config.globs import matches_any
from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.project import git
from interlinked_harness.core.secrets.detect import Secret, find_secrets
from interlinked_harness.core.syntax.lines import line_finder
from interlinked_harness.core.syntax.profiles import SOURCE

_ADVICE = "Read it from the environment or a git-ignored .env, and revoke it if it was ever shared."


def _is_no_sample(secret: Secret) -> bool:
    """Tell whether a secret looks real. Manuals and tests are full of sample URLs such as scott:tiger@host."""
    return not (secret.kind == "password in a URL" and secret.value.isalpha() and secret.value.islower())


def _is_a_place_for_secrets(path: Path, inspection: Inspection) -> bool:
    return (
        matches_any(inspection.tuning.secret_fixture_paths, inspection.name_of(path))
        or (path.name.lower() == ".env" and git.checkout_of(str(path.parent)) is None)
        or assuming(None, git.find, path.parent, "check-ignore", "--quiet", "--", f"./{path.name}") is not None
    )


def _inspect(inspection: Inspection) -> list[Finding]:
    findings: list[Finding] = []
    for path in inspection.files:
        text = inspection.text(path)
        secrets = list(filter(_is_no_sample, find_secrets(text)))
        if secrets and not _is_a_place_for_secrets(path, inspection):
            line_at = line_finder(text)
            findings += (
                Finding(
                    str(path), line_at(each.start), "", f"This looks like a real {each.kind}. {_ADVICE}", score=0.75
                )
                for each in secrets
            )
    return findings


CHECKS = (
    Check(
        id="secrets_in_source",
        description="A credential in a file that git does not ignore",
        file_types=(*SOURCE, ".env", ".env.*"),
        inspect=_inspect,
        timeout_ms=5_000,
        past=Past.OVERLAY,
        quick=True,
        is_heuristic=True,
    ),
)
