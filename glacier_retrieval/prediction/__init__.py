"""SMILES in, spectra out: batching, devices and worker processes."""
