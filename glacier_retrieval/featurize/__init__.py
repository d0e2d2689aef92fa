"""RDKit molecules and measured spectra -> packed arrays."""
