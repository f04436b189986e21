"""What the names in a command say about the deployment that it is aimed at."""

from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.guard.production import service_target
from interlinked_harness.guard.rule import Call
from interlinked_harness.guard.stage_names import Stage

_NAME_PARTS = lazy_regex(r"[a-z]+")
_PRODUCTION = frozenset(("prod", "production", "prd", "live"))
_REHEARSAL = frozenset(
    ("dev", "development", "staging", "stage", "stg", "preview", "test", "qa", "sandbox", "local", "pr", "tmp", "temp")
)
_TARGET_VARIABLES = ("AWS_PROFILE", "KUBECONFIG", "HELM_NAMESPACE", "HELM_KUBECONTEXT", "HEROKU_APP", "FLY_APP")


def name_parts(call: Call, *texts: str) -> set[str]:
    text = " ".join(texts)
    call.situation.pace.scan(len(text))
    return set(_NAME_PARTS.findall(text.lower()))


def names_production(call: Call) -> bool:
    variables = (call.command.env.get(name, "") for name in _TARGET_VARIABLES)
    return not _PRODUCTION.isdisjoint(name_parts(call, *call.command.args, *variables)) or _is_production(call)


def may_be_production(call: Call, *stage_options: str) -> bool:
    """Tell whether the call may be aimed at production.

    It may unless one of these options picks another stage, since most tools default to the live one.
    """
    parts = name_parts(call, *call.options.values(*stage_options))
    return _REHEARSAL.isdisjoint(parts) or not _PRODUCTION.isdisjoint(parts) or _is_production(call)


def _is_production(call: Call) -> bool:
    return service_target(call.command, call.situation).stage is Stage.PRODUCTION
