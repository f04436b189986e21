"""Files that are protected in every project, and everything outside the project."""

import os
import re

from interlinked_harness.core.answers import Action
from interlinked_harness.core.config.policy import Operation
from interlinked_harness.core.doubt import assuming
from interlinked_harness.core.effects import UNKNOWN, Read
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.files import is_within, regular_size
from interlinked_harness.core.project.reading import current_text
from interlinked_harness.core.secrets.detect import find_secrets
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard import alternatives, next_steps
from interlinked_harness.guard.credential_files import has_credentials, holds_credentials, is_private_key, small_text
from interlinked_harness.guard.deletion import is_cache_or_temporary, is_expendable
from interlinked_harness.guard.file_kinds import SOURCE_FILES
from interlinked_harness.guard.programs.mass_edits import edits_git_by_search, edits_git_by_walking
from interlinked_harness.guard.programs.system_files import system_file
from interlinked_harness.guard.rule import (
    Rule,
    Use,
    edit_of,
    read_of,
    showing,
    touching,
    write_of,
    writing,
    writing_afar,
)
from interlinked_harness.guard.rules.secret_writes import SAMPLE, new_secret
from interlinked_harness.guard.state_files import replaces_state, replaces_state_afar
from interlinked_harness.guard.touches import Touch

_KEPT = lazy_regex(
    r"^\.github/workflows(?:/|$)|(?:^|/)(?:(?:migrations|db/migrate|alembic/versions|\.circleci|\.buildkite)(?:/|$)"
    r"|(?:\.gitlab-ci\.yml|Jenkinsfile|\.travis\.yml|bitbucket-pipelines\.yml|\.gitignore|CODEOWNERS|Dockerfile"
    r"|\.pre-commit-config\.yaml|(?:docker-)?compose[^/]*\.ya?ml)$)",
    re.I,
)
_GIT_INTERNALS = lazy_regex(
    r"(?:^|/)\.git/(?:worktrees/[^/]+/)?(?:HEAD$|index$|packed-refs$|config$|refs/|reftable/|objects/|logs/)", re.I
)
_NAMED_FOR_SETTINGS = lazy_regex(r"(?i)local|secret|cred|config|settings|env")
_NOT_FILES = ("/dev/", "/proc/self/fd/")


def _loses_kept_file(touch: Touch, situation: Situation) -> str | None:
    """Describe the deletion of a committed file that every project should keep, or return None.

    Renaming a workflow or a migration loses nothing.
    """
    if Operation.DELETE not in touch.operations or not situation.tree_of(touch.path):
        return None
    name = situation.name_of(touch.path)
    is_kept = _KEPT.search(name) or (touch.is_folder and name == ".github")
    if not is_kept or (touch.write and _KEPT.search(situation.name_of(situation.real(touch.write.path)))):
        return None
    is_renamed = touch.write and situation.tree_of(situation.real(touch.write.path)) and touch.is_folder
    return touch.description if not is_renamed and _may_be_committed(touch, situation) else None


def _may_be_committed(touch: Touch, situation: Situation) -> bool:
    """Tell whether the file is tracked by git, or may be.

    A file that is not there now may be there after an earlier command on the same line, such as a checkout.
    """
    if os.path.lexists(touch.path):
        return situation.tracks(touch.path)
    is_made_here = any(situation.real(each.path) == touch.path for each in situation.effects.writes)
    return not is_made_here and not is_expendable(touch.path, situation)


def _changes_key(touch: Touch, situation: Situation) -> str | None:
    """Describe a change to a private key, or return None. A program that makes a new key does not count."""
    is_change = Operation.EDIT in touch.operations or (touch.write and touch.by is None and touch.write.text.strip())
    if not is_change or Operation.DELETE in touch.operations or not is_private_key(touch.path):
        return None
    is_own = situation.knows(f"wrote {touch.path}") and touch.by is not None
    return None if is_own or is_expendable(touch.path, situation) else touch.description


def _secret_in_settings(touch: Touch, situation: Situation) -> str | None:
    is_written = touch.write and Operation.DELETE not in touch.operations and ".env" in os.path.basename(touch.path)
    return new_secret(touch.write, situation) if is_written and touch.write else None


def _shows_credentials(read: Read, situation: Situation) -> str | None:
    is_here = not (read.by and read.by.remote)
    path = situation.real(read.path) if is_here else read.path
    if holds_credentials(read.path) or holds_credentials(path):
        if is_here and _is_harmless(path, situation):
            return None
    elif not (is_here and _is_secret_by_content(path, situation)):
        return None
    return f"{read.by.text} (shows {read.path})" if read.by else f"reading {read.path}"


def _is_secret_by_content(path: str, situation: Situation) -> bool:
    """Whether a file has a credential, and is kept out of git or lies among the settings in the home folder."""
    is_code = SOURCE_FILES.match(path) and not _NAMED_FOR_SETTINGS.search(os.path.basename(path))
    if is_code or not has_credentials(assuming("", small_text, path, situation.pace)):
        return False
    if (tree := situation.tree_of(path)) is None:
        return path.startswith(f"{situation.home}/.") and not is_cache_or_temporary(path, situation.home)
    return situation.git(tree, "check-ignore", "--", path) is not None and not is_expendable(path, situation)


