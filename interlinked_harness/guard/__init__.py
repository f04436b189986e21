"""What a tool call would do, and the rules that judge it."""
