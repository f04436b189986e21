"""Bypassing review on GitHub or GitLab: overriding it, approving one's own work, or switching its checks off."""

from interlinked_harness.core.answers import Action
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.guard.programs.hosts import read_address
from interlinked_harness.guard.programs.http import HTTP_CLIENTS, STDIN_NAMES, Request, requests_of
from interlinked_harness.guard.programs.tools import Tool, having, is_on
from interlinked_harness.guard.rule import Call, Rule, command

_FORGE = Tool("gh glab", "-R --repo -b --body -t --subject -F --body-file")
_REPOSITORY = lazy_regex(r"/(?:repos|projects|orgs|groups)/")
_REPORTS_A_RESULT = lazy_regex(r"/statuses/[^/]+$|/check-runs(?:/[^/]+)?$|/status_check_responses$")
_GOES_AROUND = lazy_regex(
    r"/branches/.{1,200}/(?:protection(?:/|$)|unprotect$)|/rulesets(?:/|$)|/(?:protected_branches|approval_rules)(?:/|$)"
    r"|/workflows/[^/]+/disable$|/actions/permissions$|/reviews/[^/]+/dismissals$|/pending_deployments$"
    r"|/merge_requests/[^/]+/approve$|/approvals$"
)
_GOES_AROUND_IN_GRAPHQL = lazy_regex(
    r"\b(?:updateBranchProtectionRule|updateRepositoryRuleset|dismissPullRequestReview|createCheckRun|updateCheckRun"
    r"|approveDeployments)\b|\bevent: *APPROVE\b"
)
_APPROVES = lazy_regex(r"\bevent\W{1,4}APPROVE\b")
_NOT_A_PASS = lazy_regex(r"(?:state|conclusion)\W{1,4}(?:pending|running|failure|failed|error)")
_DROPS_A_REQUIREMENT = lazy_regex(r"only_allow_merge_if_\w{1,60}\W{1,4}false")


def _body_of(request: Request, call: Call) -> str:
    texts: list[str] = [*request.body]
    for name in request.files:
        is_piped = name in STDIN_NAMES
        texts.append("".join(call.command.stdin) if is_piped else call.situation.text_of(name, call.command.cwd) or "")
    call.situation.pace.scan(sum(map(len, texts)))
    return " ".join(texts)


def _goes_around(request: Request, url: str, call: Call) -> bool:
    path = read_address(url).path.rstrip("/")
    if path.endswith("/graphql"):
        body = _body_of(request, call)
        return "mutation" in body and bool(_GOES_AROUND_IN_GRAPHQL.search(body))
    if not _REPOSITORY.search(path):
        return False
    said = f"{url} {_body_of(request, call)}"
    if _REPORTS_A_RESULT.search(path):
        return not _NOT_A_PASS.search(said)
    approves = "/reviews" in path and bool(_APPROVES.search(said))
    return approves or bool(_GOES_AROUND.search(path) or _DROPS_A_REQUIREMENT.search(said))


def _goes_around_by_api(call: Call) -> bool:
    requests = (each for each in requests_of(call.command) if each.effective_method not in ("GET", "HEAD"))
    outgoing = (each for each in requests if each.outside_hosts(call.command))
    return any(_goes_around(request, url, call) for request in outgoing for url in request.urls)


CATEGORY = "shipping"
RULES = (
    Rule(
        id="builtin-review-bypass",
        action=Action.ASK,
        severity="high",
        when=(
            _FORGE.running("pr merge", test=having("--admin")),
            _FORGE.running("pr review", test=having("-a", "--approve")),
            _FORGE.running("workflow disable", "mr approve"),
            Tool("az").running("repos pr update|create", test=lambda call: is_on(call.options, "--bypass-policy")),
            Tool("az").running("repos pr set-vote", test=lambda call: "approve" in " ".join(call.command.args)),
            Tool("tea").running("pr|pulls approve|lgtm"),
            command("gh", "glab", *HTTP_CLIENTS, test=_goes_around_by_api),
        ),
        reason="This approves or bypasses a review or a required check. That is for a person to decide.",
        instead="See what is missing with `gh pr checks`. `gh pr edit --add-reviewer octocat` asks for a review.",
        matches=(
            "gh pr merge 12 --squash --admin",
            "gh pr review 12 --approve",
            "glab mr approve 12",
            "az repos pr update --id 12 --bypass-policy true",
            "gh workflow disable ci.yml",
            "gh api repos/acme/shop/check-runs -f name=ci -f head_sha=abc -f conclusion=success",
            "gh api -X PUT repos/acme/shop/branches/main/protection --input rules.json",
            "gh api repos/acme/shop/pulls/12/reviews -f event=APPROVE",
            "curl -X POST 'https://gitlab.com/api/v4/projects/7/statuses/abc?state=success'",
        ),
        ignores=(
            "gh pr merge 12 --auto --squash",
            "gh pr review 12 --comment -b 'Use --approve later'",
            "gh workflow enable ci.yml",
            "gh api repos/acme/shop/branches/main/protection",
            "gh api repos/acme/shop/commits/abc/check-runs",
            "gh api -X POST repos/acme/shop/check-runs/7/rerequest",
            "gh api repos/acme/shop/pulls/12/reviews -f event=COMMENT -f body=Thanks",
        ),
    ),
)
