"""One module per auditor. Each gives the known vulnerabilities of one lock file."""
