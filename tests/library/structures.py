"""The input of the test libraries: unsorted, with duplicates, awkward names and rows that fail."""

from pathlib import Path

from tests.molecules import CAFFEINE, CHOLINE, HIPPURIC_ACID, PARACETAMOL, TRYPTOPHAN

DEMO = Path(__file__).parents[2] / "examples" / "demo.mgf"
TABLE = f"""name,smiles,shelf
tryptophan,{TRYPTOPHAN},A
"β-Caféine ""anhydrous""
Num Peaks: 1",{CAFFEINE},B
broken,C1CC,C
paracetamol,{PARACETAMOL},D
choline,{CHOLINE},E
tetramethyltin,C[Sn](C)(C)C,F
phenylglycine,NC(C(=O)O)c1ccccc1,G
,CC(=O)Nc1ccc(O)cc1.Cl,H
methyl anthranilate,COC(=O)c1ccccc1N,I
enprofylline,CCCn1c(=O)[nH]c(=O)c2[nH]cnc21,J
hippuric acid,{HIPPURIC_ACID},K
ethotoin,CCN1C(=O)NC(C1=O)c1ccccc1,L
"""


def contents(folder):
    """Every file but the lock."""
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}