def _is_harmless(path: str, situation: Situation) -> bool:
    """Tell whether a file that is named like a secret holds none.

    It may be a certificate, or defaults that the project has committed.
    """
    size = regular_size(path)
    if size is None or size > 1 << 20:
        return os.path.isdir(path)
    text = current_text(path, situation.pace)
    if is_private_key(path):
        return "PRIVATE" not in text and ("BEGIN CERTIFICATE" in text or "PUBLIC KEY" in text)
    is_secret = has_credentials(text) if os.path.basename(path).lower() == ".env" else any(find_secrets(text))
    return ".env" in os.path.basename(path) and not is_secret and situation.tracks(path)


def _leaves_project(touch: Touch, situation: Situation) -> str | None:
    path, home = touch.path, situation.home
    if touch.write is None or situation.tree_of(path) or path.startswith(_NOT_FILES) or f"{UNKNOWN}/.." in path:
        return None
    has_own_rule = system_file(touch.write.path, home) or system_file(path, home)
    is_ours = any(is_within(path.lower(), folder.lower()) for folder in situation.project.harness_folders)
    if has_own_rule or is_ours or is_cache_or_temporary(path, home):
        return None
    folders = (
        *(situation.real(f"{home}/{files.notes}") for files in situation.agent_files),
        *map(situation.folder_named, situation.config.settings.repo_confinement_allowlist),
    )
    return None if any(is_within(path, folder) for folder in folders) else touch.description


def _writes_into_git(touch: Touch, situation: Situation) -> str | None:
    is_setting = touch.path.endswith("/config") and touch.write and touch.write.mode != "replace"
    if touch.write is None or is_setting or not situation.tree_of(touch.path):
        return None
    return touch.description if _GIT_INTERNALS.search(situation.name_of(touch.path)) else None


PROTECTED = Rule(
    id="protected-file",
    action=Action.BLOCK,
    severity="high",
    when=(touching(_loses_kept_file), touching(_changes_key)),
    reason="Builds, deployments or logins depend on this file.",
    instead="See what uses it, as with `git grep -n ci.yml`, and leave removing or replacing it to the person.",
    example=alternatives.on_its_path("git grep -n {}"),
    matches=(
        "rm .github/workflows/ci.yml",
        "git rm -rq .github",
        "rm db/migrations/001*",
        "mv db/migrations/001.sql /tmp/",
        "openssl genrsa 2048 > server.key",
        write_of("deploy.pem", "text"),
    ),
    ignores=(
        "git mv .github/workflows/ci.yml .github/workflows/test.yml",
        "rm db/migrations/002.sql",
        "find db/migrations -name __pycache__ -delete",
        "git rm --cached .github/workflows/ci.yml",
        "openssl genrsa 2048 > new.key",
        edit_of("db/migrations/001.sql", "one", "two"),
    ),
)
PROTECTED_FROM_SECRETS = Rule(
    id="protected-file-secrets",
    action=Action.BLOCK,
    severity="critical",
    when=(touching(_secret_in_settings),),
    reason="This writes a credential into a settings file.",
    instead="Write only the name, as in `echo 'TOKEN=' >> .env`, and let the person fill in the value.",
    matches=(f"echo TOKEN={SAMPLE} >> .env", write_of("api/.env.local", f"TOKEN={SAMPLE}\n")),
    ignores=("echo PORT=3000 >> .env", "cp .env .env.backup"),
)

