"""Destroying servers, databases, keys and whole accounts at a cloud provider."""

from collections.abc import Callable
from itertools import takewhile

from interlinked_harness.core.answers import Action
from interlinked_harness.guard.programs.clouds import AWS, AZ, GCLOUD, reaches_aws
from interlinked_harness.guard.programs.tools import DELETE, Tool, having
from interlinked_harness.guard.rule import Call, Rule

_AWS_DESTROYS = ("delete", "batch-delete", "admin-delete", "force-delete", "terminate", "purge", "destroy")
_AWS_ALSO_DESTROYS = (
    "schedule-key-deletion",
    "disable-key",
    "close-account",
    "leave-organization",
    "remove-account-from-organization",
    "deregister-image",
    "release-address",
    "backtrack-db-cluster",
    "rebuild-environment",
    "rebuild-workspaces",
)
# Everyday operations on one item, or on something that is made again in a moment. Objects have rules of their own.
_AWS_ROUTINE = (
    "delete-message",
    "delete-message-batch",
    "delete-item",
    "delete-tags",
    "delete-bucket-tagging",
    "delete-object-tagging",
    "delete-change-set",
    "delete-function-concurrency",
    "delete-object",
    "delete-objects",
    "terminate-session",
)
# What follows one of these is a name or a sentence, which may well be `delete`.
_OTHER_VERBS = frozenset(
    {"list", "ls", "get", "show", "describe", "create", "update", "deploy", "read", "ssh", "scp", "call", "execute"}
    | {"search", "find", "help", "set", "add", "publish", "cp", "cat", "access", "invoke", "submit", "start", "stop"}
)
_LOCAL_GROUPS = ("config", "configure", "components", "extension", "auth", "alias", "context", "cache", "topic", "find")
_MINOR_THINGS = ("tag", "tags", "label", "kubeconfig", "ssh-keys", "cdn", "endpoint", "message", "object", "executions")

_OTHER_CLOUDS = Tool(
    "doctl hcloud linode-cli linode lin oci vultr-cli scw civo exo ibmcloud openstack upctl yc",
    "-t --access-token --context --config --profile --region -o --output --format --os-cloud",
)
_BQ = Tool("bq", "--project_id --location --dataset_id --format", dry_run_options="--dry_run")
_VAULT = Tool("vault bao", "--address --namespace --mount --format", "--output-curl-string", uses_one_dash=True)


def _destroys_at_aws(call: Call) -> bool:
    service, operation, *_ = (*call.options.operands, "", "")
    destroys = operation.startswith(_AWS_DESTROYS) or operation in _AWS_ALSO_DESTROYS
    return destroys and operation not in _AWS_ROUTINE and service != "configure" and reaches_aws(call)


def _has_verb(*verbs: str) -> Callable[[Call], bool]:
    """Make a test for one of these verbs, for tools that put the verb after any number of command groups."""

    def test(call: Call) -> bool:
        operands = call.options.operands[:7]  # the first is a group, even if it is `deploy` or `search`
        path = [*operands[:1], *takewhile(lambda word: word not in _OTHER_VERBS, operands[1:])]
        at = next((at for at, word in enumerate(path) if word in verbs), None)
        if at is None or path[0] in _LOCAL_GROUPS:
            return False
        return at == 0 or path[at - 1] not in _MINOR_THINGS

    return test


def _replaces_resource_group(call: Call) -> bool:
    """Tell whether a deployment is in complete mode, which deletes whatever its template leaves out."""
    return (call.options.value("--mode") or "").lower() == "complete"


def _deletes_blob_or_resource(call: Call) -> bool:
    is_one_file = call.options.operands[:3] in (["storage", "blob", "delete"], ["storage", "file", "delete"])
    return not is_one_file and _has_verb("delete", "purge", "reimage")(call)


