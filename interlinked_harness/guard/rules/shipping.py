"""Ordinary deploys, merges and pushes to the default branch. They pass unless the config asks about them."""

from interlinked_harness.core.answers import Action
from interlinked_harness.core.effects import UNKNOWN, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.guard.database_targets import database_target
from interlinked_harness.guard.production import at_production, service_target
from interlinked_harness.guard.programs.clouds import AWS, AZ, GCLOUD
from interlinked_harness.guard.programs.http import HTTP_CLIENTS, requests_of
from interlinked_harness.guard.programs.kubernetes import HELM, kubectl
from interlinked_harness.guard.programs.running_tests import TASK_RUNNERS, tasks_of
from interlinked_harness.guard.programs.tools import using
from interlinked_harness.guard.rule import Call, Rule, command

_DEPLOYS = (
    "netlify|ntl|netlify-cli deploy --prod|-p|--prod-if-unlocked",
    "vercel|vc promote|rollback",
    "fly|flyctl deploy !-h|--build-only",
    "firebase|kamal|modal|eb|cdk|aws-cdk|sam|serverless|sls|sst|convex|copilot|chalice|zappa deploy !-h",
    "kamal redeploy|rollback|setup",
    "railway up|redeploy",
    "wrangler deploy|publish|rollback",
    "wrangler pages|versions deploy",
    "heroku container:release|pipelines:promote|releases:rollback|rollback",
    "supabase functions deploy",
    "supabase db push !--local",
    "databricks bundle deploy",
    "azd up|deploy",
    "amplify push|publish",
    "render deploys create",
    "doctl apps create-deployment",
    "cap * deploy",
    "terraform|tofu|terragrunt apply",
    "pulumi up|update",
    "helmfile apply|sync",
    "skaffold run|deploy",
    "argocd app sync",
    "docker stack deploy",
    "nomad job run",
    "eas update|submit",
)
_MIGRATIONS = (
    "prisma migrate deploy",
    "drizzle-kit|flyway|artisan|manage.py|django-admin migrate",
    "rails|rake|sequelize|sequelize-cli db:migrate",
    "knex migrate:latest|migrate:up",
    "alembic upgrade !--sql",
)
_DEPLOY_TASK = lazy_regex(r"deploy(?:$|[:_-](?!check|dry|plan|diff|status))")
_MERGE_ENDPOINT = lazy_regex(r"/(?:pulls|merge_requests)/[^/]+/merge(?:$|\?)|/repos/[^/]+/[^/]+/merges$")
_USUAL_DEFAULTS = ("main", "master", "trunk")


def _deploys_to_vercel(call: Call) -> bool:
    is_for_production = "--prod" in call.command.args or call.options.value("--target") == "production"
    first = next(iter(call.options.operands), "deploy")
    return is_for_production and (first == "deploy" or first.startswith((".", "/")))


def _merges_by_api(call: Call) -> bool:
    changes = (request for request in requests_of(call.command) if request.effective_method != "GET")
    return any(
        any(map(_MERGE_ENDPOINT.search, request.urls)) or "mergePullRequest" in "".join(request.body)
        for request in changes
    )


def _pushes_to_default_branch(call: Call) -> bool:
    def ask_git(*arguments: str) -> str:
        return (call.situation.git_beside(call.command, *arguments) or b"").decode(errors="replace").strip()

    options = call.options
    remote, *refspecs = options.operands or [Word("origin")]
    if options.has("-n", "--dry-run") or (options.has("--tags") and not refspecs):
        return False
    if options.has("--all", "--branches", "--mirror"):
        return True
    branches = {each.rpartition(":")[2].lstrip("+").removeprefix("refs/heads/") for each in refspecs} or {"HEAD"}
    if not branches.isdisjoint(("HEAD", "@", UNKNOWN)):
        branches.add(_branch_switched_to(call) or ask_git("branch", "--show-current"))
    default = ask_git("for-each-ref", "--format=%(symref:lstrip=3)", f"refs/remotes/{remote}/HEAD")
    return default in branches if default else not branches.isdisjoint(_USUAL_DEFAULTS)


def _branch_switched_to(call: Call) -> str | None:
    """The branch that an earlier command of the same call checks out."""
    commands = call.situation.effects.commands
    call.situation.pace.spend(len(commands))
    for earlier in reversed(commands[: commands.index(call.command)]):
        if earlier.program == "git" and earlier.args[:1] in (("checkout",), ("switch",)) and "--" not in earlier.args:
            return next((arg for arg in earlier.args[1:] if not arg.startswith("-")), None)
    return None


CATEGORY = "shipping"
RULES = (
    Rule(
        id="builtin-ship-deploy",
        action=Action.ASK,
        severity="medium",
        ships=True,
        when=(
            *at_production(
                service_target,
                *using(*_DEPLOYS),
                command("vercel", "vc", test=_deploys_to_vercel, valued="--target -t --token --scope --cwd"),
                command(*TASK_RUNNERS, test=lambda call: any(map(_DEPLOY_TASK.match, tasks_of(call)))),
                *kubectl("apply", "set image", "rollout restart|undo"),
                HELM.running("install|upgrade|rollback"),
                GCLOUD.running("run|app|functions deploy", "beta run|app|functions deploy"),
                AWS.running("cloudformation deploy", "lambda update-function-code", "ecs update-service"),
                AZ.running("webapp|containerapp up|deploy"),
                or_unknown=True,
            ),
            *at_production(
                service_target, *using("docker compose up", "docker-compose up", "ansible-playbook !--check")
            ),
            *at_production(database_target, *using(*_MIGRATIONS)),
        ),
        reason="This deploys, and the project's config asks for a person's consent before shipping.",
        instead="Show the person what would be deployed, as with `git log --oneline -5`.",
        matches=(
            "vercel --prod",
            "fly deploy",
            "npm run deploy",
            "kubectl apply -f k8s/",
            "RAILS_ENV=production bin/rails db:migrate",
        ),
        ignores=(
            "vercel",
            "vercel build --prod",
            "fly deploy -a shop-staging",
            "npm run deploy:staging",
            "cdk diff",
            "fly deploy --build-only",
        ),
    ),
    Rule(
        id="builtin-ship-merge",
        action=Action.ASK,
        severity="medium",
        ships=True,
        when=(
            *using("gh pr merge !--disable-auto|--admin", "glab mr merge|accept", "tea pr|pulls merge"),
            command("gh", "glab", *HTTP_CLIENTS, test=_merges_by_api),
        ),
        reason="This merges a pull request, and the project's config asks for a person's consent before shipping.",
        instead="Show the person the state of its checks: `gh pr checks`.",
        matches=("gh pr merge 12 --squash", "glab mr merge 12", "gh api -X PUT repos/acme/shop/pulls/12/merge"),
        ignores=("gh pr create --fill", "gh api repos/acme/shop/pulls/12/merge", "git merge release"),
    ),
    Rule(
        id="builtin-ship-push",
        action=Action.ASK,
        severity="medium",
        ships=True,
        when=(command("git push", test=_pushes_to_default_branch, valued="-o --push-option --repo"),),
        reason="This pushes to the default branch, and the project's config asks for a person's consent first.",
        instead="Push a branch for review: `git push -u origin HEAD:my-change`.",
        matches=("git push", "git push origin main", "git push heroku release:main", "git push origin HEAD"),
        ignores=("git push origin release", "git switch -c fix && git push -u origin HEAD", "git push -n origin main"),
    ),
)
