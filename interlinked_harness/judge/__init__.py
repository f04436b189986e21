"""One event to one answer, with no asyncio and no ZeroMQ, so the hook can run it too."""
