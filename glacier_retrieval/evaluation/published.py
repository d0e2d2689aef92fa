"""Other people's figures, each under the protocol and data that it was measured on."""

from typing import NamedTuple

PAPER, LEADERBOARD = "GLACIER paper", "MassSpecGym leaderboard"
AUDIT, CONTEST = "MassSpecGym in the Wild", "CASMI 2016, category 2"
_MASSSPECGYM_COLUMNS = ("1", "5", "20", "cosine", "jensen_shannon")
_NIST_COLUMNS = ("cosine", "entropy", "coverage", "1", "2", "3", "4", "5", "8", "10")


class Published(NamedTuple):
    method: str
    source: str
    figures: dict[str, float]  # hit rates as fractions under their k, and similarities under their names
    group: str = "all"
    list_length: int = 0  # if the user makes the lists, the median length that the hit rates rest on

    def beside(self, median_length: float) -> "Published":
        """Hit rates do not stand beside those on shorter lists."""
        kept = {name: v for name, v in self.figures.items() if median_length >= self.list_length or not name.isdigit()}
        return self._replace(figures=kept)


# By protocol, subset and challenge: hit rates at 1, 5 and 20, then cosine and Jensen-Shannon similarity.
_MASSSPECGYM: dict[tuple[str, str, str], tuple[str, dict[str, tuple[float, ...]]]] = {
    ("official", "simulation", "mass"): (
        LEADERBOARD,
        {"FraGNNet": (0.4664, 0.7256, 0.8358, 0.52, 0.47), "Precursor only": (0.0038, 0.0172, 0.0717, 0.15, 0.15)},
    ),
    ("official", "simulation", "formula"): (
        LEADERBOARD,
        {"ICEBERG": (0.4595, 0.7543, 0.9169, 0.58, 0.48), "Precursor only": (0.0209, 0.0852, 0.2265, 0.15, 0.15)},
    ),
    ("official", "all", "mass"): (
        LEADERBOARD,
        {"JESTR": (0.1513, 0.3675, 0.6032), "MIST": (0.1464, 0.3487, 0.5915), "Random": (0.0037, 0.0201, 0.0822)},
    ),
    ("official", "all", "formula"): (
        LEADERBOARD,
        {"JESTR": (0.1185, 0.3295, 0.6146), "MIST": (0.0957, 0.2211, 0.4112), "Random": (0.0306, 0.1135, 0.2774)},
    ),
    ("paper", "simulation", "mass"): (
        PAPER,
        {
            "GLACIER, contrastive": (0.6995, 0.8647, 0.9352),
            "GLACIER": (0.6969, 0.8658, 0.9334),
            "ICEBERG 2.0": (0.6395, 0.8383, 0.9256),
        },
    ),
    ("paper", "simulation", "formula"): (
        PAPER,
        {
            "GLACIER, contrastive": (0.4988, 0.7813, 0.9075),
            "GLACIER": (0.4849, 0.7656, 0.9060),
            "ICEBERG 2.0": (0.4435, 0.7357, 0.8945),
        },
    ),
    ("paper", "all", "formula"): (AUDIT, {"GLACIER": (0.3947, 0.6350, 0.8046), "ICEBERG": (0.3618, 0.6070, 0.7883)}),
}

