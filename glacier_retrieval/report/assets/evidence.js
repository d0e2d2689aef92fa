// One hit against a feature's spectra: its measures, structure, mirror plot and peaks. Without a hit, the spectra alone.

function pairPeaks(spectrum, prediction, fullHeight) {
  const measured = spectrum.mz.map((mz, i) => ({ mz, root: spectrum.heights[i] / fullHeight, side: 1 }));
  const predicted = (prediction?.ions ?? []).map(([mz, formula, atoms, loss, gain], i) => (
    { mz, formula, atoms, loss, gain, root: prediction.heights[i] / fullHeight, side: -1, partner: measured[prediction.partners[i]] }));
  for (const peak of predicted) {
    if (peak.partner && !(peak.partner.partner?.root >= peak.root)) peak.partner.partner = peak;
  }
  return [...measured, ...predicted];
}

const intensity = ({ root }) => (root < 0.03 ? "<0.1%" : `${(100 * root ** 2).toFixed(root < 0.316 ? 1 : 0)}%`);
const ppmError = (measured, predicted) => signed((measured.mz / predicted.mz - 1) * 1e6, 1);
const terms = (className, entries) =>
  html("dl", { class: className }, entries.filter(([, value]) => value).map(([term, value]) => {
    const pair = [html("dt", {}, term), html("dd", {}, value)];
    return className === "measures" ? html("div", {}, pair) : pair;
  }));

function describePeak(peak, ion) {
  const line = (...content) => html("p", {}, content);
  if (!peak) {
    return html("p", { class: "faint" }, ion ? "Point at a peak to see its formula and fragment. Grey peaks have no match. " : "Point at a peak to read it. ",
      "Drag to zoom, double-click to zoom out.");
  }
  const [measured, predicted] = peak.side > 0 ? [peak, peak.partner] : [peak.partner, peak];
  const values = (name, one) => line(`${name} ${one.mz.toFixed(4)} `, html("span", { class: "faint" }, `(${intensity(one)})`));
  if (!predicted) return [ion && line(html("strong", {}, "Not predicted")), values("Measured", measured)];
  const lost = lostFormula(ion, predicted);
  return [
    line(html("strong", {}, ionNodes(predicted.formula, ion.adduct)), " ",
      measured ? `${ppmError(measured, predicted)} ppm (${signed((measured.mz - predicted.mz) * 1000, 1)} mDa)` : "not observed"),
    measured && values("Measured", measured),
    values("Predicted", predicted),
    line(lost ? ["Loss of ", formulaNodes(lost)] : "The precursor"),
    predicted.loss && line("The lit fragment also loses ", formulaNodes(predicted.loss)),
    predicted.gain && line("The lit fragment then picks up ", formulaNodes(predicted.gain)),
  ];
}

const lostFormula = (ion, predicted) => subtractFormula(ion.formula, subtractFormula(predicted.formula, predicted.gain));

function peakTable(peaks, ion, point) {
  const measured = peaks.filter((peak) => peak.side > 0);
  const row = (peak) => html("tr", { tabindex: 0, pointerenter: () => point(peak), focus: () => point(peak) },
    [peak.mz.toFixed(4), intensity(peak), ...(peak.partner ? [
      ionNodes(peak.partner.formula, ion.adduct), ppmError(peak, peak.partner), formulaNodes(lostFormula(ion, peak.partner)),
    ] : ion ? ["", "", ""] : [])].map((cell) => html("td", {}, cell)));
  return [
    html("summary", {}, ion ? `Peak list: ${measured.filter((peak) => peak.partner).length} of ${measured.length} matched` : "Peak list"),
    html("table", {},
      html("thead", {}, html("tr", {}, ["m/z", "Intensity", ...(ion ? ["Ion", "Error (ppm)", "Loss"] : [])].map((title) => html("th", {}, title)))),
      html("tbody", {}, measured.map(row))),
  ];
}

function measuresOf(hit) {
  return terms("measures", [
    ["Formula", formulaNodes(hit.formula)],
    ["Adduct", adductNodes(hit.adduct)],
    ["Precursor error", hit.ppm_error !== undefined && `${signed(hit.ppm_error, 1)} ppm`],
    ["Score", fixed(hit.score, 3)],
    ["Confidence", probability(hit.confidence)],
    ["Cosine", fixed(hit.cosine, 2)],
    ["Entropy", fixed(hit.entropy, 2)],
    ["Explained intensity", percent(hit.explained_intensity)],
    ["Matched peaks", hit.matched_peaks?.toString()],
  ]);
}

// `view` holds what the reader has chosen, and outlasts the panel.
function evidencePanel(feature, hit, view) {
  const structure = hit && drawStructure(feature.structures[hit.structure], [240, 200]);
  const [readout, figure] = [html("div", { class: "readout" }), html("div")];
  const list = html("details", { open: view.listOpen ? "" : undefined, toggle: () => (view.listOpen = list.open) });
  let plot;

  function show(peak) {
    replace(readout, describePeak(peak, hit?.ion));
    structure?.light((peak?.side > 0 ? peak.partner : peak)?.atoms);
  }

  function showSpectrum() {
    const peaks = pairPeaks(feature.spectra[view.spectrum], hit?.predictions?.[view.spectrum], feature.fullHeight);
    plot = mirrorPlot(peaks, hit?.ion?.mz ?? feature.precursor_mz, view, show);
    replace(figure, plot.drawing);
    replace(list, peakTable(peaks, hit?.ion, plot.point));
    show(undefined);
  }

  function chooseSpectrum({ target }) {
    view.spectrum = target.selectedIndex;
    showSpectrum();
  }

  function chooseScale({ target }) {
    view.linear = !target.checked;
    plot.draw();
  }

  const spectra = feature.n_spectra === 1 ? html("span", { class: "faint" }, feature.spectra[0].condition)
    : html("select", { "aria-label": "Spectrum", change: chooseSpectrum }, feature.spectra.map(({ condition }, i) =>
      html("option", { selected: i === view.spectrum ? "" : undefined }, `Spectrum ${i + 1} of ${feature.n_spectra}${condition && `: ${condition}`}`)));
  showSpectrum();
  return html("section", { class: "evidence" },
    hit && [html("h3", {}, compoundName(hit)), measuresOf(hit)],
    hit?.problem && html("p", { class: "notice" }, `This model cannot predict its spectrum. ${hit.problem}`),
    hit?.ion && /^\[\d/.test(hit.adduct) && html("p", { class: "note" }, "A cluster falls apart first, so the plot is that of its monomer ", adductNodes(hit.ion.adduct), "."),
    feature.n_spectra > 1 && hit && html("p", { class: "note" }, `The measures cover all ${feature.n_spectra} spectra.`),
    html("div", { class: "panes" },
      html("div", {}, structure?.drawing, readout),
      html("div", {},
        html("div", { class: "tools" }, spectra,
          html("label", {}, html("input", { type: "checkbox", checked: view.linear ? undefined : "", change: chooseScale }), " Square-root scale"),
          html("button", { click: () => saveSvg(plot.drawing, "mirror-plot.svg") }, "Save SVG")),
        figure)),
    hit && terms("identifiers", [["SMILES", hit.smiles], ["InChIKey", hit.inchikey], ["Database id", hit.database_id]]),
    list);
}
