"""The team and personal files: validated, merged and reloaded."""
