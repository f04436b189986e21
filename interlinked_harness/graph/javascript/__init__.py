"""JavaScript and TypeScript support for the import graph."""
