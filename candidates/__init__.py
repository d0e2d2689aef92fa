"""Which structures could this be? The standardiser, local databases and PubChem."""
