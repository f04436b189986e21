"""The table of programs that run other programs."""

from interlinked_harness.core.effects import UNKNOWN, Command
from interlinked_harness.shell.known_options import SSH_VALUED
from interlinked_harness.shell.launch import SHELLS, Launch, Unwrap, Wrapper, after_dashes, subcommands
from interlinked_harness.shell.launchers import batches, escapes, git, packages, remote, shells, windows

_PLAIN = Wrapper()
_UV = Wrapper(
    "--with -w --with-requirements --with-editable --from --python -p --project --package --extra --group "
    "--only-group --no-group --env-file --index --index-url --extra-index-url --config-file --cache-dir",
    folder="--directory",
)
_SSH = Wrapper(SSH_VALUED, 1, inert="-G", joins=True, remote=True)
_IN_GUEST = after_dashes(remote=True, otherwise=Wrapper(own_operands=1, remote=True))
_RUN = subcommands({"run": _PLAIN}, "-C --directory -P --project -p")

# A key lists names between commas. A name of two words is a program and its subcommand.
_TABLE: dict[str, Unwrap] = {
    # Shells
    ",".join(name for name in SHELLS if name != "fish"): shells.shell,  # fish is translated: see dialects/
    ".,source": shells.source,
    "eval": shells.evaluate,
    "builtin": Wrapper(same_shell=True),
    "command": Wrapper(inert="-v -V", same_shell=True),
    "exec": Wrapper("-a"),
    "-": _PLAIN,  # zsh's way to start a program as a login shell
    UNKNOWN: _PLAIN,  # `$SUDO make install`
    # Another user, root or namespace
    "sudo": Wrapper("-u -g -h -p -C -T -R -r -t -U --user --group --prompt", folder="-D --chdir", inert="-l -e"),
    "doas": Wrapper("-u -C"),
    "su,runuser": shells.switch_user,
    "pkexec,run0": Wrapper("-u --user -g --group --setenv", folder="-D --chdir"),
    "gosu,su-exec,setuidgid,chroot": Wrapper("--userspec --groups", own_operands=1),
    "sg": Wrapper(own_operands=1, script="-c", joins=True),
    "setpriv": Wrapper("--reuid --regid --groups --inh-caps --bounding-set"),
    "nsenter": Wrapper("-t --target -S --setuid -G --setgid"),
    "unshare": Wrapper("-R --root -S --setuid -G --setgid --map-user --map-group --propagation", folder="-w --wd"),
    "interlinked gate": subcommands({"run": _PLAIN}),
    "ip netns": subcommands({"exec": Wrapper(own_operands=1)}),
    # Limits, timing and tracing
    "nohup,setsid,busybox,toybox,unbuffer,noglob,nocorrect,chronic,fakeroot,eatmydata,torsocks,valgrind": _PLAIN,
    "firejail,dbus-run-session,systemd-inhibit,prlimit,numactl,arch,xcrun,rlwrap,winpty": _PLAIN,
    "env,genv": Wrapper("-u --unset -P", folder="-C --chdir", script="-S --split-string"),
    "time,gtime": Wrapper("-f -o --format --output"),
    "nice": Wrapper("-n --adjustment"),
    "ionice": Wrapper("-c -n --class --classdata", inert="-p"),
    "taskset,chrt": Wrapper(own_operands=1, inert="-p --pid"),
    "stdbuf": Wrapper("-i -o -e"),
    "caffeinate": Wrapper("-t -w"),
    "timeout,gtimeout": Wrapper("-s -k --signal --kill-after", own_operands=1),
    "flock": Wrapper("-w -E --timeout", own_operands=1, script="-c --command"),
    "strace,ltrace": Wrapper("-a -b -e -E -I -o -O -p -P -s -S -u -X --output"),
    "proxychains,proxychains4": Wrapper("-f"),
    "xvfb-run": Wrapper("-e -f -n -p -s -w --server-args --server-num"),
    "systemd-run": Wrapper(
        "-u --unit -p --property -E --setenv -M --machine -H --host --description --slice --uid --gid --nice "
        "--on-active --on-boot --on-calendar --on-unit-active --timer-property --service-type",
        folder="--working-directory",
    ),
    # Later, elsewhere or many times
    "watch": Wrapper("-n --interval", joins=True),
    "watchexec": Wrapper("-e --exts -w --watch -i --ignore -f --filter -s --signal -d --debounce", joins=True),
    "entr": Wrapper(script="-s"),
    "script": shells.script_program,
    "at,batch": shells.at,
    "tmux": shells.tmux,
    "screen": shells.screen,
    "xargs,gxargs": batches.xargs,
    "zargs": batches.zargs,
    "find": batches.find,
    "parallel": batches.parallel,
    "concurrently,conc": batches.concurrently,
    "git": git.global_options,
    "git submodule": git.submodule,
    "git rebase": git.rebase,
    "git bisect": subcommands({"run": _PLAIN}),
    "hub,yadm": git.front_end,
    ",".join(f"git-{name}" for name in git.SUBCOMMANDS): git.dashed,
    # Shell escapes in another language
    "psql,sqlite3,duckdb,mysql,mariadb": escapes.database,
    "vi,vim,nvim,ex": escapes.editor,
    "gdb": escapes.debugger,
    "expect": escapes.expect,
    "sed,gsed": escapes.sed,
    "tar,gtar": escapes.tar,
    # Packages and environments
    "npm,pnpm,yarn,bun": packages.node_manager,
    "npx,bunx,pnpx": packages.NPX,
    "npm-run-all,run-s,run-p": packages.run_all,
    "shx,cross-env,corepack,bundle exec,rbenv exec,pyenv exec,nodenv exec,asdf exec,composer exec": _PLAIN,
    "cross-env-shell": Wrapper(joins=True),
    "lerna exec": Wrapper("--scope --ignore --concurrency", joins=True),
    "volta run": Wrapper("--node --npm --yarn --pnpm --env"),
    "fnm exec": Wrapper("--using"),
    "python": packages.python,
    "php,ruby,node,ts-node,tsx,sail,symfony,spring,ddev,lando,cargo,dotnet": packages.hosted_tool,
    "poetry,pipenv,pdm,hatch,rye": packages.with_python_files(_RUN),
    "pipx run": packages.with_python_files(Wrapper("--spec --python --pip-args --index-url")),
    "uvx": _UV,
    "uv": packages.with_python_files(
        subcommands({"run": _UV, "tool": subcommands({"run": _UV})}, "--directory --project --cache-dir")
    ),
    "conda run,mamba run,micromamba run": Wrapper("-n --name -p --prefix", folder="--cwd"),
    "pixi run,pixi exec": Wrapper("-e --environment --manifest-path -s --spec"),
    "mise,rtx": subcommands({"exec x": after_dashes("-c", "--command")}, "-C --cd -E --env"),
    "nix": packages.nix,
    "nix-shell": after_dashes("--run", "--command"),
    "devbox run": Wrapper("-c --config -e --env --env-file --environment", joins=True),
    "direnv exec": Wrapper(own_operands=1),
    # Settings and secrets
    "dotenv,dotenv-cli": after_dashes(otherwise=packages.dotenv),
    "dotenvx run": after_dashes(),
    "env-cmd": Wrapper("-f --file -e --environments -r --rc-file"),
    "doppler,infisical": subcommands(
        {"run": after_dashes("--command", otherwise=Wrapper("-p --project -c --config --env"))},
        "-p --project -c --config -t --token",
    ),
    "op": subcommands({"run": Wrapper("--env-file --account")}, "--account"),
    "aws-vault,chamber": subcommands(
        {"exec": after_dashes(otherwise=Wrapper("-d --duration --region -t --mfa-token", own_operands=1))},
        "--backend --prompt",
    ),
    "sops exec-env": Wrapper(own_operands=1, joins=True),
    "envdir,envchain": Wrapper(own_operands=1),
    "railway run": Wrapper("-s --service -e --environment -p --project"),  # runs here, with the service's variables
    # Containers and other hosts
    "docker,podman,nerdctl,finch": remote.docker,
    "docker-compose,podman-compose": remote.compose,
    "kubectl,oc": remote.kubectl,
    "lxc exec,incus exec,multipass exec": _IN_GUEST,
    "ssh": _SSH,
    "autossh": Wrapper(f"{_SSH.valued} -M", 1, joins=True, remote=True),
    "sshpass": Wrapper("-p -f -d -P"),
    "mosh": Wrapper("-p --port --ssh --server --predict", own_operands=1, remote=True),
    "gcloud,fly,flyctl,vagrant,doctl,eb": remote.cloud_ssh,
    "heroku run,heroku run:detached": remote.heroku_run,
    "kamal": remote.kamal,
    "railway ssh": Wrapper("-s --service -e --environment -p --project", joins=True, remote=True),
    "ansible": remote.ansible,
    "aws ssm,aws ecs,az vm,az vmss,az container": remote.cloud_command,
    "pdsh,pssh,parallel-ssh,clush": Wrapper("-w -h -H -l -p -t -g -x -f -o -e", joins=True, remote=True),
    "salt,salt-ssh": remote.salt,
    "adb": subcommands({"shell": Wrapper(joins=True, remote=True)}, "-s -t -H -P"),
    "wsl": Wrapper("-d --distribution -u --user", folder="--cd", inert="-l --list --unregister --export --import"),
    "robocopy": windows.robocopy,
    "taskkill": windows.taskkill,
}
_WRAPPERS = {name: unwrap for names, unwrap in _TABLE.items() for name in names.split(",")}


def launched_by(command: Command) -> list[Launch]:
    if command.args and (unwrap := _WRAPPERS.get(f"{command.program} {command.args[0][:32]}")):
        return list(unwrap(command, command.args[1:]))
    unwrap = _WRAPPERS.get(command.program)
    return list(unwrap(command, command.args)) if unwrap else []
