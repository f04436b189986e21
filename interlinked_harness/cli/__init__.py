"""The `interlinked` command, one module per subcommand."""
