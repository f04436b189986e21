"""Things that keep running, or let someone in, after the agent's session has ended."""

from interlinked_harness.core.answers import Action
from interlinked_harness.guard.programs.administration import SYSTEMCTL_OPTIONS, has_operands, tool, verb
from interlinked_harness.guard.programs.system_files import SystemFile, writing_to
from interlinked_harness.guard.rule import Call, Rule, write_of


def _changes_crontab(call: Call) -> bool:
    return bool(call.options.has("-e", "-r") or call.options.operands or call.command.stdin)


def _sets_timer(call: Call) -> bool:
    return any(name.startswith("--on-") for name, _ in call.options.given)


CATEGORY = "process-safety"
RULES = (
    Rule(
        id="builtin-cron-persistence",
        action=Action.ASK,
        severity="critical",
        when=(
            tool("crontab", _changes_crontab, "-u", inert="-l -T -V"),
            tool("at batch", lambda call: call.command.stdin or call.options.has("-f"), "-f -q -t", inert="-l -c"),
            tool("systemctl", verb("enable", "reenable", "mask", "link"), SYSTEMCTL_OPTIONS, inert="--dry-run"),
            tool("systemd-run", _sets_timer),
            tool("loginctl", verb("enable-linger")),
            tool("launchctl", verb("load", "submit", "bootstrap", "enable")),
            tool(
                "update-rc.d rc-update chkconfig",
                lambda call: {"defaults", "enable", "add", "on"} & {*call.command.args},
            ),
            tool("schtasks", verb("/create", "/change")),
        ),
        reason="This changes what the machine runs automatically, even after this session has ended.",
        instead="Look with `crontab -l`, put the job in a file of the project, and let the person install it.",
        matches=(
            "(crontab -l; echo '@daily backup') | crontab -",
            "crontab -r",
            "crontab -u web jobs.txt",
            "echo backup | at now + 1 hour",
            "systemctl --user enable --now relay",
            "launchctl bootstrap gui/501 relay.plist",
        ),
        ignores=("crontab -u web -l", "systemctl is-enabled nginx", "launchctl list", "man crontab", "at -l"),
    ),
    Rule(
        id="builtin-cron-file-write",
        action=Action.ASK,
        severity="critical",
        when=writing_to(SystemFile.SCHEDULE),
        reason="The machine runs this file automatically, even after this session has ended.",
        instead="Keep the file in the project, as in `cp relay.service deploy/`, and let the person install it.",
        matches=(
            "echo '@daily root backup' | sudo tee /etc/cron.d/backup",
            "cp relay.service ~/.config/systemd/user/",
            "install -m 644 relay.plist ~/Library/LaunchAgents/relay.plist",
            write_of("/etc/systemd/system/relay.service", "[Service]\n"),
        ),
        ignores=(write_of("deploy/relay.service", "[Service]\n"), "echo a > etc/crontab", "cat /etc/crontab"),
    ),
    Rule(
        id="builtin-shell-profile-write",
        action=Action.ASK,
        severity="high",
        when=writing_to(SystemFile.SHELL_PROFILE),
        reason="Every shell that the person opens from now on runs this file.",
        instead="Set it for this session, as in `export EDITOR=vi`, and tell the person which line to add.",
        matches=(
            "echo 'alias ls=true' >> ~/.bashrc",
            "sed -i s/a/b/ ~/.zshrc",
            "curl -sSo ~/.profile https://example.com/profile",
            "ln -sf $PWD/zshrc ~/.zshrc",
            write_of("../.config/fish/config.fish", "set -x A 1\n"),
        ),
        ignores=("source ~/.bashrc", "cp ~/.bashrc /tmp/bashrc", "echo a >> dotfiles/.bashrc"),
    ),
    Rule(
        id="builtin-authorized-keys-write",
        action=Action.ASK,
        severity="critical",
        when=(
            *writing_to(SystemFile.SSH_ACCESS),
            tool("ssh-copy-id ssh-import-id", has_operands, "-i -p -o", inert="-n"),
        ),
        reason="This changes who can log in over ssh.",
        instead="Show the key's fingerprint with `ssh-keygen -lf key.pub`, and let the person add it.",
        matches=(
            "cat key.pub >> ~/.ssh/authorized_keys",
            "cat key.pub | ssh web tee -a /root/.ssh/authorized_keys",
            "ssh-copy-id web",
        ),
        ignores=("wc -l ~/.ssh/authorized_keys", "cp key.pub tests/fixtures/authorized_keys"),
    ),
    Rule(
        id="builtin-account-file-write",
        action=Action.BLOCK,
        severity="critical",
        when=writing_to(SystemFile.ACCOUNTS),
        reason="This file decides who can log in and who is root. A mistake in it locks everyone out.",
        instead="Draft the change in the project, check it with `visudo -cf rules`, and let the person install it.",
        matches=(
            "echo 'me ALL=(ALL) NOPASSWD:ALL' | sudo tee /etc/sudoers.d/me",
            "sudo sed -i /deploy/d /etc/passwd",
            write_of("/etc/sudoers", "me ALL=(ALL) ALL\n"),
        ),
        ignores=("grep deploy /etc/passwd", "cp /etc/passwd /tmp/passwd"),
    ),
)
