"""The content that an edit or a patch would leave in a file."""
