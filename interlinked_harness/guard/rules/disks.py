"""Disks, partitions, pools and encrypted volumes."""

from interlinked_harness.core.answers import Action
from interlinked_harness.guard.programs.administration import beyond_scratch, names_device, tool, verb
from interlinked_harness.guard.programs.system_files import SystemFile, writing_to
from interlinked_harness.guard.programs.tools import having
from interlinked_harness.guard.rule import Call, Rule

_FILESYSTEMS = "ext2 ext3 ext4 xfs btrfs vfat fat msdos exfat ntfs f2fs jfs reiserfs minix udf hfsplus bcachefs"
_FORMATTERS = (
    "mkfs mke2fs mkswap mkdosfs mkntfs mkexfatfs newfs newfs_apfs newfs_hfs newfs_msdos newfs_exfat blkdiscard "
    + " ".join(f"mkfs.{name}" for name in _FILESYSTEMS.split())
)
_PARTED_CHANGES = {"mklabel", "mktable", "mkpart", "rm", "resizepart", "resize", "set", "toggle", "name"}
_SGDISK_CHANGES = "-Z -z -o -d -n -N -g -m -R -l --zap --zap-all --clear --delete --new --largest-new --replicate"
_SFDISK_LOOKS = "-l -d -J -s -F -V -g -n --list --dump --json --show-size --list-free --verify --no-act"
_DISKUTIL_ERASES = (
    *("eraseDisk", "eraseVolume", "reformat", "zeroDisk", "randomDisk", "secureErase", "partitionDisk"),
    *("splitPartition", "mergePartitions", "resetFusion"),
    *(f"apfs {name}" for name in ("deleteContainer", "deleteVolume", "deleteVolumeGroup", "eraseVolume")),
    *(f"{group} delete" for group in ("cs", "coreStorage", "ar", "appleRAID")),
)
_BTRFS_DELETES = [f"{noun} {name}" for noun in ("subvolume", "subvol", "sub") for name in ("delete", "del")]


def _repartitions(call: Call) -> bool:
    """Tell whether parted may change a device's partitions.

    With a device and no command, parted takes its commands from its input.
    """
    operands = call.options.operands
    return names_device(call) and (len(operands) == 1 or not _PARTED_CHANGES.isdisjoint(operands))


def _erases_apple_disk(call: Call) -> bool:
    is_ram_disk = any(each.program in ("hdiutil", "hdid") and "ram://" in each.text for each in call.command.upstream())
    return verb(*_DISKUTIL_ERASES)(call) and not is_ram_disk


