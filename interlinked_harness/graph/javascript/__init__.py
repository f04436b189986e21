"""JavaScript and TypeScript in the graph."""
