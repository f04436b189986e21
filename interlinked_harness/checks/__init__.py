"""Post-edit checks, and telling what an edit introduced from what was there."""
