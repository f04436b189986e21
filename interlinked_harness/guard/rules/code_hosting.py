"""Deleting or exposing what GitHub or GitLab keeps outside git: repositories, releases, issues and secrets."""

from interlinked_harness.core.answers import Action
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.guard.programs.graphql import destroying_mutations
from interlinked_harness.guard.programs.http import requests_of
from interlinked_harness.guard.programs.stages import may_be_production
from interlinked_harness.guard.programs.tools import Tool, having
from interlinked_harness.guard.rule import Call, Rule

_VALUED = "-R --repo --hostname -X --method -H --header -F --field -f --raw-field -q --jq --input --visibility -e --env"
_FORGE = Tool("gh glab", _VALUED)
_GH_API_HOST = lazy_regex(r"https?://[^/]+(/api/v\d)?")
_REPOSITORY = lazy_regex(r"repos/[^/]+(/[^/]+)?|(projects|groups|orgs|repositories)/[^/]+")
_MINOR_THINGS = {
    "labels",
    "reactions",
    "assignees",
    "requested_reviewers",
    "caches",
    "comments",
    "starred",
    "notifications",
}


def _endpoint(call: Call) -> str:
    address = next(iter(call.options.operands), "")
    return _GH_API_HOST.sub("", address, count=1).partition("?")[0].strip("/")


def _method(call: Call) -> str:
    return (call.options.value("-X", "--method") or "").lstrip("=").upper()


def _fields(call: Call) -> list[str]:
    return list(call.options.values("-f", "-F", "--field", "--raw-field"))


def _api_deletes_repository(call: Call) -> bool:
    return _method(call) == "DELETE" and bool(_REPOSITORY.fullmatch(_endpoint(call)))


def _api_deletes(call: Call) -> bool:
    steps = _endpoint(call).split("/")
    if steps == ["graphql"]:
        return any(destroying_mutations(each, call.command, call.situation) for each in requests_of(call.command))
    forces_ref = "refs" in steps and "force=true" in _fields(call)
    return forces_ref or (_method(call) == "DELETE" and _MINOR_THINGS.isdisjoint(steps[-2:]))


def _api_publishes(call: Call) -> bool:
    opens = not {"private=false", "visibility=public"}.isdisjoint(_fields(call))
    return opens and _method(call) != "GET" and bool(_REPOSITORY.fullmatch(_endpoint(call)))


CATEGORY = "hosting"
RULES = (
    Rule(
        id="builtin-repo-delete",
        action=Action.BLOCK,
        severity="critical",
        when=(
            _FORGE.running("repo delete"),
            Tool("glab").running("project delete"),
            _FORGE.running("api", test=_api_deletes_repository),
            Tool("hub").running("delete"),
            Tool("tea").running("repo|repos delete|rm"),
        ),
        reason="This deletes the repository for everyone, with its issues, reviews and releases.",
        instead="Check which one it is with `gh repo view`, and leave deleting it to the person.",
        matches=("gh repo delete acme/shop --yes", "glab repo delete acme/shop", "gh api -X DELETE /repos/acme/shop"),
        ignores=(
            "gh repo delete --help",
            "gh help repo delete",
            "gh pr create --title 'repo delete'",
            "gh api repos/a/b",
        ),
    ),
    Rule(
        id="builtin-repo-exposure",
        action=Action.ASK,
        severity="critical",
        when=(
            _FORGE.running("repo edit", test=lambda call: call.options.value("--visibility") == "public"),
            _FORGE.running("repo transfer"),
            _FORGE.running("api", test=_api_publishes),
        ),
        reason="This makes the repository public or transfers it, with its whole history. That cannot be undone.",
        instead="See who can read it now with `gh repo view --json visibility`.",
        matches=("gh repo edit --visibility public", "gh api -X PATCH repos/acme/shop -F private=false"),
        ignores=("gh repo edit --description public", "gh repo list --visibility public"),
    ),
    Rule(
        id="builtin-forge-delete",
        action=Action.ASK,
        severity="high",
        when=(
            _FORGE.running("release delete|delete-asset", "issue|gist|project|mr|ssh-key|gpg-key|deploy-key delete"),
            _FORGE.running("repo archive", "repo deploy-key delete", "codespace|cs delete"),
            Tool("gh").running("repo sync", test=having("--force")),
            _FORGE.running("api", test=_api_deletes),
        ),
        reason="This deletes or overwrites something on GitHub or GitLab that others may rely on.",
        instead="Prefer a step that can be undone: `gh release edit v1.2.0 --draft`, `gh issue close 12`.",
        matches=(
            "gh release delete v1.2.0 --cleanup-tag -y",
            "gh -R acme/shop issue delete 12",
            "gh api --method=delete repos/acme/shop/branches/main/protection",
            "gh api graphql -f query='mutation { deleteIssue(input: {issueId: 1}) { clientMutationId } }'",
        ),
        ignores=(
            "gh pr merge 12 --squash --delete-branch",
            "gh cache delete --all",
            "gh api -X DELETE repos/acme/shop/issues/12/labels/bug",
            "gh search issues delete",
        ),
    ),
    Rule(
        id="builtin-forge-secret-delete",
        action=Action.ASK,
        severity="high",
        when=(
            _FORGE.running("secret|variable delete|remove", test=lambda call: may_be_production(call, "-e", "--env")),
        ),
        reason="Deployments may need this value, and a deleted secret cannot be read back.",
        instead="See what is set with `gh secret list`.",
        matches=("gh secret delete DEPLOY_KEY", "glab variable delete TOKEN", "gh secret remove KEY --env production"),
        ignores=("gh secret delete KEY --env staging", "gh variable list"),
    ),
)