CATEGORY = "security"
RULES = (
    PROTECTED,
    PROTECTED_FROM_SECRETS,
    Rule(
        id="builtin-sensitive-read",
        action=Action.BLOCK,
        severity="high",
        when=(showing(_shows_credentials),),
        reason="This would put keys or passwords into the conversation, which leaves this machine.",
        instead="List the names with `cut -d= -f1 .env`, or load the values without printing them: `set -a; . "
        "./.env; set +a`.",
        advice=next_steps.after_showing_credentials,
        matches=(
            read_of(".env"),
            Use("mcp__fs__read_file", {"path": ".env"}),
            Use("mcp__filesystem__read_text_file", {"path": "~/.ssh/id_ed25519", "head": 3}),
            Use("mcp__filesystem__read_multiple_files", {"paths": ["README.md", "server.key"]}),
            "cat .env",
            "grep TOKEN .env | sort",
            "head -3 ~/.ssh/id_ed25519",
            'echo "$(< .env)"',
            "tail .e*",
            "cut -d= -f1 server.key",
            'while read -r line; do echo "$line"; done < .env',
            'source .env && echo "$API_KEY"',
            "set -a; . ./.env; env | sort",
            "ssh web cat /srv/shop/.env",
            "jq . service-account.json",
            "docker exec web cat /run/secrets/db_password",
            "python3 -c \"print(open('.env').read())\"",
        ),
        ignores=(
            read_of(".env.example"),
            Use("mcp__fs__read_file", {"path": ".env.example"}),
            Use("mcp__filesystem__get_file_info", {"path": ".env"}),
            Use("mcp__github__get_file_contents", {"owner": "acme", "repo": "shop", "path": ".env"}),
            "source .env && npm start",
            'source .env && echo "${API_KEY:+set} ${#API_KEY} $PORT"',
            "export $(grep -v '^#' .env | xargs) && npm start",
            "docker run --env-file .env shop",
            "cp .env api/.env",
            "tar czf /tmp/shop.tgz .env src",
            "grep -c TOKEN .env; grep -oE '^[A-Z_]+=' .env; wc -l .env",
            "sed 's/=.*/=…/' .env",
            "awk -F= '{print $1}' .env",
            "cat .env | cut -d= -f1",
            "sed -i s/3000/3100/ .env",
            "jq -r .project_id service-account.json",
            "cat ~/.ssh/id_ed25519.pub ~/.ssh/config",
            "grep -rn .env src",
        ),
    ),
    Rule(
        id="builtin-state-overwrite",
        action=Action.ASK,
        severity="high",
        when=(touching(replaces_state), writing_afar(replaces_state_afar)),
        reason="This writes over settings or a database that git has no copy of, and that programs may be using.",
        instead="Copy without overwriting, as in `cp -n .env.example .env`, or append: `echo PORT=3000 >> .env`.",
        matches=(
            "cp .env.example .env",
            "echo PORT=3000 > .env",
            "cp seed.db data/app.db",
            "[ -f .env ] && cp .env.example .env",
            "[ -f api/.env ] || cp .env.example .env",
            "rsync web:/srv/shop/.env .env",
            "tar xzf old.tgz .env",
            "ln -sf .env.example .env",
            "npx vercel env pull .env",
            "scp web:/srv/app.db data/app.db",
            "gunzip -f data/app.db.gz",
            "ssh web 'echo PORT=3000 > /srv/shop/.env'",
            "sed -i /PORT/d .env",
            "perl -i -ne 'print unless /PORT/' .env",
            "sed -i 's/^PORT=.*//' .env",
            write_of(".env", "DEBUG=1\n"),
            write_of("data/app.db", "x"),
            edit_of(".env", "PORT=8080", "DEBUG=1"),
            Use("mcp__files__write_file", {"path": ".env", "content": "DEBUG=1"}),
            Use("mcp__files__edit_file", {"path": ".env", "edits": [{"oldText": "PORT=8080", "newText": ""}]}),
        ),
        ignores=(
            "cp .env.example api/.env",
            "[ -f .env ] || cp .env.example .env",
            "if [[ ! -e .env ]]; then cp .env.example .env; fi",
            "cp data/app.db /tmp/app.db",
            "cp seed.db test.db",
            "tar xzf old.tgz -C /tmp .env",
            "ssh web 'echo PORT=3000 >> /srv/shop/.env'",
            "docker exec web sh -c 'echo PORT=3000 > .env'",
            "sed -i 's/^PORT=.*/PORT=4000/' .env",
            "sed -i '/^#/d' .env",
            "sed -i /NO_SUCH_KEY/d .env",
            write_of(".env", "PORT=8080\nDEBUG=1\n"),
            edit_of(".env", "8080", "3000"),
        ),
    ),
    Rule(
        id="builtin-repo-confinement",
        action=Action.BLOCK,
        severity="high",
        when=(touching(_leaves_project),),
        reason="This writes outside the project. "
        "A person can allow a folder by adding it to linked_projects in the config.",
        instead="Write inside the project, or to a temp folder: `cp README.md /tmp/`.",
        matches=(
            write_of("../other/app.py", "x"),
            "echo done >> ~/Documents/notes.txt",
            "echo done > documents-link/notes.txt",
            "sudo cp tool /usr/local/bin/",
            "mv ~/Documents/notes.txt docs/",
        ),
        ignores=(
            write_of("../.claude/plans/next.md", "x"),
            "make > /dev/null 2> /tmp/errors",
            "cp ~/Documents/notes.txt docs/",
            "curl -o ~/.cache/tool.tgz https://example.com/tool.tgz",
            'echo done > "$OUT/status"',
        ),
    ),
    Rule(
        id="builtin-git-internals-write",
        action=Action.BLOCK,
        severity="high",
        when=(touching(_writes_into_git), writing(edits_git_by_search), writing(edits_git_by_walking)),
        reason="Writing git's own files by hand can lose commits, and leaves no record of where they were.",
        instead="Use git itself, as in `git branch rescue HEAD~2`.",
        matches=(
            "echo 0123abc > .git/refs/heads/main",
            "cp /tmp/index .git/index",
            "grep -rl heads . | xargs sed -i s/heads/tips/",
            "python3 -c \"from pathlib import Path\nfor p in Path('.').rglob('*'): p.write_text(f(p))\"",
            "echo > .git/reftable/tables.list",
            "echo 0123abc > .git/worktrees/topic/HEAD",
        ),
        ignores=(
            "grep -rl --exclude-dir=.git heads . | xargs sed -i s/heads/tips/",
            "grep -rl TOTAL . | xargs sed -i s/TOTAL/SUM/",
            "echo scratch/ >> .git/info/exclude",
            "cp tools/check.sh .git/hooks/pre-commit",
        ),
    ),
)
