"""Batched spectral similarities and rank metrics."""
