"""Search acceleration: a trigram index, and searches narrowed by it. Passing one through is always right."""
