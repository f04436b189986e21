"""One adapter per coding agent: its payloads in, its response shapes out."""
