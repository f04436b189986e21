"""Ending a program that we started."""

import contextlib
import subprocess


def kill_with_children(process: subprocess.Popen[bytes]) -> None:
    import psutil  # the hook imports this module, and seldom runs a tool

    for child in psutil.Process(process.pid).children(recursive=True) if process.poll() is None else ():
        with contextlib.suppress(psutil.Error):
            child.kill()
    process.kill()
    process.wait()
