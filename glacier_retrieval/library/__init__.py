"""Build, store, search and export predicted libraries."""
