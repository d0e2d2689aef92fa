"""How an ion was fragmented: collision energy and instrument."""

from dataclasses import dataclass

# Packed data and model files depend on this order.
INSTRUMENTS = ("unknown", "orbitrap", "qtof", "iontrap")
NCE_REFERENCE_MZ = 500.0


@dataclass(frozen=True)
class Condition:
    """The same for every candidate of a spectrum."""

    energies: tuple[float, ...] = ()  # eV; none when unknown, several when stepped or ramped
    instrument: str = "unknown"

    @property
    def mean_energy(self) -> float:
        return sum(self.energies) / len(self.energies) if self.energies else float("nan")

    @property
    def stepped(self) -> bool:
        return len(self.energies) > 1
