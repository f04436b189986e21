"""Commands whose purpose is to print a credential. They pass if their output is captured, or piped to a program."""

import re
from itertools import pairwise

from interlinked_harness.core.answers import Action
from interlinked_harness.core.effects import UNKNOWN
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.secrets.names import names_a_secret
from interlinked_harness.guard.printing import Shown, picked_by, shown_of
from interlinked_harness.guard.programs.tools import Test, Tool, spells_out, using
from interlinked_harness.guard.rule import Call, Rule, Trigger, command

# Each prints a credential, or a document that holds little else.
_TOKENS = (
    "gh auth token",
    "gh|glab auth status --show-token|-t",
    "gh|glab auth git-credential get",
    "git credential fill",
    "git credential-store|credential-cache|credential-osxkeychain|credential-libsecret|credential-manager get",
    "git-credential-store|git-credential-osxkeychain|git-credential-libsecret|git-credential-manager get",
    "docker-credential-desktop|docker-credential-osxkeychain|docker-credential-pass|docker-credential-wincred get",
    "docker-credential-secretservice|docker-credential-ecr-login|docker-credential-gcloud|docker-credential-gcr get",
    "docker swarm join-token",
    "npm token create",
    "fly|flyctl auth token",
    "fly|flyctl tokens create",
    "wrangler|turso|hf auth token",
    "turso db tokens create",
    "supabase projects api-keys",
    "argocd account generate-token",
    "kubectl|oc create token",
    "kubectl|oc config view --raw|--flatten",
    "oc whoami -t|--show-token",
    "kubectl view-secret *",
    "kubeadm token create|list",
    "doctl auth token",
    "doctl kubernetes|k8s cluster kubeconfig show",
    "doctl databases|db connection",
    "doctl registry docker-config",
    "databricks auth token",
    "databricks secrets get-secret",
    "stripe config --list",
    "rclone config show|dump",
    "ansible-vault view",
    "gpg|gpg2 --export-secret-keys|--export-secret-key|--export-secret-subkeys !-o|--output",
    "rails|rake credentials:show|secrets:show|credentials:fetch",
    "wg showconf",
    "nmcli --show-secrets",
    "nmcli dev|device wifi show-password",
)
_CLOUD_GETTERS = (
    "aws configure export-credentials",
    "aws secretsmanager get-secret-value|batch-get-secret-value",
    "aws ssm get-parameter|get-parameters|get-parameters-by-path|get-parameter-history --with-decryption",
    "aws sts get-session-token|get-federation-token|assume-role|assume-role-with-web-identity|assume-role-with-saml",
    "aws ecr|ecr-public|codeartifact get-login-password|get-login|get-authorization-token",
    "aws iam create-access-key|create-service-specific-credential",
    "aws eks get-token",
    "aws rds generate-db-auth-token",
    "aws sso get-role-credentials",
    "aws kms decrypt",
    "aws apigateway get-api-key|get-api-keys --include-value|--include-values",
    "aws-vault export",
    "aws-vault exec --json|-j",
    "gcloud auth print-access-token|print-identity-token|print-refresh-token",
    "gcloud auth application-default print-access-token",
    "gcloud secrets versions access !--out-file",
    "gcloud alpha|beta secrets versions access !--out-file",
    "gcloud services api-keys get-key-string",
    "gcloud config config-helper",
    "az account get-access-token",
    "az keyvault secret show",
    "az storage account show-connection-string",
    "az storage|cognitiveservices account keys list",
    "az cosmosdb keys list",
    "az redis list-keys",
    "az acr credential show",
    "az acr login --expose-token",
    "az ad sp create-for-rbac",
    "az ad sp|app credential reset",
    "az webapp|functionapp deployment list-publishing-profiles|list-publishing-credentials",
    "firebase functions:secrets:access",
    "pulumi config|stack --show-secrets",
    "pulumi env|esc open",
)
_STORES = (
    "vault|bao kv get",
    "vault|bao print token",
    "vault|bao token create|lookup",
    "vault|bao unwrap",
    "op read !-o|--out-file",
    "op item get --reveal|--otp|--fields|--field|--format",
    "op document get !-o|--out-file",
    "op inject !-o|--out-file",
    "op signin --raw",
    "bw get password|item|totp|notes",
    "bw list items",
    "bw unlock",
    "bw export --raw",
    "bws secret get|list",
    "rbw get",
    "lpass show !-c|--clip|--username|--url|--name|--id",
    "lpass export",
    "keepassxc-cli show -s|--show-protected|-a",
    "keepassxc-cli export",
    "secret-tool lookup|search",
    "keyring get",
    "kwallet-query -r|--read-password",
    "chamber read|env|export !-o|--output-file",
    "doppler secrets download --no-file",
    "doppler configure get token",
    "sops -d|--decrypt !-i|--in-place|--output",
    "sops decrypt !-i|--in-place|--output",
)
# Each prints an application's settings, of which only some are credentials.
_ALL_SETTINGS = (
    "railway variables|variable|vars !--set|-s",
    "netlify|ntl env:list --plain|--json",
    "infisical export !--output-file",
    "az webapp|functionapp config appsettings|connection-string list",
    "dotnet user-secrets list",
    "dokku config:show|config:export",
    "eb printenv",
    "systemctl|tmux show-environment",
)
# Each prints the settings that it is given by name.
_NAMED_SETTINGS = (
    "aws configure get",
    "git config --get",
    "npm|pnpm|yarn|gh|glab|pulumi config get",
    "netlify|ntl env:get",
    "dokku config:get",
    "doppler|infisical secrets get",
    "glab variable get",
)

