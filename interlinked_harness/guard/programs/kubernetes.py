"""The command lines of kubectl and Helm, and what a `kubectl delete` is aimed at."""

from interlinked_harness.core.effects import UNKNOWN, Word
from interlinked_harness.guard.programs.tools import Test, Tool
from interlinked_harness.guard.rule import Call, Trigger
from interlinked_harness.shell.options import Options

_VALUED = (
    "-n --namespace --context --kubeconfig --cluster --user -s --server --token --as --as-group --request-timeout -v "
    "-l --selector --field-selector -f --filename -k --kustomize -o --output --grace-period --timeout --replicas"
)
_CLIENT = Tool("kubectl oc k kubecolor microk8s.kubectl", _VALUED)
_BUNDLED = Tool("k3s k0s microk8s", _VALUED)
_LOCAL_CONTEXTS = ("kind-", "k3d-", "minikube", "docker-desktop", "rancher-desktop", "orbstack", "colima")

HELM = Tool("helm helm3 microk8s.helm3", "-n --namespace --kube-context --kubeconfig --timeout")


def kubectl(*paths: str, test: Test | None = None) -> tuple[Trigger, Trigger]:
    return _CLIENT.running(*paths, test=test), _BUNDLED.running(*(f"kubectl {path}" for path in paths), test=test)


def kinds_named(call: Call) -> set[str]:
    """Return the kinds of resource that the operands name, without API groups and without a plural's `s`.

    It reads `pvc a b`, `pods,pvc` and `pod/a deployments.apps/b`.
    """
    operands = call.options.operands
    if operands and operands[0] == UNKNOWN:
        operands = _listed(call) or operands
    typed = [operand.partition("/")[0] for operand in operands if "/" in operand]
    kinds = (kind.partition(".")[0].lower() for each in typed or operands[:1] for kind in each.split(","))
    return {kind.removesuffix("s") if len(kind) > 3 else kind for kind in kinds}


def _listed(call: Call) -> list[Word]:
    """Return the operands of the `kubectl get` whose output names the targets."""
    listings = (Options(each.args, _VALUED).operands for each in call.command.upstream())
    return next((operands[1:] for operands in listings if operands[:1] == ["get"]), [])


def may_be_shared_cluster(call: Call) -> bool:
    return not (call.options.value("--context", "--kube-context") or "").startswith(_LOCAL_CONTEXTS)
