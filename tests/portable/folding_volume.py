"""Serve a folder as a Mac's disk would: `folding_volume.py FOLDER MOUNT_POINT`.

A name keeps the spelling that it was made with, and is found by any case and any Unicode normal form. Few Linux kernels
are built with a file system that does this, so this one runs through FUSE.
"""

import contextlib
import os
import sys
import unicodedata

import mfusepy

_STATUS = ("st_mode", "st_ino", "st_nlink", "st_uid", "st_gid", "st_size")


def _key(name):
    return unicodedata.normalize("NFC", name).lower()


class FoldingVolume(mfusepy.Operations):
    use_ns = True

    def __init__(self, folder):
        self._folder = folder

    def _stored(self, path):
        stored = self._folder
        for name in filter(None, path.split("/")):
            if not os.path.lexists(f"{stored}/{name}"):
                stored += "/" + next((each for each in os.listdir(stored) if _key(each) == _key(name)), name)
            else:
                stored += f"/{name}"
        return stored

    def getattr(self, path, fh=None):
        status = os.fstat(fh) if path is None else os.lstat(self._stored(path))
        times = {name: getattr(status, f"{name}_ns") for name in ("st_atime", "st_mtime", "st_ctime")}
        return {name: getattr(status, name) for name in _STATUS} | times

    def readdir(self, path, fh):
        names = (".", "..", *os.listdir(self._stored(path)))
        return [(name, self.getattr(f"{path}/{name}"), 0) for name in names]

    def readlink(self, path):
        return os.readlink(self._stored(path))

    def mkdir(self, path, mode):
        os.mkdir(self._stored(path), mode)

    def mknod(self, path, mode, dev):
        os.mknod(self._stored(path), mode, dev)

    def rmdir(self, path):
        os.rmdir(self._stored(path))

    def unlink(self, path):
        os.unlink(self._stored(path))

    def symlink(self, target, source):
        os.symlink(source, self._stored(target))

    def link(self, target, source):
        os.link(self._stored(source), self._stored(target))

    def rename(self, old, new):
        os.rename(self._stored(old), self._stored(new))

    def chmod(self, path, mode):
        os.chmod(self._stored(path), mode)

    def truncate(self, path, length, fh=None):
        os.truncate(self._stored(path), length)

    def utimens(self, path, times=None):
        os.utime(self._stored(path), **{"ns": times} if times else {})

    def open(self, path, flags):
        return os.open(self._stored(path), flags)

    def create(self, path, mode, flags):
        return os.open(self._stored(path), flags | os.O_CREAT, mode)

    def read(self, path, size, offset, fh):
        return os.pread(fh, size, offset)

    def write(self, path, data, offset, fh):
        return os.pwrite(fh, data, offset)

    def release(self, path, fh):
        os.close(fh)


if __name__ == "__main__":
    folder, mount_point = sys.argv[1:]
    # The kernel takes each spelling for another file, so it must remember nothing about any.
    uncached = {"entry_timeout": 0, "attr_timeout": 0, "negative_timeout": 0}
    with contextlib.suppress(RuntimeError):  # raised when a signal ends it
        mfusepy.FUSE(FoldingVolume(folder), mount_point, foreground=True, nothreads=True, use_ino=True, **uncached)
