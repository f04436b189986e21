"""The options that take a value, for programs that both the shell model and the rules read."""

SSH_VALUED = "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w"
RSYNC_VALUED = """-e -f -B -M -T --rsh --filter --exclude --include --exclude-from --include-from --files-from --port
    --rsync-path --chown --chmod --password-file --log-file --link-dest --backup-dir --suffix --bwlimit --timeout
    --usermap --groupmap --out-format --max-size --min-size --max-delete --temp-dir"""
