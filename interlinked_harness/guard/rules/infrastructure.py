"""Infrastructure as code: tearing stacks down, applying unseen plans, and losing track of state."""

from interlinked_harness.core.answers import Action
from interlinked_harness.guard.programs.tools import Test, Tool, having, is_on
from interlinked_harness.guard.rule import Call, Rule, Trigger

_VALUED = "--var --var-file --target --replace --state --out --lock-timeout --parallelism --working-dir"
_TERRAFORM = Tool("terraform tofu opentofu terragrunt tf terraform.exe", _VALUED, uses_one_dash=True)
_TERRAGRUNT = Tool("terragrunt", _VALUED, uses_one_dash=True)
_PULUMI = Tool("pulumi", "-C --cwd -s --stack -t --target", dry_run_options="--preview-only")


def _terraform(*paths: str, test: Test | None = None) -> tuple[Trigger, Trigger]:
    across_modules = (f"{prefix} {path}" for path in paths for prefix in ("run-all|run|graph", "stack run"))
    return _TERRAFORM.running(*paths, test=test), _TERRAGRUNT.running(*across_modules, test=test)


def _is_on(call: Call, name: str) -> bool:
    """Tell whether a Terraform switch is on.

    Switches also come after Terragrunt's `--`, and from TF_CLI_ARGS in the environment.
    """
    preset = (word for key, text in call.command.env.items() if key.startswith("TF_CLI_ARGS") for word in text.split())
    return is_on(call.options, name) or name in call.options.operands or name[1:] in preset


def _applies_destruction(call: Call) -> bool:
    """Tell whether an apply destroys, by `-destroy` or by a saved plan that was made for destroying.

    Applying a saved plan never prompts.
    """
    return _is_on(call, "--destroy") or any(
        call.situation.knows(_plan(name)) or _plan(name) in call.situation.new_facts for name in call.options.operands
    )


def _plan(name: str) -> str:
    return f"planned destruction {name.rpartition('/')[2][:200]}"


def _note_destroying_plan(call: Call) -> None:
    if _is_on(call, "--destroy"):
        call.situation.new_facts.extend(map(_plan, call.options.values("--out")))


def _applies_unseen(call: Call) -> bool:
    is_answered = any(word.startswith("yes") for word in call.command.stdin) or any(
        source.program == "yes" for source in call.command.upstream()
    )
    is_unattended = _is_on(call, "--auto-approve") or is_on(
        call.options, "--non-interactive", "--terragrunt-non-interactive"
    )
    return (is_unattended or is_answered) and not _is_on(call, "--refresh-only")


