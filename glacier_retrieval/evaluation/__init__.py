"""The MassSpecGym, NIST'20 and CASMI 2016 protocols, and their controls."""
