"""Which of a project's files have changed, whatever changed them."""
