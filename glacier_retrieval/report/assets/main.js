// The data of page.py: an index of all features, and their evidence in parts that are unpacked on demand.

function unpack(element) {
  const text = atob(element.textContent);
  const bytes = new Uint8Array(text.length).map((_, i) => text.charCodeAt(i));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const index = await unpack(document.getElementById("index"));
const parts = document.querySelectorAll(".part");
const main = document.getElementById("feature");
const view = {
  withTable: document.body.classList.contains("report"),
  severalFiles: index.features.some((feature) => feature.file !== index.features[0].file),
};
let [opened, wanted] = [{}, undefined];

async function openFeature(feature) {
  wanted = feature;
  const number = Math.floor(feature.place / index.features_per_part);
  if (opened.number !== number) opened = { number, part: unpack(parts[number]) };
  const { features, structures } = await opened.part;
  if (wanted !== feature) return; // the reader has moved on meanwhile
  const evidence = features[feature.place % index.features_per_part];
  replace(main, featureView({ ...feature, ...evidence, structures, fullHeight: index.full_height }, view));
}

const first = index.features.find((feature) => feature.status === "ok") ?? index.features[0];
if (view.withTable) featureTable(index.features, view.severalFiles, openFeature).choose(first);
else openFeature(first);
