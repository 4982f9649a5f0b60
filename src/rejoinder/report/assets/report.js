// Ties charts to their examples, and lets tables be sorted and searched.

function drawCharts() {
  for (const figure of document.querySelectorAll("figure")) {
    const menu = figure.closest("section").querySelector("select");
    const pick = (label) => {
      const option = [...(menu?.options ?? [])].find(({ text }) => text === label || text.startsWith(`${label} · `));
      if (option) (option.selected = true), showGroup(menu);
    };
    drawChart(figure.querySelector("canvas"), JSON.parse(figure.querySelector("script").textContent), pick);
  }
}

function showGroup(menu) {
  menu.closest(".examples").querySelectorAll(".group").forEach((group, n) => (group.hidden = n !== menu.selectedIndex));
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const direction = heading.ariaSort === "ascending" ? -1 : 1;
  const text = (row) => row.cells[heading.cellIndex].textContent;
  const number = (row) => parseFloat(text(row).replaceAll(",", "")) || 0;
  const order = heading.matches(".n") ? (a, b) => number(a) - number(b) : (a, b) => text(a).localeCompare(text(b), "en", { numeric: true });
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = direction > 0 ? "ascending" : "descending";
  body.append(...[...body.rows].sort((a, b) => direction * order(a, b)));
}

function narrow(search) {
  for (const row of search.parentNode.querySelector("tbody").rows) {
    row.hidden = !row.textContent.toLowerCase().includes(search.value.trim().toLowerCase());
  }
}

for (const menu of document.querySelectorAll(".examples select")) (menu.onchange = () => showGroup(menu)), showGroup(menu);
for (const button of document.querySelectorAll("th button")) button.onclick = () => sortBy(button.parentNode);
for (const search of document.querySelectorAll(".table input")) search.oninput = () => narrow(search);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawCharts);
drawCharts();
