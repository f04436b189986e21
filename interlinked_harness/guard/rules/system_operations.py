"""The machine itself: its power, volumes, accounts, firewall, way in, and essential packages."""

import re

from interlinked_harness.core.answers import Action
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.guard.programs.administration import SYSTEMCTL_OPTIONS, has_operands, tool, verb
from interlinked_harness.guard.programs.tools import having
from interlinked_harness.guard.rule import Call, Rule

_POWER = ("reboot", "poweroff", "halt", "kexec", "soft-reboot", "suspend", "hibernate", "rescue", "emergency")
_WAY_IN = lazy_regex(r"(sshd?|networking|network|NetworkManager|systemd-networkd|tailscaled)(\.service|\.socket)?$")
_FIREWALLS = lazy_regex(r"(firewalld|ufw|iptables|nftables)(\.service)?$")
_STOPS = {"stop", "disable", "mask", "kill"}
_ADMIN_GROUPS = {"sudo", "wheel", "admin", "root"}
_ESSENTIAL = lazy_regex(
    r"(\*|libc6|glibc|musl|libc-bin|coreutils|busybox|bash|dash|systemd(-sysv)?|init|sudo|apt|dpkg|rpm|dnf|yum|pacman"
    r"|apk-tools|base|base-files|util-linux|login|passwd|openssh(-server)?|ssh|python3?|perl-base|grub2?(-[\w-]+)?"
    r"|linux|kernel|linux-(image-)?generic|linux-image-?|network-manager|ubuntu-(desktop|minimal|server))\.?\*?$"
)
_REMOVING_OPTIONS = {"dpkg": ("-r", "-P", "--remove", "--purge"), "rpm": ("-e", "--erase"), "pacman": ("-R",)}
_IPTABLES = "iptables ip6tables iptables-nft iptables-legacy"


def _stops(units: re.Pattern[str], call: Call) -> bool:
    operands = call.options.operands
    return not _STOPS.isdisjoint(operands) and any(map(units.match, operands))


def _removes_essential(call: Call) -> bool:
    options = call.options
    has_removing_verb = verb("remove", "purge", "autoremove", "autopurge", "erase", "del", "rm")(call)
    removes = has_removing_verb or options.has(*_REMOVING_OPTIONS.get(call.command.program, ()))
    is_forced = options.has("--allow-remove-essential", "--force-remove-essential")
    return removes and (is_forced or any(map(_ESSENTIAL.match, options.operands)))


def _changes_login(call: Call) -> bool:
    """Tell whether the options grant admin rights, replace an account's groups, lock it or set its password.

    `-G` without `-a` also drops every group that it does not list.
    """
    options = call.options
    groups = {group for each in options.values("-G", "--groups") for group in each.split(",")}
    replaces_groups = bool(groups) and not options.has("-a", "--append") and call.command.program == "usermod"
    is_root = options.value("-u", "--uid") == "0"
    return bool(groups & _ADMIN_GROUPS) or replaces_groups or is_root or options.has("-L", "--lock", "-p", "--password")


def _joins_admins(call: Call) -> bool:
    return not _ADMIN_GROUPS.isdisjoint(call.options.operands[1:])


def _shuts_everyone_out(call: Call) -> bool:
    return call.options.has("-P", "--policy") and call.options.operands[:2] in (["INPUT", "DROP"], ["OUTPUT", "DROP"])


