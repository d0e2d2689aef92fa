"""The user's options, which win over what a file says, and notes on whatever is left to assumption."""

from dataclasses import dataclass, replace

from candidates.errors import InputError
from glacier_retrieval.core.adducts import Adduct, require_supported
from glacier_retrieval.core.conditions import INSTRUMENTS, Condition
from glacier_retrieval.core.elements import parse_formula
from glacier_retrieval.core.energies import parse_energy, parse_instrument, read_energy
from glacier_retrieval.spectra.fields import NCE_INSTRUMENTS, measured_condition
from glacier_retrieval.spectra.ions import MODES
from glacier_retrieval.spectra.query import Query

_ROUNDED_PEAKS = 5  # so many round m/z values are no coincidence


@dataclass(frozen=True)
class Overrides:
    adducts: tuple[Adduct, ...] = ()
    polarity: int = 0
    formula: str = ""
    energy: str = ""
    instrument: str = ""

    def __post_init__(self) -> None:
        if self.polarity not in (0, *MODES):
            raise InputError(f"The polarity must be +1 or -1, not {self.polarity!r}.")
        for adduct in self.adducts:
            require_supported(adduct.monomer)
            if adduct.charge == -self.polarity:
                raise InputError(f"The adduct {adduct} does not occur in {MODES[self.polarity]} ion mode.")
        if self.formula:
            parse_formula(self.formula)
        if self.energy and not read_energy(self._energy)[0] and self.energy.lower() != "unknown":
            raise InputError(f"'{self.energy}' is not a collision energy; write it like 30, 35% or 20,40,60 eV.")
        if self.instrument.lower() not in ("", "unknown") and parse_instrument(self.instrument) == "unknown":
            raise InputError(f"The instrument '{self.instrument}' is not known; use one of {', '.join(INSTRUMENTS)}.")

    def apply(self, query: Query) -> Query:
        """A copy of the query under these options. One that cannot be ranked is returned as it is."""
        if query.status != "ok":
            return query
        query = replace(query)
        self._set_polarity(query)
        self._set_formula(query)
        self._set_condition(query)
        if len(query.mz) >= _ROUNDED_PEAKS and (query.mz.round(1) == query.mz).all():
            query.note("the m/z values have at most one decimal, which needs --fragment-tolerance 0.5")
        return query

    @property
    def _energy(self) -> str:
        """A typed 0 is meant, though in a file it stands for unknown."""
        return "0 eV" if self.energy in ("0", "0.0") else self.energy

    def _set_polarity(self, query: Query) -> None:
        signs = {adduct.charge for adduct in self.adducts}
        polarity = self.polarity or (signs.pop() if len(signs) == 1 else query.polarity)
        if query.polarity == -polarity != 0:
            overruled = f"adduct {query.adduct}" if query.adduct else f"{MODES[query.polarity]} ion mode"
            query.note(f"{MODES[polarity]} ion mode as given, against the file's {overruled}")
            query.adduct = None
        query.polarity = polarity

    def _set_formula(self, query: Query) -> None:
        if self.formula:
            query.formula = self.formula
        elif query.formula:
            query.note(f"formula {query.formula} taken from the file")

    def _set_condition(self, query: Query) -> None:
        instrument = parse_instrument(self.instrument) if self.instrument else query.condition.instrument
        if self.energy:
            energies = parse_energy(self._energy, query.precursor_mz or 0.0, bare_is_nce=False)
            query.condition = Condition(energies, instrument)
        elif query.energy_text:
            query.condition = measured_condition(query.energy_text, instrument, query.precursor_mz)
            values, unit = read_energy(query.energy_text)
            if values and not unit:
                assumed = "NCE" if instrument in NCE_INSTRUMENTS else "eV"
                query.note(f"energy {query.energy_text} taken as {assumed}")
        else:
            query.condition = replace(query.condition, instrument=instrument)
        if not query.condition.energies:
            query.note("energy unknown")
        if instrument == "unknown":
            query.note("instrument unknown")
