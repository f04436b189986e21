"""The daemon: its socket server and the flow of each hook event."""
