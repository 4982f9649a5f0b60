// Ties charts to their examples, and lets tables be sorted and searched.

function showGroup(menu) {
  const section = menu.closest("section");
  section.querySelectorAll(".group").forEach((group, n) => (group.hidden = n !== menu.selectedIndex));
  for (const bar of section.querySelectorAll(".picks [value]")) bar.ariaPressed = Number(bar.value) === menu.selectedIndex;
}

function pick(bar) {
  const menu = bar.closest("section").querySelector("select");
  menu.selectedIndex = bar.value;
  showGroup(menu);
}

/** A plot stretches with the window. Its text is squeezed by as much, and so keeps its shape. */
const stretching = new ResizeObserver((changes) => {
  for (const { target } of changes) {
    const svg = target.querySelector("svg");
    svg.style.setProperty("--squeeze", svg.viewBox.baseVal.width / svg.clientWidth);
  }
});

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
for (const bar of document.querySelectorAll(".picks [value]")) bar.onclick = () => pick(bar);
for (const plot of document.querySelectorAll(".plot")) stretching.observe(plot);