CATEGORY = "cloud-providers"
RULES = (
    Rule(
        id="builtin-aws-destructive",
        action=Action.BLOCK,
        severity="critical",
        when=(
            AWS.running(test=_destroys_at_aws),
            Tool("aws-nuke").running(test=having("--no-dry-run")),
            Tool("cloud-nuke", dry_run_options="--dry-run --list-resource-types").running("aws|gcp|defaults-aws"),
            Tool("eb").running("terminate"),
            Tool("copilot").running("app|env|svc|job delete"),
        ),
        reason="This destroys an AWS resource, along with whatever it holds.",
        instead="Look with a read-only call such as `aws rds describe-db-instances`, and leave deleting to the person.",
        matches=(
            "aws ec2 terminate-instances --instance-ids i-0abc",
            "aws --profile live --no-cli-pager dynamodb delete-table --table-name users",
            "aws kms schedule-key-deletion --key-id 1234",
            "aws sqs purge-queue --queue-url https://sqs.example.com/1/jobs",
            "eb terminate web",
        ),
        ignores=(
            "aws ec2 terminate-instances --instance-ids i-0abc --dry-run",
            "aws rds delete-db-instance help",
            "aws --endpoint-url http://localhost:4566 dynamodb delete-table --table-name users",
            "aws sqs delete-message --receipt-handle abc",
            "aws lambda invoke --function-name delete-user out.json",
        ),
    ),
    Rule(
        id="builtin-gcloud-destructive",
        action=Action.BLOCK,
        severity="critical",
        when=(
            GCLOUD.running(test=_has_verb("delete", "destroy", "bulk-delete", "purge")),
            GCLOUD.running("sql backups restore", "sql instances restore-backup", "billing projects unlink"),
            _BQ.running("rm|truncate"),
            Tool("cbt", uses_one_dash=True).running("deletetable|deleteinstance|deleteallrows|deletefamily"),
        ),
        reason="This destroys a Google Cloud resource, along with whatever it holds.",
        instead="Look with a read-only call such as `gcloud sql instances list`, and leave deleting to the person.",
        matches=(
            "gcloud projects delete shop",
            "gcloud --project shop beta sql instances delete main -q",
            "gcloud run services delete api",
            "bq --location US rm -r -f shop:sales",
        ),
        ignores=(
            "gcloud config configurations delete old",
            "gcloud help projects delete",
            "gcloud functions describe delete",
            "gcloud components remove kubectl",
            "bq show shop:sales",
        ),
    ),
    Rule(
        id="builtin-az-destructive",
        action=Action.BLOCK,
        severity="critical",
        when=(
            AZ.running(test=_deletes_blob_or_resource),
            AZ.running("deployment group create", "group deployment create", test=_replaces_resource_group),
        ),
        reason="This destroys an Azure resource, along with whatever it holds.",
        instead="Look with a read-only call such as `az resource list`, and leave deleting to the person.",
        matches=(
            "az group delete --name shop --yes",
            "az keyvault purge -n shop",
            "az deployment group create -g shop -f main.bicep --mode Complete",
        ),
        ignores=(
            "az group delete -h",
            "az find 'az group delete'",
            "az keyvault list-deleted",
            "az cdn endpoint purge -n site --content-paths '/*'",
            "az deployment group what-if -g shop --mode Complete",
        ),
    ),
    Rule(
        id="builtin-cloud-resource-delete",
        action=Action.BLOCK,
        severity="critical",
        when=(
            _OTHER_CLOUDS.running(test=_has_verb(*DELETE.split("|"), "terminate", "rebuild", "reinstall")),
            _OTHER_CLOUDS.running(
                test=_has_verb(*(f"{kind}-delete" for kind in ("mysql", "postgresql", "cluster", "disk", "instance")))
            ),
        ),
        reason="This destroys a server, disk or database at a cloud provider.",
        instead="Look with a read-only call such as `doctl compute droplet list`, and leave deleting to the person.",
        matches=(
            "doctl compute droplet delete web-1 -f",
            "hcloud server rebuild web-1 --image debian-12",
            "linode-cli lke cluster-delete 12",
            "oci compute instance terminate --instance-id abc",
        ),
        ignores=("doctl auth remove --context old", "hcloud context delete old", "hcloud server describe web-1"),
    ),
    Rule(
        id="builtin-vault-destroy",
        action=Action.ASK,
        severity="high",
        when=(
            _VAULT.running("delete", "kv delete|destroy", "kv metadata delete", "secrets|auth disable"),
            _VAULT.running("namespace|policy delete", "operator seal", "operator raft snapshot restore"),
            _VAULT.running("lease revoke", test=having("--prefix")),
        ),
        reason="This removes secrets, or access to them, that running services may depend on.",
        instead="See what is there with `vault kv list secret/`.",
        matches=("vault kv destroy -mount secret -versions=3 shop", "vault secrets disable kv/"),
        ignores=("vault kv undelete -versions=3 secret/shop", "vault kv delete -help", "vault lease revoke db/one"),
    ),
)
