"""The one flow of a hook event, from the agent's payload to the hook's output."""
