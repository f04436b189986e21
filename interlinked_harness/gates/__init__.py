"""Gates, which are a project's binding rules: find the files that each covers, and check whether they pass."""
