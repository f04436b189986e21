"""The keys that drafts cite, and those that bibliographies have."""
