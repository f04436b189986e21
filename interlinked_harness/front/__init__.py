"""The daemon's main process, called the front: it listens on the socket and passes each hook event to the pipeline."""
