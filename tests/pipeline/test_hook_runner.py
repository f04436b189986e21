"""The runner that judges a call in a child process when there is no daemon."""

import contextlib
import os
import resource

from tests.timelines import run


def test_a_call_is_judged_in_a_process_that_has_more_than_1024_files_open(box):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.ExitStack() as stack:
        if 0 <= soft < 4096:
            resource.setrlimit(resource.RLIMIT_NOFILE, (4096, hard))
            stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, (soft, hard))
        for _ in range(1024):
            stack.enter_context(open(os.devnull))
        assert run(box, "harness", "test", "ls").startswith("ALLOWED")
