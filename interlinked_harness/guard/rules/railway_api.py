"""Railway's GraphQL API, which deletes projects and volumes without the confirmation that its CLI asks for."""

from interlinked_harness.core.answers import Action
from interlinked_harness.guard.programs.graphql import destroying_mutations
from interlinked_harness.guard.programs.http import HTTP_CLIENTS, requests_of
from interlinked_harness.guard.rule import Call, Rule, command

_HOSTS = {"backboard.railway.app", "backboard.railway.com"}


def _destroys_on_railway(call: Call) -> bool:
    return any(
        _HOSTS.intersection(request.hosts()) and destroying_mutations(request, call.command, call.situation)
        for request in requests_of(call.command)
    )


CATEGORY = "railway"
RULES = (
    Rule(
        id="builtin-railway-graphql-destructive",
        action=Action.BLOCK,
        severity="critical",
        when=(command(*HTTP_CLIENTS, test=_destroys_on_railway),),
        reason="This destroys a Railway resource and its data at once.",
        instead="See what is there with `railway status`, and leave deleting it to the person.",
        matches=(
            """curl https://backboard.railway.app/graphql/v2 -d '{"query":"mutation { volumeDelete(volumeId: 1) }"}'""",
            "https backboard.railway.com/graphql/v2 query='mutation { projectDelete(id: 1) }'",
        ),
        ignores=(
            """curl https://backboard.railway.app/graphql/v2 -d '{"query":"query { me { name } }"}'""",
            "https backboard.railway.com/graphql/v2 query='mutation { deploymentRestart(id: 1) }'",
        ),
    ),
)
