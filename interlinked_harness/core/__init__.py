"""The code that every feature shares: common values, config, the store, the project and its changes."""
