"""Programs whose way of naming a command takes more than a row in the table of wrappers."""
