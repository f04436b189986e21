"""Passes commands on to mypy's daemon, since starting `dmypy` for each would take longer than most answers.

This is a script for the interpreter that has the project's mypy, so it uses nothing of ours and no recent syntax.
Each line of input has the arguments of one command.
"""

import json
import sys

from mypy import api


def main() -> None:
    for line in sys.stdin:
        stdout, stderr, exit_code = api.run_dmypy(json.loads(line))
        body = json.dumps({"exit_code": exit_code or 0, "stdout": stdout, "stderr": stderr})
        sys.stdout.write(f"Content-Length: {len(body)}\r\n\r\n{body}")
        sys.stdout.flush()


if __name__ == "__main__":
    main()
