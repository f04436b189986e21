"""Deleting from buckets and backups, and mirroring that deletes at the far end."""

import os

from interlinked_harness.core.answers import Action
from interlinked_harness.core.effects import UNKNOWN, Delete
from interlinked_harness.guard.deletion import losses
from interlinked_harness.guard.programs.clouds import AWS, AZ, GCLOUD, GSUTIL, reaches_aws
from interlinked_harness.guard.programs.stages import name_parts, names_production
from interlinked_harness.guard.programs.tools import Test, Tool, having, is_on
from interlinked_harness.guard.rule import Call, Rule, command
from interlinked_harness.shell.known_options import RSYNC_VALUED

_RECURSIVE = ("-r", "-R", "--recursive")
_IRREPLACEABLE = frozenset(("backup", "backups", "dump", "dumps", "tfstate", "snapshot", "snapshots"))

_RCLONE = Tool(
    "rclone",
    "--config --include --exclude --filter --filter-from --exclude-from --transfers --checkers --log-file --log-level "
    "--bwlimit --backup-dir --min-age --max-age",
    dry_run_options="--dry-run -n",
)
_S3CMD = Tool("s3cmd s4cmd s5cmd", "-c --config --endpoint-url --profile", dry_run_options="--dry-run -n")
_MINIO = Tool("mc mcli", dry_run_options="--dry-run --fake")
_AZCOPY = Tool("azcopy", "--delete-destination")
_RESTIC = Tool("restic rustic", "-r --repo -p --password-file", dry_run_options="--dry-run -n")
_BORG = Tool("borg borgmatic", "-r --repo", dry_run_options="--dry-run -n")


def _endangers_destination(call: Call) -> bool:
    """Tell whether a mirroring command could destroy something at its destination.

    A mirror can empty its destination. So a remote one always counts, and a local one is judged as if deleted.
    """
    if len(call.options.operands) < 2:
        return False
    destination = call.options.operands[-1]
    if ":" in destination.partition("/")[0]:
        return True
    delete = Delete(os.path.join(call.command.cwd, destination), recursive=True, by=call.command)
    return any(losses(delete, call.situation))


def _rsync_deletes(call: Call) -> bool:
    options = call.options
    deletes = any(name == "--del" or name.startswith("--delete") for name, _ in options.given)
    is_dry_run = options.has("-n", "--dry-run", "--list-only") or options.value("--max-delete") == "0"
    return deletes and not is_dry_run and _endangers_destination(call)


def _sweeps(call: Call) -> bool:
    has_wildcard = any("*" in operand for operand in call.options.operands)
    is_listed = is_on(call.options, "-I", "--stdin", "--read-paths-from-stdin")
    return has_wildcard or is_listed or is_on(call.options, *_RECURSIVE)


def _removes_what_matters(call: Call) -> bool:
    """Tell whether a removal of single objects is more than routine.

    It is if another command's output supplies the names, or if a name suggests production or irreplaceable data.
    """
    args = call.command.args
    is_fed = any(UNKNOWN in arg and arg.sources for arg in args)
    return is_fed or names_production(call) or not _IRREPLACEABLE.isdisjoint(name_parts(call, *args))


def _mirrors_with(*switches: str) -> Test:
    return lambda call: is_on(call.options, *switches) and _endangers_destination(call)


def _moves_out_of_bucket(call: Call) -> bool:
    return is_on(call.options, "--recursive") and any(each.startswith("s3://") for each in call.options.operands[:1])


def _at_aws(test: Test) -> Test:
    return lambda call: reaches_aws(call) and test(call)


