"""Extract the citation keys that drafts cite, and the keys that bibliographies define."""
