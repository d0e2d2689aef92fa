// Measured peaks above the axis and predicted ones below it. A peak is { mz, root, side, partner }.

const PLOT = { height: 318, left: 44, right: 14, top: 30, bottom: 58 };
const PEAK_COLOURS = { 1: "#1769aa", [-1]: "#d9661f" };
const UNMATCHED = "#a3afba";
const FAINT = "#5f6f7e";
const REACH = 14; // pixels within which the pointer finds a peak

function mirrorPlot(peaks, precursorMz, view, onPoint) {
  const drawing = svg("svg", { class: "mirror", role: "img", "aria-label": "Mirror plot", height: PLOT.height, "font-family": FONT, "font-size": 11 });
  const marks = svg("g");
  const all = [...peaks.map((peak) => peak.mz), precursorMz].filter(Boolean);
  const margin = Math.max(5, (Math.max(...all) - Math.min(...all)) / 16);
  const whole = [Math.max(0, Math.min(...all) - margin), Math.max(...all) + margin];
  const mirrored = peaks.some((peak) => peak.side < 0);
  const floor = PLOT.height - PLOT.bottom;
  const [axis, base] = mirrored ? [(PLOT.top + floor) / 2, floor + 24] : [floor + 24, floor + 24];
  let [range, width, dragStart] = [whole, 0, undefined];

  const x = (mz) => PLOT.left + ((mz - range[0]) / (range[1] - range[0])) * (width - PLOT.left - PLOT.right);
  const mzAt = (pixel) => range[0] + ((pixel - PLOT.left) / (width - PLOT.left - PLOT.right)) * (range[1] - range[0]);
  const y = ({ root, side }) => axis - side * Math.max(2, (axis - PLOT.top) * (view.linear ? root ** 2 : root));
  const visible = () => peaks.filter((peak) => peak.mz >= range[0] && peak.mz <= range[1]);
  const colour = (peak) => (peak.partner || !mirrored ? PEAK_COLOURS[peak.side] : UNMATCHED);
  const line = (x1, y1, x2, y2, stroke, more) => svg("line", { x1, y1, x2, y2, stroke, ...more });
  const text = (left, top, content, more) => svg("text", { x: left, y: top, fill: FAINT, "text-anchor": "middle", ...more }, content);
  const stem = (peak, more) => line(x(peak.mz), axis, x(peak.mz), y(peak), colour(peak), { "stroke-width": 2, ...more });

  function axes() {
    const rough = ((range[1] - range[0]) * 60) / width;
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
    const first = Math.ceil(range[0] / step);
    const ticks = Array.from({ length: Math.floor(range[1] / step) - first + 1 }, (_, i) => (first + i) * step);
    const levels = (mirrored ? [1, -1] : [1]).flatMap((side) => (view.linear ? [50, 100] : [10, 50, 100]).map((level) => [level, y({ root: Math.sqrt(level / 100), side })]));
    return [
      levels.map(([level, top]) => [line(PLOT.left, top, width - PLOT.right, top, "#edf1f4"), text(PLOT.left - 6, top + 4, `${level}%`, { "text-anchor": "end" })]),
      ticks.map((mz) => [line(x(mz), base, x(mz), base + 4, FAINT), text(x(mz), base + 16, String(Number(mz.toFixed(4))))]),
      [axis, base].map((top) => line(PLOT.left, top, width - PLOT.right, top, FAINT)),
      text((PLOT.left + width) / 2, PLOT.height - 4, "m/z", { "font-style": "italic" }),
      text(PLOT.left, 10, "Measured", { fill: PEAK_COLOURS[1], "text-anchor": "start", "font-weight": "bold" }),
      mirrored && text(PLOT.left, base - 5, "Predicted", { fill: PEAK_COLOURS[-1], "text-anchor": "start", "font-weight": "bold" }),
      precursorMz >= range[0] && precursorMz <= range[1] && [
        line(x(precursorMz), 14, x(precursorMz), base, UNMATCHED, { "stroke-dasharray": "2 4" }),
        text(Math.min(x(precursorMz), width - 26), 10, "precursor"),
      ],
    ];
  }

  // From the strongest down, wherever a label covers neither another label nor a peak.
  function labels(shown) {
    const placed = [];
    for (const peak of [...shown].sort((a, b) => b.root - a.root)) {
      const isNear = (other, pixels) => other !== peak && other.side === peak.side && Math.abs(x(other.mz) - x(peak.mz)) < pixels;
      const isCovered = shown.some((other) => isNear(other, 26) && peak.side * (y(peak) - y(other)) > 2);
      const isCrowded = placed.some((other) => isNear(other, 52) && Math.abs(y(other) - y(peak)) < 12);
      if (!isCovered && !isCrowded && Math.abs(y(peak) - axis) > 8) placed.push(peak);
    }
    return svg("g", { stroke: "#fff", "stroke-width": 3, "paint-order": "stroke" }, placed.map((peak) =>
      text(Math.min(x(peak.mz), width - 26), y(peak) + (peak.side > 0 ? -6 : 14), peak.mz.toFixed(4), { fill: colour(peak) === UNMATCHED ? FAINT : INK })));
  }

  function draw() {
    width = drawing.clientWidth;
    if (!width) return;
    const shown = visible().sort((a, b) => Boolean(a.partner) - Boolean(b.partner));
    drawing.setAttribute("viewBox", `0 0 ${width} ${PLOT.height}`);
    marks.replaceChildren();
    replace(drawing, axes(), marks,
      shown.map((peak) => stem(peak, { class: peak.side > 0 ? "measured" : "predicted", "data-mz": peak.mz })), labels(shown));
  }

  function point(peak) {
    const pair = visible().filter((other) => peak && (other === peak || other === peak.partner));
    replace(marks, pair.map((one) => stem(one, { stroke: LIT, "stroke-width": 10, "stroke-linecap": "round" })));
    onPoint(peak);
  }

  function position(event) {
    const box = drawing.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  }

  function follow(event) {
    const [left, top] = position(event);
    if (dragStart !== undefined && Math.abs(left - dragStart) > 4) {
      replace(marks, svg("rect", { x: Math.min(left, dragStart), y: 14, width: Math.abs(left - dragStart), height: base - 14, fill: "#e3f0fa" }));
      return;
    }
    const side = top <= axis || !mirrored ? 1 : -1;
    const distance = (peak) => Math.abs(x(peak.mz) - left) + 0.1 * Math.max(0, side * (y(peak) - top));
    const near = visible().filter((peak) => peak.side === side && Math.abs(x(peak.mz) - left) < REACH);
    if (near.length) point(near.sort((a, b) => distance(a) - distance(b) || b.root - a.root)[0]);
  }

  function zoom(bounds) {
    range = bounds;
    draw();
    onPoint(undefined);
  }

  fill(drawing, {
    pointermove: follow,
    pointerdown(event) {
      [dragStart] = position(event);
      drawing.setPointerCapture(event.pointerId);
      follow(event);
    },
    pointerup(event) {
      const ends = [dragStart, position(event)[0]];
      const [low, high] = ends.map(mzAt).sort((a, b) => a - b);
      dragStart = undefined;
      if (Math.abs(ends[1] - ends[0]) > 4) zoom([low, Math.max(high, low + 0.01)]);
    },
    pointercancel: () => (dragStart = undefined),
    dblclick: () => zoom(whole),
  }, []);
  new ResizeObserver(draw).observe(drawing);
  return { drawing, point, draw };
}