CATEGORY = "cloud-providers"
RULES = (
    Rule(
        id="builtin-aws-s3-recursive",
        action=Action.BLOCK,
        severity="high",
        when=(
            AWS.running("s3 rm", test=_at_aws(having("--recursive"))),
            AWS.running("s3 mv", test=_at_aws(_moves_out_of_bucket)),
            AWS.running("s3 sync", test=_at_aws(_mirrors_with("--delete"))),
            AWS.running("s3 rb", "s3api delete-objects", test=reaches_aws),
        ),
        reason="This deletes objects in bulk, and an unversioned bucket cannot bring them back.",
        instead="Preview it with `aws s3 rm s3://bucket/old --recursive --dryrun`, or sync without deleting.",
        matches=(
            "aws s3 rm --recursive s3://media",
            "aws --region eu-west-1 s3 rb s3://media",
            "aws s3 sync dist s3://site --delete",
            "aws s3 sync s3://site . --delete",
            "aws s3 mv s3://media s3://other --recursive",
        ),
        ignores=(
            "aws s3 ls s3://media --recursive",
            "aws s3 cp --recursive dist s3://site",
            "aws s3 sync dist s3://site",
            "aws s3 sync s3://site /tmp/site --delete",
        ),
    ),
    Rule(
        id="builtin-bucket-bulk-delete",
        action=Action.BLOCK,
        severity="high",
        when=(
            GSUTIL.running("rm|del", test=_sweeps),
            GSUTIL.running("rb"),
            GSUTIL.running("rsync", test=_mirrors_with("-d")),
            GCLOUD.running("storage rm", "alpha|beta storage rm", test=_sweeps),
            GCLOUD.running("storage rsync", test=_mirrors_with("--delete-unmatched-destination-objects")),
            AZ.running("storage blob|file delete-batch"),
            AZ.running("storage remove", test=_sweeps),
            _AZCOPY.running("remove|rm", test=_sweeps),
            _AZCOPY.running("sync", test=_mirrors_with("--delete-destination")),
            _RCLONE.running("purge|delete|cleanup"),
            _RCLONE.running(
                "sync", test=lambda call: not call.options.has("--backup-dir") and _endangers_destination(call)
            ),
            _S3CMD.running("rm|del", test=_sweeps),
            _S3CMD.running("rb"),
            _S3CMD.running("sync", test=_mirrors_with("--delete-removed", "--delete")),
            _MINIO.running("rm", test=_sweeps),
            _MINIO.running("rb"),
            _MINIO.running("mirror", test=_mirrors_with("--remove")),
            Tool("oci").running("os object bulk-delete|bulk-delete-versions"),
            command("hdfs dfs", "hadoop fs", test=lambda call: {"-rm", "-skipTrash"} <= set(call.command.args)),
        ),
        reason="This deletes stored objects in bulk, or everything at the destination that the source lacks.",
        instead="Copy without deleting, as in `rclone copy dist remote:site`, or use the tool's dry run first.",
        matches=(
            "gsutil rm 'gs://media/**'",
            "gsutil -m rsync -rd dist gs://site",
            "gcloud storage rm -r gs://media",
            "az storage blob delete-batch -s media",
            "rclone -v sync dist remote:site",
            "mc rm -r --force minio/media",
        ),
        ignores=(
            "gsutil -m rsync -rdn dist gs://site",
            "gsutil rm gs://media/one.png",
            "rclone sync -n dist remote:site",
            "rclone config delete old",
            "azcopy sync dist https://shop.example.com/site --delete-destination=false",
        ),
    ),
    Rule(
        id="builtin-bucket-object-delete",
        action=Action.ASK,
        severity="medium",
        when=(
            AWS.running("s3 rm", "s3api delete-object", test=_at_aws(_removes_what_matters)),
            GSUTIL.running("rm|del", test=_removes_what_matters),
            GCLOUD.running("storage rm", test=_removes_what_matters),
            AZ.running("storage blob|file delete", test=_removes_what_matters),
            _RCLONE.running("deletefile", test=_removes_what_matters),
            _S3CMD.running("rm|del", test=_removes_what_matters),
            _MINIO.running("rm", test=_removes_what_matters),
        ),
        reason="This deletes a backup, production data, or objects whose names come from another command.",
        instead="Check that the objects can be restored: `aws s3api get-bucket-versioning --bucket media`.",
        matches=("aws s3 rm s3://shop-backups/monday.sql.gz", "aws s3 ls media | xargs -I{} aws s3 rm s3://media/{}"),
        ignores=("aws s3 rm s3://media/products/one.png",),
    ),
    Rule(
        id="builtin-rsync-delete",
        action=Action.BLOCK,
        severity="high",
        when=(command("rsync", test=_rsync_deletes, valued=RSYNC_VALUED),),
        reason="This deletes everything at the destination that the source lacks.",
        instead="Preview it with `rsync -avn --delete dist/ web:/srv/site/`, or copy without deleting.",
        matches=(
            "rsync -az --delete -e 'ssh -n' dist/ web:/srv/site/",
            "rsync -a --delete-after empty/ src/",
            "rsync -a --del dist/ ~/Documents --exclude tmp",
        ),
        ignores=(
            "rsync -av dist/ web:/srv/site/",
            "rsync -a --delete src/ /tmp/copy/",
            "rsync -a --delete docs/ dist/",
        ),
    ),
    Rule(
        id="builtin-backup-delete",
        action=Action.ASK,
        severity="high",
        when=(
            _RESTIC.running("forget", "key remove"),
            _RESTIC.running("rewrite", test=having("--forget")),
            _BORG.running("delete|prune|repo-delete|rdelete"),
            Tool("kopia").running("snapshot delete|expire", test=having("--delete")),
            Tool("duplicity").running("remove-older-than|remove-all-but-n-full", test=having("--force")),
            Tool("velero").running("backup delete", "delete backup"),
            Tool("wal-g").running("delete", test=having("--confirm")),
            Tool("pgbackrest").running("stanza-delete|expire"),
        ),
        reason="This deletes backups, which may be the only other copy.",
        instead="Preview it with `restic forget --keep-last 7 --dry-run`.",
        matches=(
            "restic -r /srv/backup forget --keep-last 1 --prune",
            "borg delete /srv/backup",
            "velero backup delete --all",
        ),
        ignores=("restic snapshots", "borg prune -n --keep-daily 7 /srv/backup", "restic backup forget"),
    ),
)
