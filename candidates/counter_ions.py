"""The acids that drugs are sold with, which can be larger than the drug."""

from rdkit import Chem

_ACIDS = {
    "oxalic": "OC(=O)C(=O)O",
    "fumaric, maleic, succinic": "OC(=O)C=CC(=O)O",
    "malic": "OC(=O)CC(O)C(=O)O",
    "tartaric": "OC(=O)C(O)C(O)C(=O)O",
    "citric": "OC(=O)CC(O)(CC(=O)O)C(=O)O",
    "adipic": "OC(=O)CCCCC(=O)O",
    "gluconic": "OCC(O)C(O)C(O)C(O)C(=O)O",
    "mucic": "OC(=O)C(O)C(O)C(O)C(O)C(=O)O",
    "lactobionic": "OCC(O)C(OC1OC(CO)C(O)C(O)C1O)C(O)C(O)C(=O)O",
    "trifluoroacetic": "OC(=O)C(F)(F)F",
    "benzoic": "OC(=O)c1ccccc1",
    "xinafoic": "OC(=O)c1ccc2ccccc2c1O",
    "pamoic": "OC(=O)c1cc2ccccc2c(Cc2c(O)c(C(=O)O)cc3ccccc23)c1O",
    "stearic": "CCCCCCCCCCCCCCCCCC(=O)O",
    "triflic": "OS(=O)(=O)C(F)(F)F",
    "benzenesulfonic": "OS(=O)(=O)c1ccccc1",
    "toluenesulfonic": "Cc1ccc(cc1)S(=O)(=O)O",
    "camphorsulfonic": "CC1(C)C2CCC1(CS(=O)(=O)O)C(=O)C2",
    "naphthalenesulfonic": "OS(=O)(=O)c1ccc2ccccc2c1",
    "naphthalenedisulfonic": "OS(=O)(=O)c1cccc2c(cccc12)S(=O)(=O)O",
    "picric": "Oc1c(cc(cc1N(=O)=O)N(=O)=O)N(=O)=O",
    "tetraphenylborate": "c1ccccc1[B-](c1ccccc1)(c1ccccc1)c1ccccc1",
}
_AMINE = Chem.MolFromSmarts("[#6]~[#7;!$(*~[#8])]")


def without_counter_ions(components: list[Chem.Mol]) -> list[Chem.Mol]:
    """Such an acid is passed over only beside an organic base, so it stays in its own metal salts and solvates."""
    others = [component for component in components if not _is_listed(component)]
    return others if any(component.HasSubstructMatch(_AMINE) for component in others) else components


def _shape(smiles: str) -> Chem.Mol:
    """Matches whatever the bond orders, and with or without the acid's protons."""
    parameters = Chem.AdjustQueryParameters.NoAdjustments()
    parameters.makeBondsGeneric = True
    return Chem.AdjustQueryProperties(Chem.MolFromSmiles(smiles, sanitize=False), parameters)


_SHAPES = list(map(_shape, _ACIDS.values()))


def _is_listed(component: Chem.Mol) -> bool:
    size = component.GetNumAtoms(), component.GetNumBonds()
    return any((s.GetNumAtoms(), s.GetNumBonds()) == size and component.HasSubstructMatch(s) for s in _SHAPES)
