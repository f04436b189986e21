"""Keeps `interlinked_harness.model.jobs` importable, for a daemon of the first release that is still running.

Such a daemon starts a worker by pickling a `Launch` under that name. The worker has to get far enough to report its
build, since that is how the daemon learns of the upgrade.
"""

import sys

from interlinked_harness.supervisor import messages

sys.modules[f"{__name__}.jobs"] = messages
