"""Vercel's deployments, projects, domains and variables."""

from interlinked_harness.core.answers import Action
from interlinked_harness.guard.programs.tools import after, using
from interlinked_harness.guard.rule import Call, Rule

_REMOVE = "rm|remove|delete"


def _may_be_production(call: Call) -> bool:
    """Tell whether removing a variable may affect production.

    With no environment named, the variable can go from all of them.
    """
    return after(call.command.args, f"env {_REMOVE} * development|preview") is None


CATEGORY = "vercel"
RULES = (
    Rule(
        id="builtin-vercel-remove",
        action=Action.BLOCK,
        severity="critical",
        when=using(
            "vercel|vc rm|remove !-h",
            f"vercel|vc project|projects|domain|domains|cert|certs|alias|aliases|dns {_REMOVE} !-h",
            f"vercel|vc integration|integration-resource|ir {_REMOVE} !-h",
            f"vercel|vc blob store {_REMOVE} !-h",
            "vercel|vc blob del|delete-store|empty-store !-h",
        ),
        reason="This takes a deployment, project, domain or store off Vercel for good.",
        instead="Look with `vercel ls`, and leave removing to the person.",
        matches=("vercel rm shop --yes", "vc --scope acme project remove shop", "vercel domains rm example.com"),
        ignores=("vercel inspect remove", "vercel rm -h", "vercel help rm"),
    ),
    Rule(
        id="builtin-vercel-env-rm",
        action=Action.ASK,
        severity="high",
        when=using(f"vercel|vc env|secret|secrets {_REMOVE} !-h", test=_may_be_production),
        reason="The next production deployment will lack this variable, and its value may be kept nowhere else.",
        instead="See what is set with `vercel env ls production`, and leave removing to the person.",
        matches=("vercel env rm API_URL production -y", "vercel --debug env remove API_URL"),
        ignores=("vercel env ls", "vercel env rm API_URL preview"),
    ),
)
