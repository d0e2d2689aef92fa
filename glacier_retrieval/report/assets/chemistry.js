// Formulas, set as chemists write them.

const ODD_ATOMIC_NUMBER = new Set(["H", "B", "N", "F", "Na", "P", "Cl", "K", "Co", "As", "Br", "I"]);

const countAtoms = (formula) =>
  new Map([...formula.matchAll(/([A-Z][a-z]?)(\d*)/g)].map(([, element, count]) => [element, Number(count || 1)]));

function subtractFormula(whole, part) {
  const taken = countAtoms(part);
  const left = [...countAtoms(whole)].map(([element, count]) => [element, count - (taken.get(element) ?? 0)]);
  return left.map(([element, count]) => (count > 1 ? element + count : count ? element : "")).join("");
}

const formulaNodes = (formula) => formula.split(/(\d+)/).map((text, i) => (i % 2 ? html("sub", {}, text) : text));

function ionNodes(formula, adduct) {
  const odd = [...countAtoms(formula)].reduce((sum, [element, n]) => sum + ODD_ATOMIC_NUMBER.has(element) * n, 0);
  return [formulaNodes(formula), html("sup", {}, odd % 2 ? "" : "•", adduct.endsWith("-") ? "−" : "+")];
}

function adductNodes(adduct) {
  const [, body, charge] = adduct.replaceAll("-", "−").match(/(.*\])(.*)/);
  const parts = body.split(/(?<=[A-Za-z])(\d+)/).map((text, i) => (i % 2 ? html("sub", {}, text) : text));
  return [parts, html("sup", {}, charge)];
}

const compoundName = (hit) => hit.name || hit.database_id || formulaNodes(hit.formula);
