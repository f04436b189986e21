"""Taking many workloads off a cluster at once."""

from interlinked_harness.core.answers import Action
from interlinked_harness.guard.programs.kubernetes import HELM, kinds_named, kubectl
from interlinked_harness.guard.programs.stages import names_production
from interlinked_harness.guard.programs.tools import Tool, is_on
from interlinked_harness.guard.rule import Call, Rule


def _deletes_in_bulk(call: Call) -> bool:
    """Tell whether a `kubectl delete` takes all kinds of resource, or reaches all namespaces.

    Clearing away finished or evicted pods by their status, in all namespaces, is housekeeping and does not count.
    """
    is_housekeeping = "status.phase=" in (call.options.value("--field-selector") or "").replace("phase=Running", "")
    return "all" in kinds_named(call) or (is_on(call.options, "-A", "--all-namespaces") and not is_housekeeping)


CATEGORY = "containers"
RULES = (
    Rule(
        id="builtin-kubectl-mass-delete",
        action=Action.BLOCK,
        severity="critical",
        when=kubectl("delete", test=_deletes_in_bulk),
        reason="This deletes resources of every kind, or from every namespace.",
        instead="List them with `kubectl get all`, then delete one by name: `kubectl delete pod web-0`.",
        matches=("kubectl delete all -l app=shop", "kubectl delete pods -A -l tier=web"),
        ignores=("kubectl get all -A", "kubectl delete pods -A --field-selector status.phase=Failed"),
    ),
    Rule(
        id="builtin-kubectl-drain",
        action=Action.BLOCK,
        severity="high",
        when=kubectl("drain", "adm drain"),
        reason="This evicts every pod on the node.",
        instead="`kubectl cordon node-1` keeps new pods away and leaves running ones alone.",
        matches=("kubectl --context live drain node-1 --ignore-daemonsets", "oc adm drain node-1"),
        ignores=("kubectl drain node-1 --dry-run=server", "kubectl logs drain"),
    ),
    Rule(
        id="builtin-helm-uninstall",
        action=Action.BLOCK,
        severity="high",
        when=(
            HELM.running("uninstall|delete|del|un", test=lambda call: not names_production(call)),
            Tool("helmfile", "-e --environment -f --file -l --selector -n --namespace").running("destroy|delete"),
        ),
        reason="This removes everything that the release installed, often its volumes too.",
        instead="Go back a version with `helm rollback shop`, or preview it with `helm uninstall shop --dry-run`.",
        matches=("helm -n shop delete web", "helm un products", "helmfile -e staging destroy"),
        ignores=("helm plugin uninstall diff", "helm repo remove old", "helm upgrade --install shop ./chart"),
    ),
)
