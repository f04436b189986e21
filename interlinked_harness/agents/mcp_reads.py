"""Finds the local files that an MCP tool would show."""

import os
from typing import Any

from interlinked_harness.agents.fields import path_field
from interlinked_harness.core.text import words_of_name

_SHOWS = {"read", "get", "view", "cat", "head", "tail", "show"}
_FILES = {"file", "files"}
_ABOUT_A_FILE = {"info", "metadata", "stat", "stats", "size", "hash", "tree", "list", "history", "exists", "problems"}
_PATH_KEYS = ("path", "paths", "file_path", "file_paths", "filePath", "filePaths", "relative_path", "filename", "file")
# With one of these, the path is in a hosted repository, a bucket or another machine.
_ELSEWHERE = {"owner", "repo", "repository", "project_id", "bucket", "host", "container", "pod", "sandbox_id"}
_PARTS = {"head", "tail", "limit", "length", "offset", "start_line", "end_line"}


def files_read(tool: str, arguments: dict[str, Any]) -> list[str]:
    words = set(words_of_name(tool.rpartition("__")[2]))
    is_a_reader = words in ({"read"}, {"cat"}) or (words & _SHOWS and words & _FILES and not words & _ABOUT_A_FILE)
    if not is_a_reader or not _ELSEWHERE.isdisjoint(arguments):
        return []
    paths = []
    for key in _PATH_KEYS:
        given = arguments.get(key)
        if not isinstance(given, list):
            given = [given]
        for each in given:
            name = each.removeprefix("file://") if isinstance(each, str) else ""
            if name and "://" not in name:
                paths.append(os.path.expanduser(path_field({key: name}, key)))
    return paths


def reads_a_part(arguments: dict[str, Any]) -> bool:
    return not _PARTS.isdisjoint(arguments)
