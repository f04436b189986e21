"""The first release's name for `kill_session`. Its workers' watchers run this module when their daemon has ended."""

import os

from interlinked_harness.supervisor.kill_session import kill_session

kill_session(os.getsid(0))