CATEGORY = "filesystem"
RULES = (
    Rule(
        id="builtin-dd-block-device",
        action=Action.BLOCK,
        severity="critical",
        when=(
            *writing_to(SystemFile.DEVICE),
            tool("ddrescue", lambda call: any(name.startswith("/dev/") for name in call.options.operands[1:2])),
            tool("badblocks", having("-w"), "-b -c -o -p -t"),
        ),
        reason="This writes straight onto a disk, over whatever filesystem is there.",
        instead="Write an image file, as in `dd if=boot.img of=/tmp/disk.img`, and leave the disk to the person.",
        matches=(
            "dd if=boot.img of=/dev/sda bs=4M",
            "cat boot.img > /dev/mmcblk0",
            "xzcat os.img.xz | sudo tee /dev/rdisk2",
            "cp boot.img /dev/disk/by-id/usb-1",
            "ssh web dd if=boot.img of=/dev/vda",
        ),
        ignores=("dd if=boot.img of=/dev/null", "echo hi > /dev/stderr", "echo a > /dev/shm/a", "echo hi >/dev/tty"),
    ),
    Rule(
        id="builtin-disk-format",
        action=Action.BLOCK,
        severity="critical",
        when=(
            tool(_FORMATTERS, names_device, "-L -U -b -t", inert="--dry-run"),
            tool("fdisk gdisk cfdisk cgdisk", names_device, inert="-l -x --list --list-details"),
            tool("sfdisk", names_device, inert=_SFDISK_LOOKS),
            tool("parted", _repartitions, "-a --align", inert="-l --list"),
            tool(
                "sgdisk",
                lambda call: names_device(call) and call.options.has(*_SGDISK_CHANGES.split()),
                "-d -n -N -t -c -i -b -l",
                inert="-P --pretend",
            ),
            tool("diskutil", _erases_apple_disk),
            tool("asr", having("--erase")),
            tool("nvme", verb("format", "sanitize", "delete-ns", "write-zeroes")),
            tool("hdparm", having("--security-erase", "--security-erase-enhanced", "--trim-sector-ranges")),
        ),
        reason="This formats, erases or repartitions a disk.",
        instead="Look with `lsblk -f` or `fdisk -l`, and leave the change to the person.",
        matches=(
            "mkfs -t ext4 /dev/sdb1",
            'mkfs.xfs -f "$DISK"',
            "echo w | fdisk /dev/sda",
            "parted -s /dev/sda mklabel gpt",
            "sgdisk --zap-all /dev/sda",
            "blkdiscard /dev/nvme0n1",
            "diskutil apfs deleteVolume disk3s1",
        ),
        ignores=(
            "mkfs.ext4 -F build/rootfs.img",
            "fdisk -l /dev/sda",
            "parted /dev/sda unit s print",
            "sgdisk -p /dev/sda",
            "sfdisk -d /dev/sda",
            "diskutil list",
        ),
    ),
    Rule(
        id="builtin-storage-destroy",
        action=Action.BLOCK,
        severity="critical",
        when=(
            tool("zfs", verb("destroy", "rollback"), inert="-n"),
            tool("zpool", verb("destroy", "labelclear", "remove", "detach", "create"), "-o -O -m -R", inert="-n"),
            tool("btrfs", verb(*_BTRFS_DELETES, "device delete", "device remove")),
            tool("mdadm", having("--zero-superblock", "--create", "-C", "--stop", "-S", "--fail", "--remove")),
            tool(
                "cryptsetup",
                lambda call: (
                    verb("luksFormat", "erase", "luksErase", "luksKillSlot", "luksRemoveKey")(call)
                    and names_device(call)
                ),
                "-c -s -h -d -M -S --type --cipher --key-size --hash --key-file --key-slot",
            ),
            tool("dmsetup", verb("remove_all", "wipe_table")),
            tool("tmutil", verb("delete", "deletelocalsnapshots")),
        ),
        reason="This destroys a pool, an array, a snapshot, or the keys to an encrypted volume.",
        instead="Do a dry run, as in `zfs destroy -nv tank/old`, and leave the real command to the person.",
        matches=(
            "zfs destroy -r tank/data",
            "zpool destroy tank",
            "btrfs subvolume delete /mnt/home",
            "mdadm --zero-superblock /dev/sdb1",
            "cryptsetup --type luks2 luksFormat /dev/sdb1",
        ),
        ignores=("zfs list -t snapshot", "zpool status", "mdadm --detail /dev/md0", "cryptsetup luksDump /dev/sdb1"),
    ),
    Rule(
        id="builtin-shred",
        action=Action.BLOCK,
        severity="critical",
        when=(
            tool(
                "shred gshred srm wipe",
                lambda call: beyond_scratch(call, call.options.operands),
                "-n -s --iterations --size --random-source",
            ),
        ),
        reason="This overwrites files so that nothing can recover them.",
        instead="A plain `rm server.log` is enough.",
        matches=("shred -uzn 3 README.md", "find data -type f -exec shred {} +"),
        ignores=("shred --version", "shred -n 1 -u /tmp/token.txt"),
    ),
    Rule(
        id="builtin-wipefs",
        action=Action.BLOCK,
        severity="critical",
        when=(
            tool(
                "wipefs",
                lambda call: call.options.has("-a", "--all", "-o", "--offset") and names_device(call),
                "-o -O -t --offset --output --types",
                inert="-n --no-act",
            ),
        ),
        reason="This erases the signatures that identify a disk's filesystems.",
        instead="`wipefs --no-act --all /dev/sdb` shows what it would erase.",
        matches=("wipefs -af /dev/sdb", "wipefs -o 0x438 /dev/sdb1"),
        ignores=("wipefs /dev/sdb",),
    ),
)
