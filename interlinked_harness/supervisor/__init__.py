"""Worker pools: queues, deadlines, restarts and their transport."""