# By split and adduct group: cosine, entropy and coverage (Tables 15 to 17), then top-k (Tables 2, 18 and 19).
_NIST: dict[tuple[str, str], dict[str, tuple[float, ...]]] = {
    ("random", "all"): {
        "GLACIER, contrastive": (0.802, 0.736, 0.843, 0.525, 0.686, 0.774, 0.822, 0.857, 0.909, 0.925),
        "GLACIER": (0.821, 0.761, 0.869, 0.390, 0.573, 0.680, 0.741, 0.785, 0.861, 0.892),
        "ICEBERG 2.0": (0.773, 0.740, 0.834, 0.335, 0.549, 0.662, 0.733, 0.777, 0.858, 0.889),
        "MassFormer": (0.656, 0.610, 0.782, 0.212, 0.360, 0.465, 0.538, 0.595, 0.715, 0.765),
        "GrAFF-MS": (0.556, 0.512, 0.710, 0.165, 0.305, 0.406, 0.479, 0.535, 0.653, 0.708),
    },
    ("scaffold", "all"): {
        "GLACIER, contrastive": (0.756, 0.687, 0.826, 0.460, 0.636, 0.731, 0.788, 0.826, 0.885, 0.907),
        "GLACIER": (0.785, 0.729, 0.867, 0.384, 0.576, 0.692, 0.761, 0.809, 0.885, 0.912),
        "ICEBERG 2.0": (0.733, 0.706, 0.837, 0.316, 0.524, 0.648, 0.720, 0.775, 0.866, 0.899),
        "MassFormer": (0.536, 0.516, 0.738, 0.179, 0.319, 0.420, 0.497, 0.559, 0.694, 0.757),
        "GrAFF-MS": (0.474, 0.448, 0.692, 0.140, 0.268, 0.364, 0.442, 0.506, 0.634, 0.698),
    },
    ("random", "positive"): {
        "GLACIER, contrastive": (0.809, 0.743, 0.847, 0.520, 0.684, 0.774, 0.821, 0.854, 0.905, 0.922),
        "GLACIER": (0.829, 0.769, 0.873),
        "ICEBERG 2.0": (0.782, 0.749, 0.837, 0.340, 0.550, 0.661, 0.735, 0.777, 0.855, 0.885),
    },
    ("scaffold", "positive"): {
        "GLACIER, contrastive": (0.758, 0.689, 0.832, 0.451, 0.631, 0.729, 0.787, 0.825, 0.885, 0.907),
        "GLACIER": (0.787, 0.731, 0.872),
        "ICEBERG 2.0": (0.734, 0.707, 0.842, 0.321, 0.525, 0.650, 0.724, 0.778, 0.871, 0.903),
    },
    ("random", "[M+H]+"): {
        "GLACIER, contrastive": (0.815, 0.752, 0.858, 0.533, 0.713, 0.802, 0.846, 0.874, 0.917, 0.930),
        "GLACIER": (0.838, 0.781, 0.887),
        "ICEBERG 2.0": (0.794, 0.763, 0.856, 0.400, 0.611, 0.721, 0.790, 0.829, 0.900, 0.923),
    },
    ("scaffold", "[M+H]+"): {
        "GLACIER, contrastive": (0.763, 0.697, 0.840, 0.452, 0.637, 0.735, 0.794, 0.833, 0.889, 0.909),
        "GLACIER": (0.788, 0.733, 0.876),
        "ICEBERG 2.0": (0.735, 0.708, 0.847, 0.335, 0.543, 0.669, 0.745, 0.799, 0.890, 0.920),
    },
}

# Challenges ranked first and among the first ten.
CASMI_CHALLENGES = 208
_CASMI = {
    "CSI:FingerID (positive mode only)": (70, 100),
    "IOKR": (62, 118),
    "MS-FINDER": (46, 101),
    "CFM-ID": (39, 123),
    "MAGMa+": (24, 105),
}


def massspecgym_rows(protocol: str, subset: str, challenge: str) -> list[Published]:
    source, rows = _MASSSPECGYM.get((protocol, subset, challenge), ("", {}))
    return [Published(name, source, dict(zip(_MASSSPECGYM_COLUMNS, row, strict=False))) for name, row in rows.items()]


def nist_rows(split: str) -> list[Published]:
    return [
        Published(method, PAPER, dict(zip(_NIST_COLUMNS, row, strict=False)), group, list_length=50)
        for (kind, group), rows in _NIST.items()
        if kind == split
        for method, row in rows.items()
    ]


def casmi_rows() -> list[Published]:
    return [
        Published(method, CONTEST, {"1": first / CASMI_CHALLENGES, "10": top_ten / CASMI_CHALLENGES})
        for method, (first, top_ten) in _CASMI.items()
    ]
