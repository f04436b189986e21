"""Speed up searches by narrowing them with a trigram index. It is always safe to let a search run unchanged."""