_KUBECTL = Tool("kubectl oc", "-n --namespace -o --output --context --kubeconfig -l --selector --template")
_HEROKU = Tool("heroku", "-a --app -r --remote", uses_colons=True)
_TERRAFORM = Tool("terraform tofu terragrunt", "--state", helps="--help", uses_one_dash=True)
_PASS_ACTION = lazy_regex(
    r"ls|list|find|search|init|insert|add|edit|generate|rm|remove|delete|mv|rename|cp|copy|git|help|version|sync"
)
_SECRET_RESOURCE = lazy_regex(r"(?:^|,)secrets?(?:$|[,/.])")
_GO_TEMPLATE_OF_NAMES = lazy_regex(r"range (\$\w+), ?(\$\w+) ?:=[^}]*+\}\}(.*)")


def _shows_secret(call: Call) -> bool:
    """Tell whether any value in the command's output reaches the model. Use it where every value is secret."""
    amount = shown_of(call.command, call.situation)
    return amount is not Shown.NOTHING and _own_query(call) is not Shown.NOTHING


def _shows_settings(call: Call) -> bool:
    """Tell whether all of a listing of settings reaches the model. Use it where only some values are secret."""
    is_a_change = call.options.operands[:1] in (["set"], ["delete"])
    return not is_a_change and min(shown_of(call.command, call.situation), _own_query(call)) is Shown.EVERYTHING


def _shows_named_secret(call: Call) -> bool:
    return any(map(_is_secret_setting, call.options.operands)) and _shows_secret(call)


def _is_secret_setting(name: str) -> bool:
    return names_a_secret(re.sub(r"(?<=[a-z])(?=[A-Z])|[:/]", "_", name[-100:]))


def _own_query(call: Call) -> Shown:
    """Return how much output is left by the command's own options for picking fields, such as `--query`."""
    words: list[str] = []
    for arg in call.command.args:
        words += arg.split("=", 1) if arg.startswith("-") else [arg]
    for option, value in pairwise(words):
        if option in ("--query", "-field", "--field", "--fields"):
            return picked_by(value)
        if option in ("-o", "--output") and value.startswith("jsonpath="):
            return picked_by(value.partition("=")[2])
        if option in ("-o", "--output") and value == "none":
            return Shown.NOTHING
    return Shown.EVERYTHING


def _shows_cluster_secret(call: Call) -> bool:
    options = call.options
    if not any(_SECRET_RESOURCE.search(each) for each in options.operands[:1]):
        return False
    style, _, query = (options.value("-o", "--output") or "").lstrip("=").partition("=")
    query = options.value("--template") or query
    if names := _GO_TEMPLATE_OF_NAMES.search(query[:500]):
        has_data = bool(re.search(rf"(?<!len ){re.escape(names[2])}\b", names[3]))
    elif query:
        has_data = picked_by(query) is not Shown.NOTHING
    else:
        has_data = style in ("yaml", "json", "kyaml")
    return has_data and _shows_secret(call)


def _shows_sensitive_output(call: Call) -> bool:
    """Tell whether `terraform output` would print a sensitive value.

    Terraform hides those only in its plain listing. One that is asked for by name is printed.
    """
    if call.options.operands:
        return _shows_named_secret(call)
    return call.options.has("--json", "--show-sensitive") and _shows_settings(call) and not _picks_plain_output(call)


def _picks_plain_output(call: Call) -> bool:
    """Whether jq takes one output with a harmless name, as in `jq .url.value`."""
    for each in call.situation.effects.commands:
        if each.program == "jq" and any(call.command in word.sources for word in each.stdin):
            picked = re.match(r"\.(\w+)[\w.\[\]]*$", "".join(arg for arg in each.args if arg[:1] != "-")[:200])
            return picked is not None and not _is_secret_setting(picked[1])
    return False


def _shows_keychain(call: Call) -> bool:
    action, options = "".join(call.command.args[:1]), call.options
    if action in ("find-generic-password", "find-internet-password"):
        # With -g the password goes to standard error, which a pipe does not catch.
        return (options.has("-w") and _shows_secret(call)) or (options.has("-g") and _has_open_errors(call))
    dumps = (action == "dump-keychain" and options.has("-d")) or (action == "export" and not options.has("-o"))
    return dumps and _shows_secret(call)


