"""Query records, and the readers and writers of spectrum files."""
