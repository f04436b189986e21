"""Opening to everyone what was private: a repository, a bucket, a snapshot, a database or a package."""

import fnmatch
import json
import os
from typing import Any

from interlinked_harness.core.answers import Action
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.guard.credential_files import has_credentials, small_text
from interlinked_harness.guard.programs.http import HTTP_CLIENTS, requests_of
from interlinked_harness.guard.programs.tools import Test, Tool, is_on, using
from interlinked_harness.guard.rule import Call, Rule, command
from interlinked_harness.shell.scope import absolute

_GH = Tool("gh glab", "-R --repo -s --source -d --description --desc -v --visibility -f -F -X --method")
_NPM = Tool("npm pnpm yarn bun", "--access --registry --tag --otp -w --workspace")
_LONGEST_TEXT = 20_000
_PUBLIC_ACL = r"(?i)\b(?:public-?read|authenticated-?read|all-?users|all-?authenticated-?users|AuthenticatedUsers)\b"
_ANYONE = lazy_regex(r'"Principal"\s*:\s*(?:\{\s*"AWS"\s*:\s*)?\[?\s*"\*"')
_DATABASE_PORT = r"(?<![\d.])(?:5432|3306|1433|6379|27017|9200)\b"
_FORGE_URL = lazy_regex(r"/(?:repos/[^/]+/[^/]+|api/v4/projects/[^/]+|gists)/?$")
_SETS_PUBLIC = lazy_regex(r'private"?\s*:?[:=]\s*false|visibility"?\s*[:=]\s*"?public|public"?\s*:?[:=]\s*true')
_PUBLIC_REGISTRY = lazy_regex(r"registry\.(?:npmjs\.(?:org|com)|yarnpkg\.com)")


def _saying(*patterns: str) -> Test:
    """A test that the arguments, as one line, match each of the patterns."""
    compiled = [lazy_regex(each) for each in patterns]
    return lambda call: all(each.search(" ".join(call.command.args)[:_LONGEST_TEXT]) for each in compiled)


def _is_public(call: Call) -> bool:
    visibility = call.options.value("-v", "--visibility") or ""
    return visibility.lower() == "public" or is_on(call.options, "--public")


def _creates_public_repository(call: Call) -> bool:
    """Tell whether the call publishes this project as a new repository. An empty one reveals nothing."""
    is_pushed = any(each.program == "git" and "push" in each.args[:3] for each in call.situation.effects.commands)
    takes_this_project = call.options.has("-s", "--source", "--push") or call.command.program == "glab"
    return _is_public(call) and (takes_this_project or is_pushed)


def _opens_through_api(call: Call) -> bool:
    return any(
        request.method != "GET"
        and any(_FORGE_URL.search(url[-300:]) for url in request.urls)
        and request.outside_hosts(call.command)
        and _SETS_PUBLIC.search(" ".join(request.body)[:_LONGEST_TEXT])
        for request in requests_of(call.command)
    )


def _policy_admits_anyone(call: Call) -> bool:
    texts = []
    for arg in call.command.args:
        _, is_a_file, name = arg.partition("file://")
        texts.append(_text_of(name, call) if is_a_file else arg)
    statements = "".join(texts)[:_LONGEST_TEXT].split("},")
    # A statement that refuses everyone, or that has a condition, is how a bucket is kept private.
    return '"Condition"' not in "".join(statements) and any(
        _ANYONE.search(each) and '"Deny"' not in each for each in statements
    )


def _text_of(name: str, call: Call) -> str:
    situation, cwd = call.situation, call.command.cwd
    if call.command.remote:
        return ""
    return situation.text_of(name, cwd) or small_text(absolute(name, cwd), situation.pace)


def _manifest(call: Call) -> dict[str, Any]:
    """The package's manifest as it is before the call, which may itself take `private` out."""
    path = absolute(os.path.join(*call.options.operands[:1], "package.json"), call.command.cwd)
    try:
        manifest = json.loads(small_text(path, call.situation.pace))
    except (ValueError, RecursionError):
        return {}
    return manifest if isinstance(manifest, dict) else {}


def _publishes_private_package(call: Call) -> bool:
    registry = call.options.value("--registry")
    if call.command.remote or (registry and not _PUBLIC_REGISTRY.search(registry)):
        return False
    manifest = _manifest(call)
    settings = manifest.get("publishConfig")
    settings = settings if isinstance(settings, dict) else {}
    has_own_registry = "registry" in settings and not _PUBLIC_REGISTRY.search(str(settings["registry"]))
    is_opened = call.options.value("--access") == "public"
    if has_own_registry:
        return bool(registry)
    if is_opened and (settings.get("access") == "restricted" or manifest.get("license") == "UNLICENSED"):
        return True
    # The root of a workspace is private, while the packages that it publishes are not.
    is_for_members = call.options.has("-r", "--recursive", "-w", "--workspace", "--workspaces", "--filter", "-F")
    return not is_for_members and (manifest.get("private") is True or _packs_env_file(call, manifest))


def _packs_env_file(call: Call, manifest: dict[str, Any]) -> bool:
    """Tell whether the package would include a `.env` with credentials.

    Where there is an `.npmignore`, npm does not read `.gitignore`, and so packs a `.env` that only git ignores.
    """
    folder = absolute(os.path.join(".", *call.options.operands[:1]), call.command.cwd)
    patterns = small_text(f"{folder}/.npmignore", call.situation.pace).split()
    is_left_out = any(fnmatch.fnmatch(".env", each.rpartition("/")[2]) for each in patterns)
    if "files" in manifest or not patterns or is_left_out:
        return False
    return has_credentials(small_text(f"{folder}/.env", call.situation.pace))


