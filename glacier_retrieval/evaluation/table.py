"""A summary as text: our rows, the controls and the published rows."""

from collections.abc import Iterator, Mapping, Sequence

from glacier_retrieval.evaluation.summary import Summary

LABELS = {
    "protocol": "This model",
    "default_score": "Default score (outside the protocol)",
    "chance": "Control: chance",
    "precursor_only": "Control: precursor only",
    "shuffled_spectra": "Control: shuffled spectra",
}
_SIMILARITIES = ("cosine", "jensen_shannon", "entropy", "coverage")

Row = tuple[str, Mapping[str, float]]


def title(summary: Summary) -> str:
    choices = [summary["data"][name] for name in ("challenge", "subset", "fold") if name in summary["data"]]
    return ", ".join([summary["benchmark"], *choices, f"{summary['protocol']} protocol"])


def format_summary(summary: Summary) -> str:
    counts = summary["counts"]
    lines = [title(summary), f"Ranked by the {summary['score']}. Hit rates in %."]
    for group, figures in {"all": summary, **summary["groups"]}.items():
        columns = [*figures["hit_rate"], *(name for name in _SIMILARITIES if name in figures["similarity"])]
        heading = f"{group}: {figures['queries']:,} queries"
        lines += ["", *_aligned(heading, columns, list(_rows(summary, group, figures)))]
    lines += [
        "",
        f"Misses by default: {counts['unpredicted']:,} queries could not be predicted, "
        f"and {counts['truth_not_listed']:,} lack their true structure in the list.",
        f"The model was trained on {counts['molecules_trained_on']:,} of these {counts['molecules']:,} skeletons.",
        f"The median list has {counts['median_candidates']:g} candidates. "
        f"{counts['unpredicted_candidates']:,} decoys of all queries could not be predicted, and score lowest.",
    ]
    if counts["no_list"]:
        lines.append(f"{counts['no_list']:,} queries have no candidates, and count only in the similarities.")
    if not summary["published"]:
        lines.append("No published rows: none were measured on these data.")
    elif summary["benchmark"] == "nist20":
        lines.append("Published hit rates rest on lists of 50 from PubChem, and are left out beside shorter lists.")
    return "\n".join(lines)


def _rows(summary: Summary, group: str, figures: Summary) -> Iterator[Row]:
    yield LABELS["protocol"], figures["hit_rate"] | figures["similarity"]
    intervals = figures["hit_rate_interval"] | figures["similarity_interval"]
    for end, word in enumerate(("from", "to")):
        label = f"  {100 * summary['intervals']['confidence']:g}% interval, {word}"
        yield label, {name: interval[end] for name, interval in intervals.items()}
    yield "  worst case under ties", figures["worst_case"]["hit_rate"]
    yield "  mean over molecules", figures["per_molecule"]["hit_rate"]
    if figures["default_score"]["outside_the_protocol"]:
        yield LABELS["default_score"], figures["default_score"]["hit_rate"]
    for name, control in figures.get("controls", {}).items():
        yield LABELS[name], control["hit_rate"]
    for row in summary["published"]:
        if row["group"] == group:
            yield f"{row['method']} ({row['source']})", row["figures"]


def _aligned(heading: str, columns: Sequence[str], rows: Sequence[Row]) -> list[str]:
    table = [[heading, *(f"top-{name}" if name.isdigit() else name for name in columns)]]
    table += [[label, *(_cell(name, figures.get(name)) for name in columns)] for label, figures in rows]
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    return ["  ".join([label.ljust(first), *map(str.rjust, cells, widths)]).rstrip() for label, *cells in table]


def _cell(column: str, value: float | None) -> str:
    if value is None:
        return ""
    return f"{100 * value:.2f}" if column.isdigit() else f"{value:.3f}"
