"""What runs in the hook's own process: launcher, relay and the daemon-down fallback."""
