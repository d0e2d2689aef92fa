// One feature: what was measured, its hits side by side, and the evidence for the chosen one.

const statusBadge = (status) => html("span", { class: `badge ${status}` }, status.replace("_", " "));

function featureView(feature, view) {
  const { hits } = feature;
  const panel = html("div");
  const cards = hits.map((hit) =>
    html("button", { class: "hit", title: hit.name || undefined, click: () => choose(hit) },
      html("span", { class: "standing" }, html("b", {}, `#${hit.rank} `, hit.tied && statusBadge("tied")), html("span", {}, fixed(hit.score, 3))),
      drawStructure(feature.structures[hit.structure], [200, 145]).drawing,
      html("span", { class: "clipped" }, compoundName(hit)),
      html("span", { class: "standing faint" }, html("span", { class: "clipped" }, adductNodes(hit.adduct)),
        hit.confidence !== undefined && `${probability(hit.confidence)} likely`)));

  function choose(hit) {
    cards.forEach((card, i) => card.setAttribute("aria-pressed", hits[i] === hit));
    replace(panel, evidencePanel(feature, hit, view));
  }

  view.spectrum = 0;
  if (feature.spectra.length) choose(hits[0]);
  const facts = [
    feature.precursor_mz && [html("i", {}, "m/z "), fixed(feature.precursor_mz, 4)],
    feature.retention_time_s !== undefined && `${fixed(feature.retention_time_s / 60, 2)} min`,
    view.severalFiles && feature.file,
    view.withTable && hits.length > 0 && `${hits.length < feature.n_candidates ? `best ${hits.length} of ` : ""}${counted(feature.n_candidates, "candidate")}`,
  ];
  return [
    html("h2", {}, `Feature ${feature.feature_id}`, facts.map((fact) => fact && [" ", html("span", { class: "faint" }, fact)])),
    feature.status === "ok" ? html("p", { class: "note" }, feature.note)
      : html("p", { class: "notice" }, statusBadge(feature.status), feature.note),
    hits.length > 1 && html("div", { class: "hits" }, cards),
    panel,
  ];
}