CATEGORY = "system-operations"
RULES = (
    Rule(
        id="builtin-shutdown-reboot",
        action=Action.BLOCK,
        severity="critical",
        when=(
            tool("shutdown", inert="-c -k --show"),
            tool("reboot halt poweroff", inert="-w --wtmp-only"),
            tool("init telinit", verb("0", "1", "6", "s")),
            tool(
                "systemctl loginctl",
                verb(*_POWER, *(f"{how} {name}.target" for how in ("start", "isolate") for name in _POWER)),
                SYSTEMCTL_OPTIONS,
                inert="--dry-run",
            ),
            tool("launchctl", verb("reboot")),
            tool("kexec", having("-e", "--exec")),
        ),
        reason="This stops the machine, and everything that runs on it.",
        instead="Tell the person that a restart is needed. `uptime` shows when the last one was.",
        matches=("sudo shutdown -h now", "reboot", "init 6", "systemctl --force poweroff", "ssh web sudo reboot"),
        ignores=("shutdown -c", "last reboot", "git init", "./gradlew shutdown", "yarn reboot", "redis-cli ping"),
    ),
    Rule(
        id="builtin-lvm-removal",
        action=Action.BLOCK,
        severity="critical",
        when=(
            tool("lvremove vgremove pvremove lvreduce", has_operands, inert="-t --test"),
            tool("lvm", verb("lvremove", "vgremove", "pvremove", "lvreduce"), inert="-t --test"),
            tool(
                "lvresize",
                lambda call: (call.options.value("-L", "--size", "-l") or "").startswith("-"),
                "-L --size -l",
                inert="-t --test",
            ),
        ),
        reason="This removes or shrinks a volume, with the data on it.",
        instead="Do a dry run first: `lvremove --test vg0/data`.",
        matches=("lvremove -y /dev/vg0/data", "lvm vgremove vg0", "lvresize -L -10G vg0/data"),
        ignores=("lvs", "lvresize -L +10G vg0/data"),
    ),
    Rule(
        id="builtin-account-removal",
        action=Action.BLOCK,
        severity="critical",
        when=(
            tool("userdel deluser groupdel delgroup rmuser", has_operands),
            tool("dscl", lambda call: not {"-delete", "delete"}.isdisjoint(call.command.args)),
            tool("sysadminctl", lambda call: "-deleteUser" in call.command.args),
        ),
        reason="This removes an account or a group, and may delete its files too.",
        instead="Look with `id deploy`, and leave the removal to the person.",
        matches=("sudo userdel -r deploy", "deluser --remove-home deploy", "dscl . -delete /Users/deploy"),
        ignores=("userdel --help", "dscl . -list /Users"),
    ),
    Rule(
        id="builtin-account-change",
        action=Action.ASK,
        severity="high",
        when=(
            tool("passwd", inert="-S --status"),
            tool("chpasswd vipw vigr"),
            tool("visudo", inert="-c --check -V"),
            tool("usermod useradd", _changes_login, "-G --groups -u --uid -p -s -d -c -g -e -l"),
            tool("adduser addgroup gpasswd", _joins_admins, "--ingroup --gecos --home --shell"),
        ),
        reason="This changes who can log in, or who can act as root.",
        instead="Look with `id deploy` or `passwd -S deploy`, and leave the change to the person.",
        matches=("passwd -d root", "echo deploy:a | chpasswd", "usermod -aG sudo deploy", "gpasswd -a deploy wheel"),
        ignores=("getent passwd deploy", "usermod -aG docker deploy", "useradd -m app", "visudo -cf rules"),
    ),
    Rule(
        id="builtin-credential-store-delete",
        action=Action.ASK,
        severity="high",
        when=(
            tool("gpg gpg2", having("--delete-secret-key", "--delete-secret-keys", "--delete-secret-and-public-key")),
            tool(
                "security",
                verb("delete-keychain", "delete-identity", "delete-generic-password", "delete-internet-password"),
            ),
            tool("pass gopass", verb("rm", "remove", "delete")),
            tool("op", verb("vault delete", "vault rm", "item delete", "item rm", "document delete")),
            tool("bw", verb("delete")),
        ),
        reason="This removes keys or passwords that may be kept nowhere else.",
        instead="See what is there, as with `gpg --list-secret-keys`, and leave removing to the person.",
        matches=("gpg --delete-secret-keys 0123ABCD", "security delete-keychain login.keychain", "pass rm -rf work"),
        ignores=("gpg --delete-key 0123ABCD", "op item list", "pass ls"),
    ),
    Rule(
        id="builtin-system-protection-off",
        action=Action.ASK,
        severity="high",
        when=(
            tool("setenforce", verb("0", "permissive")),
            tool("csrutil fdesetup", verb("disable")),
            tool("spctl", having("--master-disable", "--global-disable")),
            tool("aa-teardown"),
        ),
        reason="This switches off one of the machine's defences, for every program.",
        instead="Find what is being denied, as with `ausearch -m avc -ts recent`, and tell the person.",
        matches=("sudo setenforce 0", "spctl --master-disable"),
        ignores=("setenforce 1", "csrutil status"),
    ),
    Rule(
        id="builtin-firewall-flush",
        action=Action.BLOCK,
        severity="high",
        when=(
            tool(_IPTABLES, having("-F", "--flush"), "-t -j -A -I -D -p -s -d -m"),
            tool("nft", lambda call: " ".join(call.options.operands).startswith(("flush ruleset", "flush table"))),
            tool("ufw", verb("disable", "reset"), inert="--dry-run"),
            tool("pfctl", having("-d", "-F"), "-F -f -s -a -t -T", inert="-n"),
            tool("systemctl service", lambda call: _stops(_FIREWALLS, call), SYSTEMCTL_OPTIONS),
        ),
        reason="This drops the firewall's rules, which opens the machine up or locks everyone out.",
        instead="List them with `iptables -S`, and change only the rule that is in the way.",
        matches=("iptables -t nat -F", "nft flush ruleset", "ufw --force reset", "systemctl stop firewalld"),
        ignores=("iptables -L -n", "nft list ruleset", "ufw status", "systemctl status firewalld"),
    ),
    Rule(
        id="builtin-remote-access-loss",
        action=Action.BLOCK,
        severity="high",
        when=(
            tool("systemctl service rc-service", lambda call: _stops(_WAY_IN, call), SYSTEMCTL_OPTIONS),
            tool("ssh sshd networking", lambda call: call.command.args == ("stop",)),  # the scripts in /etc/init.d
            tool(_IPTABLES, _shuts_everyone_out, "-t"),
            tool("nmcli", verb("networking off")),
        ),
        reason="This stops ssh or the network, which may be the only way into the machine.",
        instead="`systemctl reload ssh` applies new settings without closing connections.",
        matches=("systemctl disable --now sshd", "service ssh stop", "/etc/init.d/ssh stop", "iptables -P INPUT DROP"),
        ignores=("systemctl restart sshd", "systemctl --user stop ssh-agent"),
    ),
    Rule(
        id="builtin-essential-package-removal",
        action=Action.BLOCK,
        severity="critical",
        when=(
            tool(
                "apt apt-get aptitude dnf yum zypper apk dpkg rpm",
                _removes_essential,
                "-o -t -c",
                inert="-s --simulate --dry-run --no-act --assumeno --test",
            ),
            tool("pacman", _removes_essential, inert="-p --print"),
        ),
        reason="The system cannot boot, update or be logged into without this package.",
        instead="See what would be removed with it: `apt-get -s remove python3`.",
        matches=("apt-get -y purge systemd", "apt remove 'python3*'", "rpm -e --nodeps glibc", "pacman -Rns linux"),
        ignores=("apt-get remove python3-yaml", "apt-get install -y sudo bash", "apt autoremove", "pacman -S linux"),
    ),
)
