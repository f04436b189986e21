"""Measure how much memory a process uses."""

import contextlib

import psutil


def megabytes_with_children(pid: int) -> float:
    total = 0
    with contextlib.suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in (parent, *parent.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                total += process.memory_info().rss
    return round(total / 2**20, 1)
