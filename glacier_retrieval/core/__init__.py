"""Elements, adducts, collision energies and the packed-array records."""
