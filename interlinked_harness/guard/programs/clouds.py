"""The command lines of the large cloud providers."""

from interlinked_harness.guard.programs.hosts import is_loopback, read_address
from interlinked_harness.guard.programs.tools import Tool
from interlinked_harness.guard.rule import Call

AWS = Tool(
    "aws aws2 awscli",
    "--profile --region --endpoint-url --output --query --color --ca-bundle --cli-read-timeout --cli-connect-timeout "
    "--cli-binary-format --include --exclude --bucket --key",
    dry_run_options="--dry-run --dryrun --generate-cli-skeleton",
)
GCLOUD = Tool(
    "gcloud",
    "--project --account --configuration --format --filter --verbosity --billing-project --zone --region --location "
    "--impersonate-service-account --flags-file --access-token-file",
    dry_run_options="--dry-run --validate-only",
)
GSUTIL = Tool("gsutil", "-o -h -u -i -x", dry_run_options="-n")
AZ = Tool(
    "az", "--subscription -o --output --query -g --resource-group -n --name --mode", "--dryrun --dry-run --what-if -w"
)


def reaches_aws(call: Call) -> bool:
    """Tell whether an `aws` command would reach AWS. Its manual does not, nor does an emulator on this machine."""
    endpoint = call.options.value("--endpoint-url", "--endpoint") or call.command.env.get("AWS_ENDPOINT_URL")
    host = read_address(endpoint or "").host.removesuffix(".localstack.cloud")
    return call.options.operands[-1:] != ["help"] and not is_loopback(host)