CATEGORY = "hosting"
RULES = (
    Rule(
        id="builtin-public-repository",
        action=Action.ASK,
        severity="high",
        when=(
            _GH.running("repo|project create|new", test=_creates_public_repository),
            _GH.running("repo|project update", "project edit", "snippet create", test=_is_public),
            _GH.running("gist create|new", test=lambda call: is_on(call.options, "--public", "-p")),
            _GH.running("api gists|/gists", test=_saying(r"\bpublic=true")),
            Tool("hf huggingface-cli").running("repo|repos settings", test=_saying(r"--private[ =]false|--no-private")),
            command(*HTTP_CLIENTS, test=_opens_through_api),
        ),
        reason="This puts the project's files where anyone can read and copy them, which cannot be taken back.",
        instead="Keep it private, and let the person make it public later: `gh repo create shop --private --source . "
        "--push`.",
        matches=(
            "gh repo create acme/shop --public -s . --push",
            "gh repo create shop --public && git push -u origin main",
            "glab repo update --visibility public",
            "gh gist create -p src/app.py",
            "curl -X PATCH https://api.github.com/repos/acme/shop -d '{\"private\": false}'",
        ),
        ignores=("gh repo create demo --public --clone", "gh gist create src/app.py", "gh gist list --public"),
    ),
    Rule(
        id="builtin-public-access",
        action=Action.ASK,
        severity="high",
        when=(
            *using(
                "aws s3api put-bucket-acl|put-object-acl|create-bucket",
                "gsutil acl|defacl set|ch !-d",
                "gsutil iam ch !-d",
                "gcloud storage buckets|objects add-iam-policy-binding|update !--remove-acl-grant",
                "gcloud projects|secrets add-iam-policy-binding",
                "gcloud artifacts|compute repositories|images add-iam-policy-binding",
                "bq add-iam-policy-binding",
                test=_saying(_PUBLIC_ACL),
            ),
            *using("aws s3 cp|sync", test=_saying(_PUBLIC_ACL, r"s3://\S++ (?:\S++ ){0,8}s3://")),
            *using("aws s3api|ecr put-bucket-policy|set-repository-policy", test=_policy_admits_anyone),
            *using("aws s3api|s3control put-public-access-block", test=_saying(r'(?i)Public\w++"? ?[:=] ?false')),
            *using(
                "aws rds modify-db-snapshot-attribute|modify-db-cluster-snapshot-attribute", test=_saying("add.all")
            ),
            *using(
                "aws ec2 modify-snapshot-attribute|modify-image-attribute",
                test=_saying(r"(?i)\badd\b", r"group(?:-names |s |=)all\b|Group=all"),
            ),
            *using("aws ec2 authorize-security-group-ingress", test=_saying(r"0\.0\.0\.0/0", _DATABASE_PORT)),
            *using("gcloud sql instances patch", test=_saying(r"authorized-networks[ =]\S{0,200}0\.0\.0\.0/0")),
            *using(
                "az storage container create|set-permission",
                "az storage account update",
                test=_saying(r"public-access[ =](?:blob|container|true)"),
            ),
            *using("b2 bucket|update-bucket", test=_saying("update", "allPublic")),
            *using(
                "aws s3api|s3control delete-public-access-block",
                "aws rds modify-db-instance --publicly-accessible",
                "gcloud storage buckets update --no-public-access-prevention",
                "s3cmd setacl --acl-public|-P",
                "mc anonymous|policy set public|download",
                "wrangler r2 bucket dev-url enable",
                "rclone link !--unlink",
            ),
        ),
        reason="This lets anyone on the internet reach data that is private now.",
        instead="Share one file for a limited time: `aws s3 presign s3://shop/report.pdf --expires-in 3600`.",
        matches=(
            "aws s3api put-bucket-acl --bucket shop --acl public-read",
            'aws s3api put-bucket-policy --bucket shop --policy \'{"Statement": [{"Principal": "*"}]}\'',
            "aws rds modify-db-snapshot-attribute --attribute-name restore --values-to-add all",
            "gsutil iam ch allUsers:objectViewer gs://shop",
            "az storage container set-permission -n uploads --public-access blob",
            "mc anonymous set download store/uploads",
        ),
        ignores=(
            "aws s3api put-bucket-acl --bucket shop-dev --acl private",
            'aws s3api put-bucket-policy --bucket dev --policy \'[{"Effect": "Deny", "Principal": "*"}]\'',
            "aws s3api put-public-access-block --bucket shop --public-access-block-configuration BlockPublicAcls=true",
            "gsutil iam ch -d allUsers gs://shop",
            "gcloud run services add-iam-policy-binding web --member allUsers --role roles/run.invoker",
        ),
    ),
    Rule(
        id="builtin-private-package-publish",
        action=Action.ASK,
        severity="high",
        when=(
            _NPM.running("publish", "npm publish", test=_publishes_private_package),
            _NPM.running("access public", "access set status=public"),
        ),
        reason="This publishes a package that is marked private, or that would include a file of credentials.",
        instead="Check its contents with `npm publish --dry-run`, and leave making it public to the person.",
        matches=("npm access set status=public @acme/billing", "npm access public @acme/billing"),
        ignores=("npm publish --access public", "npm access set status=private @acme/billing"),
    ),
)
