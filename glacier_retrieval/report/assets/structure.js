// A skeletal formula from the layout of depiction.py, with a layer that lights up a fragment.

const ELEMENT_COLOURS = { N: "#1f4fd1", O: "#d1261f", S: "#a68100", P: "#c96a00", F: "#12897e", Cl: "#1c8c2b", Br: "#96401c", I: "#7b2fa8" };
const INK = "#1b2733";
const LIT = "#ffd666";
const LABEL_SIZE = 15;
const LABEL_CLEARANCE = 9;
const BOND_GAP = 5;

function drawStructure({ points, labels, bonds }, [leastWidth, leastHeight]) {
  const labelled = new Set(labels.map(([atom]) => atom));
  const neighbours = points.map(() => []);
  for (const [a, b] of bonds) {
    neighbours[a].push(b);
    neighbours[b].push(a);
  }

  // A chain's double bond has its second line on the side with more substituents, and is centred at a chain's end.
  function chainSide(a, b) {
    if (neighbours[a].length === 1 || neighbours[b].length === 1) return 0;
    const [[ax, ay], [bx, by]] = [points[a], points[b]];
    const sides = [...neighbours[a], ...neighbours[b]].map((atom) =>
      Math.sign((bx - ax) * (points[atom][1] - ay) - (by - ay) * (points[atom][0] - ax)));
    return Math.sign(sides.reduce((sum, side) => sum + side)) || 1;
  }

  function bondPath([a, b, order, ringSide]) {
    const [[ax, ay], [bx, by]] = [points[a], points[b]];
    const length = Math.hypot(bx - ax, by - ay) || 1;
    const [ux, uy] = [(bx - ax) / length, (by - ay) / length];
    const line = (offset, inset = 0) => {
      const [start, end] = [a, b].map((atom) => (labelled.has(atom) ? LABEL_CLEARANCE : inset));
      const at = (along) => `${ax + ux * along - uy * offset} ${ay + uy * along + ux * offset}`;
      return `M${at(start)}L${at(length - end)}`;
    };
    if (order === 3) return line(0) + line(BOND_GAP) + line(-BOND_GAP);
    if (order !== 2) return line(0);
    const side = ringSide || chainSide(a, b);
    return side ? line(0) + line(side * BOND_GAP, 4) : line(BOND_GAP / 2) + line(-BOND_GAP / 2);
  }

  // Hydrogens go where the bonds are not.
  function label([atom, element, hydrogens, charge]) {
    const [x, y] = points[atom];
    const [dx, dy] = [0, 1].map((axis) => neighbours[atom].reduce((sum, n) => sum + points[n][axis] - points[atom][axis], 0));
    const stacked = neighbours[atom].length > 1 && Math.abs(dy) > 2 * Math.abs(dx);
    const before = !stacked && dx > 1;
    const half = element.length * 4 + 2;
    const text = (left, down, anchor, ...content) => svg("text", { x: x + left, y: y + 5.4 + down, "text-anchor": anchor }, content);
    const small = (content, dy) => svg("tspan", { dy, "font-size": 0.7 * LABEL_SIZE }, content);
    const hydrogenText = ["H", hydrogens > 1 && small(hydrogens, 3)];
    const sign = `${Math.abs(charge) > 1 ? Math.abs(charge) : ""}${charge > 0 ? "+" : "−"}`;
    const taken = hydrogens && !stacked && !before ? 11 : 0;
    return svg("g", { fill: ELEMENT_COLOURS[element] ?? INK },
      text(0, 0, "middle", element),
      hydrogens > 0 && (stacked ? text(-5.4, dy > 0 ? -13 : 13, "start", hydrogenText)
        : text(before ? -half : half, 0, before ? "end" : "start", hydrogenText)),
      charge !== 0 && text(half + taken, 0, "start", small(sign, -6)));
  }

  const [right, bottom] = [0, 1].map((axis) => Math.max(...points.map((point) => point[axis])));
  const [width, height] = [Math.max(right + 60, leastWidth), Math.max(bottom + 48, leastHeight)];
  const fragment = svg("g", { class: "fragment", fill: LIT, stroke: LIT, "stroke-width": 15 });
  const drawing = svg("svg",
    { class: "structure", role: "img", "aria-label": "Structure", viewBox: [(right - width) / 2, (bottom - height) / 2, width, height].join(" "),
      "font-family": FONT, "font-size": LABEL_SIZE, "stroke-linecap": "round" },
    fragment,
    svg("path", { d: bonds.map(bondPath).join(""), stroke: INK, "stroke-width": Math.max(1.5, width / leastWidth), fill: "none" }),
    labels.map(label));

  function light(bitSet = "") {
    const has = (atom) => (parseInt(bitSet.substr(2 * (atom >> 3), 2), 16) >> (atom & 7)) & 1;
    replace(fragment,
      bonds.map(([a, b]) => has(a) && has(b) ? svg("path", { d: `M${points[a]}L${points[b]}` }) : null),
      points.map(([cx, cy], atom) => has(atom) ? svg("circle", { cx, cy, r: labelled.has(atom) ? 11 : 7.5, stroke: "none", "data-atom": atom }) : null));
  }

  return { drawing, light };
}