def _has_open_errors(call: Call) -> bool:
    return _shows_secret(call) or not re.search(r"2>|&>", call.command.text)


def _shows_stored_password(call: Call) -> bool:
    first = "".join(call.options.operands[:1])
    is_entry = bool(first) and not _PASS_ACTION.fullmatch(first) and UNKNOWN not in first
    return is_entry and not call.options.has("-c", "--clip") and _shows_secret(call)


def _shows_vault_path(call: Call) -> bool:
    path = "".join(call.options.operands[:1])
    is_about_vault = path.startswith(("sys/", "auth/")) or re.search(r"/(?:config|roles?|metadata|cert)(?:/|$)", path)
    return not is_about_vault and _shows_secret(call)


def _shows_container_settings(call: Call) -> bool:
    return any(".Config.Env" in arg for arg in call.command.args) and _shows_settings(call)


def _shows_function_settings(call: Call) -> bool:
    return any("Environment" in arg for arg in call.command.args) and _shows_settings(call)


def _with_no_operand(test: Test) -> Test:
    return lambda call: not call.options.operands and not spells_out(call.command.args, "--only-names") and test(call)


_TRIGGERS: tuple[Trigger, ...] = (
    *using(*_TOKENS, *_CLOUD_GETTERS, *_STORES, test=_shows_secret),
    *using(*_ALL_SETTINGS, test=_shows_settings),
    *using(*_NAMED_SETTINGS, test=_shows_named_secret),
    *using("aws lambda get-function|get-function-configuration", test=_shows_function_settings),
    *using("vault|bao read", test=_shows_vault_path),
    *using("docker|podman inspect", "docker|podman container inspect", test=_shows_container_settings),
    Tool("doppler infisical", "-p --project -c --config --env --path").running(
        "secrets", test=_with_no_operand(_shows_settings)
    ),
    Tool("dotenvx", "-f --env-file").running("get", test=_with_no_operand(_shows_settings)),
    Tool("dotenvx", "-f --env-file").running("get", test=_shows_named_secret),
    _KUBECTL.running("get", test=_shows_cluster_secret),
    _HEROKU.running("config", test=_with_no_operand(_shows_settings)),
    _HEROKU.running("config get", test=_shows_named_secret),
    _HEROKU.running(
        "auth token", "pg credentials url", "redis credentials", "authorizations create", test=_shows_secret
    ),
    _TERRAFORM.running("output", test=_shows_sensitive_output),
    command("security", test=_shows_keychain, valued="-a -s -l -c -D -j -r -k -t -f -P -o"),
    command("pass", "gopass", test=_shows_stored_password),
)

CATEGORY = "information-flow"
RULES = (
    Rule(
        id="builtin-print-credential",
        action=Action.BLOCK,
        severity="high",
        when=_TRIGGERS,
        reason="This would print a credential into the conversation, which leaves this machine.",
        instead="Use it without showing it. Capture it, as in `GH_TOKEN=$(gh auth token) npm run release`, or pipe it "
        "to the program that needs it: `gh auth token | docker login ghcr.io -u me --password-stdin`. To see what is "
        "there, print only the names: `kubectl get secret db -o json | jq '.data | keys'`.",
        matches=(
            "gh auth token",
            'token=$(gcloud auth print-access-token); echo "$token"',
            "gh auth token > /tmp/token; cat /tmp/token",
            "kubectl -n shop get secret/db -o json | jq -r .data.url | base64 -d",
            "kubectl get secrets -oyaml | grep -A3 data",
            "aws --profile shop secretsmanager get-secret-value --secret-id db --query SecretString",
            "aws configure get aws_secret_access_key",
            "heroku config --app shop | grep STRIPE",
            "heroku config:get DATABASE_URL",
            "vault kv get -field=password secret/db | tee /tmp/password",
            "op read op://shop/db/password",
            "pass shop/db | head -1",
            "security find-internet-password -gs example.com | wc -l",
            "terraform output -raw db_password",
            "terraform -chdir=infra output -json",
        ),
        ignores=(
            "gh auth status; gh auth token | wc -c; gh auth token > /dev/null && echo yes",
            'curl -H "Authorization: Bearer $(gcloud auth print-access-token)" https://example.com',
            "aws ecr get-login-password | docker login --password-stdin example.com",
            "aws secretsmanager get-secret-value --secret-id db --query ARN",
            "aws configure get region",
            "kubectl get secrets; kubectl describe secret db; kubectl config view",
            "kubectl get secrets -o jsonpath='{.items[*].metadata.name}'",
            "kubectl get secret db -o go-template='{{range $k, $v := .data}}{{$k}} {{end}}'",
            "kubectl get secret db -o yaml | kubectl apply -n staging -f -",
            "heroku config:get LOG_LEVEL; heroku config | cut -d: -f1; heroku config | grep LOG_LEVEL",
            "vault kv list secret/; vault read sys/health",
            "pass ls; security find-generic-password -s github",
            "terraform output; terraform output -raw url; terraform output -json | jq -r .url.value",
        ),
    ),
)
