"""What every feature stands on: shared values, config, the store, the project and its changes."""
