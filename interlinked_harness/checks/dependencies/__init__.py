"""What manifests, lock files and other text say about the versions that a project uses."""
