"""Files through which a write reaches the machine itself: devices, logins, and what runs unattended."""

import os
import re
from enum import Enum, auto

from interlinked_harness.core.effects import UNKNOWN, Write
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.project.files import real_path
from interlinked_harness.core.situation import Situation
from interlinked_harness.guard.rule import Trigger, writing, writing_afar


class SystemFile(Enum):
    DEVICE = auto()
    SCHEDULE = auto()
    SHELL_PROFILE = auto()
    SSH_ACCESS = auto()
    ACCOUNTS = auto()


_DEVICE = (
    r"/dev/(?:(?:[shv]|xv)d[a-z]|nvme\d|mmcblk|r?disk|md[\d/]|dm-|mapper/|loop\d|nbd\d|mtd|zd\d|zvol/|a?da\d|rbd"
    rf"|root$|k?mem$|port$|[^/]*vg[^/]*/|(?:sd|nvme)?{UNKNOWN})|/proc/sysrq-trigger"
)
_ANYWHERE = {
    SystemFile.DEVICE: _DEVICE,
    SystemFile.SCHEDULE: (
        r"/etc/(?:(?:ana)?crontab$|cron\.\w+/|rc\.local$|init\.d/|periodic/|xdg/autostart/)|/var/(?:spool/cron|at/tabs)/"
        r"|/(?:etc|run|lib|usr/lib|usr/local/lib)/systemd/(?:system|user)/|(?:/System)?/Library/Launch(?:Agents|Daemons)/"
    ),
    SystemFile.SHELL_PROFILE: (
        r"/etc/(?:(?:profile|bashrc|bash\.bashrc|zshrc|zshenv|zprofile|environment|ld\.so\.preload)$|profile\.d/|zsh/)"
    ),
    SystemFile.SSH_ACCESS: r"/etc/ssh/sshd_config",
    SystemFile.ACCOUNTS: r"/etc/(?:(?:passwd|master\.passwd|g?shadow|group|sudoers|doas\.conf)$|sudoers\.d/|pam\.d/)",
}
_AT_HOME = {
    SystemFile.SCHEDULE: r"(?:\.config|\.local/share)/systemd/user/|\.config/autostart/|Library/LaunchAgents/",
    SystemFile.SHELL_PROFILE: (
        r"\.(?:bashrc|bash_(?:profile|login|logout|aliases)|z?profile|z(?:shrc|shenv|login|logout)|(?:k|t?c)shrc"
        r"|xprofile|xinitrc)$|\.config/fish/(?:config\.fish$|conf\.d/)|\.config/zsh/\.z|\.(?:bashrc|zshrc)\.d/"
    ),
    SystemFile.SSH_ACCESS: r"\.ssh/(?:authorized_keys2?|rc)$",
}
_HOMES = lazy_regex(r"/root/|/(?:home|Users)/[^/]+/")


def _one_pattern(patterns: dict[SystemFile, str]) -> re.Pattern[str]:
    """Case is ignored, since on a Mac a new `.ZSHRC` is the file that the shell will read as `.zshrc`."""
    return lazy_regex("|".join(f"(?P<{kind.name}>{pattern})" for kind, pattern in patterns.items()), re.I)


_ANYWHERE_PATTERN, _AT_HOME_PATTERN = _one_pattern(_ANYWHERE), _one_pattern(_AT_HOME)


def system_file(path: str, home: str) -> SystemFile | None:
    """Return the kind of system file that the path is, or None.

    Both the given and the real path are tried, because dotfiles are often symlinks into a repository.
    """
    return _by_name(os.path.normpath(path), home) or _by_name(real_path(path), home)


def _by_name(path: str, home: str) -> SystemFile | None:
    match = _ANYWHERE_PATTERN.match(path.removeprefix("/private"))
    if match is None and path.startswith(f"{home}/"):
        match = _AT_HOME_PATTERN.match(path, len(home) + 1)
    elif match is None and (other_home := _HOMES.match(path)):
        match = _AT_HOME_PATTERN.match(path, other_home.end())
    return SystemFile[match.lastgroup] if match and match.lastgroup else None


def described(write: Write) -> str:
    return f"{write.by.text} (writes {write.path})" if write.by else f"writing {write.path}"


def writing_to(kind: SystemFile) -> tuple[Trigger, ...]:
    def find(write: Write, situation: Situation) -> str | None:
        return described(write) if system_file(write.path, situation.home) is kind else None

    def find_afar(write: Write, situation: Situation) -> str | None:
        return described(write) if _by_name(os.path.normpath(write.path), "/root") is kind else None

    return writing(find), writing_afar(find_afar)