CATEGORY = "infrastructure"
RULES = (
    Rule(
        id="builtin-terraform-destroy",
        action=Action.BLOCK,
        severity="critical",
        when=(
            *_terraform("destroy|destroy-all"),
            *_terraform("apply", test=_applies_destruction),
            *_terraform("plan", test=_note_destroying_plan),
        ),
        reason="This destroys the infrastructure in the state, databases and buckets included.",
        instead="Show the person what would be destroyed: `terraform plan -destroy`.",
        matches=(
            "terraform -chdir=infra destroy -target aws_db_instance.main",
            "tofu apply -auto-approve -destroy",
            "terragrunt run-all destroy",
            "terragrunt run --all -- apply -destroy",
            "terraform plan -destroy -out=next.plan && terraform apply next.plan",
        ),
        ignores=(
            "terraform destroy -help",
            "terraform -help destroy",
            "terraform plan -out destroy",
            "terraform apply",
        ),
    ),
    Rule(
        id="builtin-terraform-auto-approve",
        action=Action.BLOCK,
        severity="high",
        when=(
            *_terraform("apply|apply-all", test=_applies_unseen),
            Tool("cdktf").running("deploy|apply", test=_applies_unseen),
            _PULUMI.running("up|update", test=having("-y", "--yes", "-f", "--skip-preview")),
        ),
        reason="This applies a plan that nobody has read, and a plan can replace or delete resources.",
        instead="Save the plan with `terraform plan -out=tfplan`, and have it reviewed before `terraform apply "
        "tfplan`.",
        matches=(
            "terraform apply -auto-approve",
            "tofu apply --auto-approve=true",
            "echo yes | terraform apply",
            "pulumi up --yes",
            "TF_CLI_ARGS_apply=-auto-approve terraform apply",
        ),
        ignores=("terraform apply -auto-approve=false", "terraform apply -refresh-only -auto-approve"),
    ),
    Rule(
        id="builtin-terraform-state-rm",
        action=Action.BLOCK,
        severity="high",
        when=(
            *_terraform("state rm|push"),
            *_terraform("workspace|env delete", test=having("--force")),
            _TERRAGRUNT.running("backend delete"),
            _PULUMI.running("state delete|remove|rm"),
            _PULUMI.running("stack rm|remove", test=having("-f", "--force")),
        ),
        reason="This removes or overwrites state, so real resources would keep running unmanaged.",
        instead='Preview it with `terraform state rm -dry-run aws_instance.web`, or propose a "removed" block for '
        "review.",
        matches=("terraform state rm aws_instance.web", "tofu workspace delete -force live", "pulumi stack rm live -f"),
        ignores=("terraform state list", "terraform state pull", "terraform state mv a.old a.new"),
    ),
    Rule(
        id="builtin-terraform-taint",
        action=Action.ASK,
        severity="medium",
        when=(*_terraform("taint"), *_terraform("apply", test=having("--replace")), _PULUMI.running("state taint")),
        reason="This destroys and recreates the resource, and its data is lost.",
        instead="See the consequences with `terraform plan -replace=aws_instance.web`.",
        matches=("terraform taint aws_instance.web", "tofu apply -replace=aws_instance.web"),
        ignores=("terraform untaint aws_instance.web",),
    ),
    Rule(
        id="builtin-infrastructure-state-change",
        action=Action.ASK,
        severity="medium",
        when=(*_terraform("force-unlock", "workspace|env delete"), _PULUMI.running("cancel", "stack rm|remove|import")),
        reason="This breaks a lock that another run may hold, or discards a stack's state and history.",
        instead="Wait for the lock with `terraform plan -lock-timeout=5m`, and leave removing state to the person.",
        matches=("terraform force-unlock -force 1234", "terraform workspace delete old", "pulumi cancel -y"),
        ignores=("terraform workspace select live", "pulumi stack ls"),
    ),
    Rule(
        id="builtin-pulumi-destroy",
        action=Action.BLOCK,
        severity="critical",
        when=(_PULUMI.running("destroy|down|dn"),),
        reason="This destroys every resource in the stack.",
        instead="Show the person what would be destroyed: `pulumi destroy --preview-only`.",
        matches=("pulumi destroy -y", "pulumi -C infra down"),
        ignores=("pulumi preview", "pulumi stack select destroy"),
    ),
    Rule(
        id="builtin-stack-destroy",
        action=Action.BLOCK,
        severity="critical",
        when=(
            Tool("cdk aws-cdk cdktf cdktf-cli", "-a --app -c --context --profile").running("destroy"),
            Tool("sam sceptre").running("delete"),
            Tool("serverless sls osls sst", "-s --stage -r --region -c --config").running("remove"),
            Tool("amplify").running("delete", "env remove", "remove env"),
            Tool("ampx").running("sandbox delete"),
            Tool("azd", "-e --environment -C --cwd").running("down"),
            Tool("chalice").running("delete"),
            Tool("zappa").running("undeploy"),
            Tool("terraspace").running("down", "all down"),
            Tool("atmos").running("terraform destroy"),
        ),
        reason="This tears down a deployed stack, databases and buckets included.",
        instead="Show the person what is deployed, as with `cdk list` or `serverless info`.",
        matches=(
            "npx aws-cdk --profile live destroy Shop",
            "sam delete --no-prompts",
            "sls remove -s live",
            "azd down --purge",
        ),
        ignores=("cdk diff", "sst secret list", "serverless plugin uninstall -n old", "azd env list"),
    ),
)
