// Elements are built from nodes and never from markup, so text from a file stays text.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function replace(element, ...children) {
  element.replaceChildren();
  fill(element, {}, children);
}

function saveSvg(drawing, name) {
  const url = URL.createObjectURL(new Blob([new XMLSerializer().serializeToString(drawing)], { type: "image/svg+xml" }));
  html("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

// Each gives undefined for an empty cell.
const fixed = (value, digits) => value?.toFixed(digits).replace(/^-(?=[0.]*$)/, "").replace("-", "−");
const signed = (value, digits) => fixed(value, digits)?.replace(/^(?=.*[1-9])(?!−)/, "+");
const percent = (share) => (share === undefined ? undefined : `${Math.round(100 * share)}%`);
// Rounding must not make a probability look like a certainty.
const probability = (value) => (value > 0.99 ? ">99%" : value < 0.01 ? "<1%" : percent(value));
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

const FONT = "Helvetica, Arial, sans-serif";
