"""Files that hold credentials, by their names or by their content."""

import os
import re
from collections.abc import Iterator

from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.pace import Pace
from interlinked_harness.core.project.files import regular_size
from interlinked_harness.core.project.reading import current_text
from interlinked_harness.core.secrets.detect import find_secrets
from interlinked_harness.core.secrets.files import credentials_in, looks_random

_LONGEST_NAME = 128
_LARGEST_SETTINGS = 64 << 10
_PRIVATE_SETTINGS = lazy_regex(r"(?i)local|secret|credential|private|prod|\.tfvars|\.mcp\.json")
_OF_TESTS = lazy_regex(r"(?i)(?:^|[/._-])(?:tests?|testing|fixtures?|ci|locales?)(?:[/._-]|$)")
_OF_SAMPLES = lazy_regex(r"(?i)example|sample|template|mock|spec\b|[.-]lock\b|\.(?:snap|svg|map|min\.js|ipynb)$")
_TOKEN = lazy_regex(r"[\w+/=-]{20,200}")
_KEY = r"id_(?:rsa|dsa|ecdsa|ed25519).*|ssh_host_\w+_key|.*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore)"
_KEY_NAME = lazy_regex(_KEY, re.I)
_CREDENTIAL_NAME = lazy_regex(
    rf"{_KEY}|\.env(?:[.*_-].*)?|.*\.env|\.dev\.vars|[._]netrc|\.(?:pypirc|pgpass|my\.cnf|s3cfg|boto|vault-token)"
    r"|\.git-credentials|\.?credentials\.(?:json|toml|csv|tfrc\.json)|service[-_]?account.*\.json",
    re.I,
)
_CREDENTIAL_PATH = lazy_regex(
    r"/\.(?:aws/credentials|kube/config|docker/config\.json|codex/auth\.json|config/gh/hosts\.yml|cargo/credentials)$"
    r"|/\.(?:ssh/id_|azure/(?:accessTokens|msal_token)|config/gcloud/.*credentials|gnupg/private|oci/oci_api_key)"
    r"|/\.(?:gemini/oauth_creds\.json|local/share/opencode/auth\.json|pi/agent/auth\.json|gem/credentials"
    r"|fly/config\.yml|(?:cache/)?huggingface/(?:stored_)?tokens?|wrangler/config/default\.toml|kaggle/kaggle\.json"
    r"|config/(?:rclone/rclone\.conf|sops/age/keys\.txt|github-copilot/(?:apps|hosts)\.json|doctl/config\.yaml"
    r"|glab-cli/config\.yml|hub|stripe/config\.toml|netlify/config\.json)|aws/(?:sso|cli)/cache/[^/]+)$"
    r"|^(?:/private)?(?:/var)?/run/secrets/(?!.*(?:namespace|\.crt)$)."
    r"|^(?:/private)?/etc/(?:g?shadow|master\.passwd|ssl/private|kubernetes/admin\.conf)"
)
_LIKELY_NAME = lazy_regex(
    r"\.envrc|\.npmrc|\.?credentials(?:\.ya?ml)?|secrets?\.(?:json|toml|ya?ml)|kubeconfig.*"
    r"|.*\.(?:kubeconfig|kdbx|tfstate|tfstate\.backup)",
    re.I,
)
_LIKELY_PLACE = lazy_regex(
    r"/(?:\.(?:ssh|aws|gnupg|kube|azure|oci|password-store)|\.config/(?:gcloud|gh|glab-cli|rclone|doctl|op|sops)"
    r"|Library/Keychains|\.local/share/keyrings|secrets)(?:/|$)|/\.m2/settings\.xml$"
)
_PUBLIC_NAME = lazy_regex(
    r".*[._-](?:pub|example|sample|template|dist|defaults|schema|enc|age|gpg)|(?:example|sample|template)\.env"
    r"|.*\.(?:md|py|[cm]?[jt]sx?|go|rs|rb|java)|known_hosts.*|authorized_keys"
    r"|(?!.*(?:priv|key))(?:ca\b|.*(?:cert|chain|bundle|csr|crt|[._-]ca\b)).*\.pem"
    r"|pub(?:lic|key)?\b.*|public_.*|.*[._-]pub(?:lic)?(?:[._-]?key)?\.(?:pem|key)",
    re.I,
)


def is_public(path: str) -> bool:
    """Tell whether the name suggests no secret: an example, a certificate, an encrypted copy, or source code."""
    return _PUBLIC_NAME.fullmatch(_name(path)) is not None


def is_private_key(path: str) -> bool:
    return _KEY_NAME.fullmatch(_name(path)) is not None and not is_public(path)


def holds_credentials(path: str) -> bool:
    """Tell whether the path names a file whose purpose is to hold credentials."""
    return bool(_CREDENTIAL_NAME.fullmatch(_name(path)) or _CREDENTIAL_PATH.search(path)) and not is_public(path)


def may_hold_credentials(path: str) -> bool:
    """Tell whether the path holds credentials, or is a file or folder that often does.

    The latter are fine to look at, but not to send away.
    """
    is_likely = _LIKELY_NAME.fullmatch(_name(path)) or _LIKELY_PLACE.search(path)
    return not is_public(path) if is_likely else holds_credentials(path)


def is_for_private_settings(path: str) -> bool:
    """Tell whether the name suggests one person's or one server's settings, where a password is likely to be real."""
    is_likely = may_hold_credentials(path) or _PRIVATE_SETTINGS.search(_name(path))
    return bool(is_likely) and not is_public(path) and not _OF_TESTS.search(path)


def credentials_to_keep_out_of_git(name: str, text: str) -> Iterator[tuple[str, str]]:
    """The named credentials in a file. In code and shared settings, only a value that looks random counts."""
    if is_for_private_settings(name):
        yield from credentials_in(text)
    elif not _OF_TESTS.search(name) and not _OF_SAMPLES.search(name):
        yield from (each for each in credentials_in(text) if _TOKEN.fullmatch(each[1]) and looks_random(each[1]))


def small_text(path: str, pace: Pace) -> str:
    """Read a file if it is small enough to be a settings file, or else return "". Raises CannotRead."""
    return current_text(path, pace) if 0 < (regular_size(path) or 0) <= _LARGEST_SETTINGS else ""


def has_credentials(text: str) -> bool:
    return any(credentials_in(text)) or any(find_secrets(text))


def _name(path: str) -> str:
    return os.path.basename(path)[-_LONGEST_NAME:]
