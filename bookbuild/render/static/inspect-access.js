// What bookbuild.render.check asks axe-core about a page. The file is one function expression.
/* global axe */
async () => {
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const all = (selector) => [...document.querySelectorAll(selector)];
  // Most elements are the outlines of formulas, or repeat others. Without them axe takes seconds.
  const drawings = "mjx-container > svg, mjx-assistive-mml, .book-chart svg";
  all(drawings).forEach((node) => node.replaceChildren());
  all(".screen-only tbody tr:nth-child(n + 4), .book-code .cell").forEach((node) => node.remove());
  const seen = new Set(); // one token of each kind of highlighting is enough to judge its colour
  for (const token of all(".highlight pre > span, .sig .sig-param span span")) {
    const kind = `${token.className} in ${token.parentElement.className}`;
    if (seen.has(kind)) token.remove();
    seen.add(kind);
  }

  const problems = [];
  const judge = async (runOnly) => {
    const options = { runOnly, resultTypes: ["violations"], preload: false };
    for (const { id, help, nodes } of (await axe.run(document, options)).violations) {
      const example = nodes[0].html.replace(/\s+/g, " ").slice(0, 120);
      const theme = id === "color-contrast" ? ` (${document.documentElement.dataset.theme})` : "";
      problems.push(`${id}${theme}: ${help}: ${nodes.length} like ${example}`);
    }
  };
  await judge(["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]);
  document.documentElement.dataset.theme = "dark";
  await judge(["color-contrast"]);
  return problems;
}
