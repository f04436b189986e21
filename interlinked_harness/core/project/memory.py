"""How much memory a process uses, and how much all of a user's daemons may use together."""

import contextlib

import psutil

_SHARE_OF_THE_MACHINE = 4


def budget_mb(chosen: int | None) -> int:
    return chosen or int(psutil.virtual_memory().total >> 20) // _SHARE_OF_THE_MACHINE


def megabytes_of(pid: int) -> float:
    return round(int(psutil.Process(pid).memory_info().rss) / 2**20, 1)


def megabytes_with_children(pid: int) -> float:
    total = 0
    with contextlib.suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in (parent, *parent.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                total += process.memory_info().rss
    return round(total / 2**20, 1)
