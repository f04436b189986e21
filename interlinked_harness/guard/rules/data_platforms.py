"""Deleting what data, machine-learning and deployment platforms keep."""

from interlinked_harness.core.answers import Action
from interlinked_harness.guard.production import at_production, service_target
from interlinked_harness.guard.programs.tools import DELETE, Tool, having, lacking, using
from interlinked_harness.guard.rule import Call, Rule

_MODAL = Tool("modal", "-e --env --profile")
_DATABRICKS = Tool("databricks", "-p --profile -t --target -o --output")
_ATMOS = Tool("atmos", "-s --stack")
# Everyday things that are made again in a moment. Deleting a cluster only turns it off.
_DATABRICKS_MINOR_THINGS = ("clusters", "tokens", "auth", "labs", "fs", "workspace")


def _deletes_at_databricks(call: Call) -> bool:
    group, verb, *_ = (*call.options.operands, "", "")
    return verb == "permanent-delete" or (verb.startswith("delete") and group not in _DATABRICKS_MINOR_THINGS)


def _beyond_scratch(call: Call) -> bool:
    return not any(part in ("tmp", "temp", "cache") for word in call.options.operands for part in word.split("/"))


def _deletes_a_tree(call: Call) -> bool:
    return bool(having("-r", "--recursive")(call)) and _beyond_scratch(call)


CATEGORY = "hosting"
RULES = (
    Rule(
        id="builtin-platform-data-delete",
        action=Action.ASK,
        severity="critical",
        when=(
            _MODAL.running("volume|nfs|secret|environment|dict|queue delete", "dict|queue clear"),
            _MODAL.running("volume|nfs rm", test=_beyond_scratch),
            _DATABRICKS.running(test=_deletes_at_databricks),
            _DATABRICKS.running("workspace delete|rm", "fs rm", test=_deletes_a_tree),
            _DATABRICKS.running("bundle destroy"),
            Tool("dbfs").running("rm", test=_deletes_a_tree),
            *using(
                "hf|huggingface-cli repo|repos|repo-files|buckets|endpoints delete",
                "kaggle datasets|models|kernels delete",
                "wandb artifact|run|project delete",
                "mlflow gc",
                "mlflow experiments delete",
                "dvc gc -c|--cloud",
                "dvc destroy",
                "runpodctl remove|delete pod|pods",
                f"runpodctl pod|network-volume {DELETE}",
                "vastai destroy instance|instances",
                "sky storage|volumes delete",
                "snow object drop",
                "snow stage|app drop|teardown",
                "pinecone|pc index delete",
                "tb datasource|workspace truncate|delete|rm|clear",
                "airflow dags delete",
                "airflow db clean",
                "astro deployment|workspace delete",
                "prefect deployment|work-pool|block delete",
                "temporal operator namespace delete",
                "xata dbs|branch delete",
                "ccloud|ticloud cluster|serverless delete",
                "influx bucket|org delete",
                "sanity dataset delete",
                "sanity dataset import --replace",
                "contentful space delete",
                "contentful space environment delete",
                "appwrite databases delete|delete-collection|delete-table",
                "shopify theme delete",
                "auth0 apps|apis|users|tenants delete",
                "sf org delete sandbox",
                "sf data delete bulk",
                "algolia indices|index delete|clear",
            ),
        ),
        reason="This deletes data or a resource that the platform holds, and there may be no other copy.",
        instead="See what is there first, as with `modal volume ls weights`, and leave deleting to the person.",
        matches=(
            "modal volume delete weights --yes",
            "modal volume rm -r weights /runs",
            "databricks -p eu workspace delete /Shared/etl --recursive",
            "databricks schemas delete main.sales",
            "hf repo delete acme/model",
            "dvc gc --workspace --cloud",
        ),
        ignores=(
            "modal volume get weights /runs",
            "modal run delete.py",
            "databricks jobs list",
            "databricks fs rm -r dbfs:/tmp/run",
            "huggingface-cli delete-cache",
            "dvc gc --workspace",
        ),
    ),
    Rule(
        id="builtin-platform-teardown",
        action=Action.ASK,
        severity="critical",
        when=(
            _ATMOS.running("helmfile destroy|delete", "terraform state rm", "terraform force-unlock"),
            _ATMOS.running("terraform clean", test=having("--everything", "--force")),
            Tool("terramate").running("run terraform|tofu destroy"),
            *using(
                "nomad job stop -purge",
                "nomad namespace|volume delete",
                "waypoint|bosh destroy|delete-deployment",
                "juju destroy-model|destroy-controller|remove-application",
                "cf delete|delete-service|delete-space|delete-org",
                "coolify app|database|service|project delete",
                "northflank delete project|service|addon|volume",
                "qovery environment|application|database|cluster delete",
                "porter app delete",
                "scalingo destroy|addons-remove",
                "clever delete",
                "clever addon delete",
                "convox apps|resources delete",
                "terminus site:delete|env:wipe",
                "vapor env:delete|database:delete|project:delete",
                "ddev delete -O|--omit-snapshot",
                "lando destroy",
            ),
            *at_production(
                service_target,
                _ATMOS.running("terraform deploy", test=lacking("--from-plan", "--planfile")),
                *using("atmos terraform apply -auto-approve|--auto-approve"),
                or_unknown=True,
            ),
            *at_production(service_target, *using("skaffold delete", "tilt down", "devspace purge", "okteto destroy")),
        ),
        reason="This tears down a deployment, or applies an unreviewed plan that could do so.",
        instead="Show the person what would change, as with `atmos terraform plan vpc -s prod`.",
        matches=(
            "atmos helmfile destroy web -s prod",
            "atmos terraform deploy vpc -s prod",
            "juju destroy-model shop",
            "terminus env:wipe shop.live",
        ),
        ignores=("atmos terraform deploy vpc -s dev", "atmos describe stacks", "tilt down", "nomad job status shop"),
    ),
)
