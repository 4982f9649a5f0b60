// Ties charts to their examples, and lets tables be sorted and searched.

/** A group of examples has the name of its bar, and maybe a detail after it. */
const belongs = ({ text }, bar) => text === bar.textContent || text.startsWith(`${bar.textContent} · `);
const barsOf = (menu) => menu.closest("section").querySelectorAll(".picks button");

function showGroup(menu) {
  menu.closest(".examples").querySelectorAll(".group").forEach((group, n) => (group.hidden = n !== menu.selectedIndex));
  for (const bar of barsOf(menu)) bar.ariaPressed = belongs(menu.selectedOptions[0], bar);
}

function connect(menu) {
  menu.onchange = () => showGroup(menu);
  for (const bar of barsOf(menu)) {
    const option = [...menu.options].find((option) => belongs(option, bar));
    bar.classList.toggle("live", Boolean(option));
    if (option) bar.onclick = () => ((option.selected = true), showGroup(menu));
  }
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

for (const menu of document.querySelectorAll(".examples select")) connect(menu);
for (const button of document.querySelectorAll("th button")) button.onclick = () => sortBy(button.parentNode);
for (const search of document.querySelectorAll(".table input")) search.oninput = () => narrow(search);
for (const plot of document.querySelectorAll(".plot")) stretching.observe(plot);
