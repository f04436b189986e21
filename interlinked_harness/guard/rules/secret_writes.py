"""Credentials in new content, whichever tool writes it."""

import os

from interlinked_harness.core.answers import Action
from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.effects import Write
from interlinked_harness.core.project.files import real_path
from interlinked_harness.core.project.reading import current_text
from interlinked_harness.core.secrets.detect import find_secrets
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.credential_files import has_credentials, holds_credentials
from interlinked_harness.guard.masking import PLACEHOLDER
from interlinked_harness.guard.rule import Call, Rule, command, writing

# In two halves, so that no scanner finds a token in this file.
SAMPLE = "ghp_" + "R7kq2ZpX9mWb4TnV8cLd3HsJ6yFa1GeU5oiK"
_KEEP_SETTINGS = ("gh", "glab", "fly", "flyctl", "heroku", "netlify", "vercel", "vault", "doppler", "supabase", "npm")


def new_secret(write: Write, situation: Situation) -> str | None:
    """Describe a credential that a write would add, or return None. Fixtures and committed values do not count."""
    situation.pace.scan(2 * len(write.text))
    secrets = {secret.value: secret for secret in find_secrets(write.text)}
    if not secrets or write.path.startswith("/dev/"):
        return None
    path = real_path(write.path)
    tree = situation.tree_of(path) or situation.root
    if is_fixture(path, situation):
        return None
    before = assuming("", current_text, write.origin or path, situation.pace)
    for value, secret in secrets.items():
        if value not in before and not is_committed(value, tree, situation):
            line = write.text.count("\n", 0, secret.start) + 1
            return f"{secret.kind} at line {line} of the text for {write.path}"
    return None


def _placeholder_over_a_value(write: Write, situation: Situation) -> str | None:
    if PLACEHOLDER not in write.text or write.path.startswith("/dev/"):
        return None
    from interlinked_harness.guard.secret_values import own_values_in

    # What is appended to a file of settings overrides the earlier line, but elsewhere it replaces nothing.
    before = "" if write.mode == "append" else current_text(write.path, situation.pace)
    is_new = write.text.count(PLACEHOLDER) > before.count(PLACEHOLDER)
    has_a_value = (
        holds_credentials(write.path) or has_credentials(before) or own_values_in(before, write.path, situation)
    )
    return f"the text for {write.path}" if is_new and has_a_value else None


def _sets_a_placeholder(call: Call) -> bool:
    args = call.command.args
    return not {"set", "put", "add", "config:set", "env:set"}.isdisjoint(args[:3]) and PLACEHOLDER in " ".join(args)


def is_fixture(path: str, situation: Situation) -> bool:
    from wcmatch import glob

    name = os.path.relpath(path, situation.tree_of(path) or situation.root)
    fixtures = situation.config.settings.secret_fixture_paths
    patterns = [form for each in fixtures for form in (each, f"{each.rstrip('/')}/**")]
    return glob.globmatch(name, patterns, flags=glob.GLOBSTAR | glob.DOTGLOB | glob.MATCHBASE)


def is_committed(value: str, tree: str, situation: Situation) -> bool:
    if not assuming(None, situation.git, tree, "rev-parse", "--verify", "--quiet", "HEAD"):
        return False
    # The value goes in on stdin, because arguments are visible to every user of the machine.
    return assuming(None, situation.git, tree, "grep", "-qF", "-f", "-", "HEAD", stdin=value.encode()) is not None


CATEGORY = "secrets"
RULES = (
    Rule(
        id="builtin-masked-value-write",
        action=Action.BLOCK,
        severity="high",
        when=(writing(_placeholder_over_a_value), command(*_KEEP_SETTINGS, test=_sets_a_placeholder)),
        reason="This would overwrite a real credential with the placeholder that you were shown in its place.",
        instead="Change only the other lines, as with `sed -i 's/^PORT=.*/PORT=4000/' .env`.",
        matches=(
            f"echo 'TOKEN={PLACEHOLDER} TOKEN in .env]' >> api.env",
            f"fly secrets set TOKEN='{PLACEHOLDER} TOKEN in .env]'",
        ),
        ignores=(f"echo 'It prints {PLACEHOLDER} TOKEN in .env]' > docs/notes.md",),
    ),
    Rule(
        id="builtin-secret-in-write",
        action=Action.BLOCK,
        severity="critical",
        when=(writing(new_secret),),
        reason="This writes a credential into a file.",
        instead="Read it from the environment, and write only a placeholder: `echo 'TOKEN=' >> .env.example`.",
        matches=(
            f"echo 'token = \"{SAMPLE}\"' > settings.py",
            f"cat <<EOF | tee -a notes.md\n{SAMPLE}\nEOF",
            f"sed -i 's/TOKEN/{SAMPLE}/' src/app.py",
            f"jq '.token = \"{SAMPLE}\"' a.json > b.json",
            f"git apply <<EOF\n+{SAMPLE}\nEOF",
        ),
        ignores=(
            "echo 'key = \"AKIAIOSFODNN7EXAMPLE\"' > settings.py",
            "echo 'DATABASE_URL=postgres://postgres:postgres@localhost/shop' >> .env.example",
            'echo "TOKEN=$TOKEN" >> .env.local',
            f"sed -i 's/{SAMPLE}/TOKEN/' src/*.py",
        ),
    ),
)
