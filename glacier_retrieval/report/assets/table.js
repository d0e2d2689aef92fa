// The table of features. Only the rows in sight exist as elements, so its length does not matter.

const ROW_HEIGHT = 30;
const SPARE_ROWS = 10;
const MZ_REACH = 0.005; // a filter word such as 195.088 also finds precursors this close

function bestHit(feature) {
  if (feature.status !== "ok") return [statusBadge(feature.status), html("span", { class: "faint" }, feature.note)];
  return [feature.tied && statusBadge("tied"), compoundName(feature)];
}

// Long ids and file names tend to differ at their end, so the middle gives way.
const bothEnds = (text, tail) =>
  html("span", { class: "ends" }, html("span", { class: "clipped" }, text.slice(0, -tail)), html("span", {}, text.slice(-tail)));

const COLUMNS = [
  { title: "Feature", key: "feature_id", width: "minmax(64px, 1fr)", content: (feature) => bothEnds(feature.feature_id, 4) },
  { title: "File", key: "file", width: "minmax(48px, 1fr)", content: (feature) => bothEnds(feature.file.replace(/\.[^/\\]*$/, ""), 3) },
  { title: "m/z", key: "precursor_mz", width: "66px", number: (value) => fixed(value, 4) },
  { title: "RT, min", key: "retention_time_s", width: "54px", number: (value) => fixed(value / 60, 2) },
  { title: "Best hit", key: "name", width: "minmax(80px, 3fr)", content: bestHit },
  { title: "Score", key: "score", width: "50px", number: (value) => fixed(value, 3), bestFirst: true },
  { title: "Confidence", key: "confidence", width: "82px", number: probability, bestFirst: true },
];

function featureTable(features, severalFiles, onChoose) {
  const [table, search, status, count] = ["table", "search", "status", "count"].map((id) => document.getElementById(id));
  const columns = COLUMNS.filter(({ key, number }) => (key === "file" ? severalFiles : !number || features.some((feature) => key in feature)));
  const texts = new Map(features.map((f) =>
    [f, [f.feature_id, severalFiles && f.file, fixed(f.precursor_mz, 4), f.name, f.formula, f.adduct, f.inchikey, f.note].filter(Boolean).join(" ").toLowerCase()]));
  const collator = new Intl.Collator("en", { numeric: true });
  const body = html("div", { role: "rowgroup" });
  const headings = columns.map((column) =>
    html("div", { role: "columnheader", class: column.number && "number", click: () => sortBy(column) }, html("button", {}, column.title)));
  let [sorted, shown, chosen, order] = [features, features, undefined, {}];

  function row(feature) {
    const cell = ({ key, number, content }) => number
      ? html("div", { role: "gridcell", class: "number" }, key in feature && number(feature[key]))
      : html("div", { role: "gridcell", title: feature[key] ?? feature.note }, content ? content(feature) : feature[key]);
    return html("div", { role: "row", "aria-selected": feature === chosen, click: () => choose(feature) }, columns.map(cell));
  }

  function draw() {
    const first = Math.max(0, Math.floor(table.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    body.style.paddingTop = `${first * ROW_HEIGHT}px`;
    replace(body, shown.slice(first, first + Math.ceil(table.clientHeight / ROW_HEIGHT) + 2 * SPARE_ROWS).map(row));
  }

  function choose(feature) {
    chosen = feature;
    const top = shown.indexOf(feature) * ROW_HEIGHT;
    table.scrollTop = Math.min(top, Math.max(table.scrollTop, top + 2 * ROW_HEIGHT - table.clientHeight));
    draw();
    onChoose(feature);
  }

  function filter() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const fits = (feature, word) =>
      texts.get(feature).includes(word) || (word.includes(".") && Math.abs(feature.precursor_mz - Number(word)) <= MZ_REACH);
    shown = sorted.filter((feature) => (!status.value || feature.status === status.value) && words.every((word) => fits(feature, word)));
    count.textContent = `${shown.length < features.length ? `${shown.length.toLocaleString("en")} of ` : ""}${counted(features.length, "feature")}`;
    body.style.height = `${shown.length * ROW_HEIGHT}px`;
    table.scrollTop = 0;
    draw();
  }

  // Empty cells come last in either direction.
  function sortBy(column) {
    order = { column, sign: order.column === column ? -order.sign : column.bestFirst ? -1 : 1 };
    headings.forEach((heading, i) => heading.setAttribute("aria-sort", columns[i] !== column ? "none" : order.sign > 0 ? "ascending" : "descending"));
    const value = (feature) => (column.key === "name" ? feature.name || feature.formula : feature[column.key]);
    const compare = column.number ? (a, b) => a - b : collator.compare;
    const filled = features.filter((feature) => value(feature) !== undefined).sort((a, b) => order.sign * compare(value(a), value(b)));
    sorted = [...filled, ...features.filter((feature) => value(feature) === undefined)];
    filter();
  }

  function step(event) {
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!move) return;
    event.preventDefault();
    const next = shown[shown.indexOf(chosen) + move];
    if (next) choose(next);
  }

  table.style.setProperty("--columns", columns.map(({ width }) => width).join(" "));
  table.style.setProperty("--row-height", `${ROW_HEIGHT}px`);
  fill(table, { scroll: draw, keydown: step }, [html("div", { role: "row", class: "head" }, headings), body]);
  fill(search, { input: filter, keydown: step }, []);
  fill(status, { change: filter }, []);
  new ResizeObserver(draw).observe(table);
  filter();
  return { choose };
}
