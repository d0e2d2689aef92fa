"""Queries -> candidates -> predicted spectra -> scores -> ranked hits."""
