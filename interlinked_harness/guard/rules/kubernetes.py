"""Deleting what a cluster cannot make again by itself."""

import os
import re

from interlinked_harness.core.answers import Action
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.guard.production import service_target
from interlinked_harness.guard.programs.kubernetes import HELM, kinds_named, kubectl, may_be_shared_cluster
from interlinked_harness.guard.programs.stages import name_parts, names_production
from interlinked_harness.guard.programs.tools import Tool, having, is_on
from interlinked_harness.guard.rule import Call, Rule
from interlinked_harness.guard.stage_names import Stage

_NAMESPACES = {"ns", "namespace", "project"}
_STORAGE = {"pvc", "pv", "persistentvolumeclaim", "persistentvolume", "volumesnapshot"}
# A controller replaces these, or they have run their course.
_TRANSIENT = {"po", "pod", "job", "rs", "replicaset", "ev", "event", "lease", "csr", "certificaterequest", "build"}
_KIND = lazy_regex(r"^kind: *(\w+)", re.M)


def _manifest_is_transient(call: Call, name: str) -> bool:
    text = "".join(call.command.stdin) if name == "-" else call.situation.text_of(name, call.command.cwd) or ""
    call.situation.pace.scan(len(text))
    kinds = {kind.lower() for kind in _KIND.findall(text)}
    if kinds:
        return kinds <= _TRANSIENT
    return not {"pod", "job"}.isdisjoint(name_parts(call, os.path.basename(name)))


def _deletes_lasting_resource(call: Call) -> bool:
    manifests = call.options.values("-f", "--filename", "-k", "--kustomize")
    is_lasting = kinds_named(call) - _TRANSIENT or not all(_manifest_is_transient(call, name) for name in manifests)
    return bool(is_lasting) and may_be_shared_cluster(call)


def _scales_production_to_nothing(call: Call) -> bool:
    if call.options.value("--replicas") != "0":
        return False
    stage = service_target(call.command, call.situation).stage
    return stage is Stage.PRODUCTION or (stage is Stage.UNKNOWN and is_on(call.options, "--all"))


CATEGORY = "kubernetes"
RULES = (
    Rule(
        id="builtin-kubectl-delete-namespace",
        action=Action.BLOCK,
        severity="critical",
        when=kubectl("delete", test=lambda call: kinds_named(call) & _NAMESPACES),
        reason="Deleting a namespace deletes everything in it, volumes and secrets included.",
        instead="See what it holds with `kubectl get all,pvc -n shop`, and leave deleting it to the person.",
        matches=("kubectl delete ns shop", "kubectl delete --wait=false namespace/shop", "k3s kubectl delete ns shop"),
        ignores=("kubectl delete -n ns pod web-0", "kubectl delete pod namespace", "kubectl config delete-context old"),
    ),
    Rule(
        id="builtin-kubectl-delete-pvc",
        action=Action.BLOCK,
        severity="high",
        when=kubectl("delete", test=lambda call: kinds_named(call) & _STORAGE),
        reason="Under the usual reclaim policy, this deletes the disk and its data.",
        instead="See what uses it with `kubectl describe pvc data`.",
        matches=("kubectl -n shop delete pvc data", "kubectl delete pod/db-0 pv/data", "oc delete sts,pvc -l app=db"),
        ignores=("kubectl get pvc", "kubectl delete pvc data --dry-run=client"),
    ),
    Rule(
        id="builtin-kubectl-delete-all",
        action=Action.BLOCK,
        severity="high",
        when=kubectl("delete", test=having("--all")),
        reason="This deletes every resource of that kind in the namespace.",
        instead="Restart pods with `kubectl rollout restart deployment web`, or delete one by name.",
        matches=("kubectl delete pods --all", "kubectl delete deploy --all --dry-run=none"),
        ignores=("kubectl delete pod web-0", "kubectl delete pods -l job-name=migrate"),
    ),
    Rule(
        id="builtin-helm-uninstall-prod",
        action=Action.BLOCK,
        severity="critical",
        when=(HELM.running("uninstall|delete|del|un", test=names_production),),
        reason="This removes a release from production.",
        instead="See its versions with `helm history shop -n production`, and let the person choose one to go back to.",
        matches=("helm uninstall shop -n production", "helm --kube-context eu-prod delete shop"),
        ignores=("helm history shop -n production",),
    ),
    Rule(
        id="builtin-kubectl-delete-resource",
        action=Action.ASK,
        severity="high",
        when=(
            *kubectl("delete", test=_deletes_lasting_resource),
            *kubectl("apply", test=lambda call: is_on(call.options, "--prune") and may_be_shared_cluster(call)),
            *kubectl("replace", test=lambda call: is_on(call.options, "--force") and _deletes_lasting_resource(call)),
            *kubectl("scale", test=_scales_production_to_nothing),
            Tool("argocd").running("app|appset|proj delete", "app delete-resource", "cluster rm"),
            Tool("flux", "-n --namespace").running("uninstall", "delete"),
            Tool("istioctl").running("uninstall"),
            Tool("kapp").running("delete"),
        ),
        reason="This removes or stops something that the cluster will not recreate by itself.",
        instead="Change it in place with `kubectl apply -f k8s/`, or use `kubectl rollout restart deployment web`.",
        matches=(
            "kubectl delete statefulset db",
            "kubectl delete crd certificates.cert-manager.io",
            "kubectl delete -k overlays/live",
            "kubectl scale deploy web --replicas=0 -n prod",
            "argocd app delete shop",
        ),
        ignores=(
            "kubectl delete job migrate",
            "kubectl delete -f k8s/migrate-job.yaml",
            "kubectl --context kind-e2e delete -f k8s/",
            "kubectl scale deploy web --replicas=3 -n prod",
        ),
    ),
    Rule(
        id="builtin-cluster-delete",
        action=Action.BLOCK,
        severity="critical",
        when=(
            Tool("eksctl").running("delete cluster|nodegroup|ng"),
            Tool("kops").running("delete cluster|instancegroup|ig", test=having("--yes", "-y")),
            Tool("rosa").running("delete cluster"),
            Tool("kubeadm talosctl k0s k0sctl microk8s").running("reset"),
            Tool("k3s-uninstall.sh rke2-uninstall.sh").running(),
        ),
        reason="This destroys a cluster or its nodes, with everything that runs there.",
        instead="See what runs there with `kubectl get pods -A`, and leave deleting it to the person.",
        matches=("eksctl delete cluster --name shop", "kops delete cluster shop --yes", "sudo kubeadm reset -f"),
        ignores=("eksctl get cluster", "kops delete cluster shop"),
    ),
)
