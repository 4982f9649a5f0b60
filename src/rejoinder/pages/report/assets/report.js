// Ties charts to their examples, pages through those, and lets tables be sorted and searched.

const PAGE = 10;

/** A group of examples has the name of its bar, and maybe a detail after it. */
const belongs = ({ text }, { firstChild: label }) => text === label.textContent || text.startsWith(`${label.textContent} · `);

/** A group's examples as HTML. Those after its first page lie beside it as text, which costs a browser little. */
const lists = new Map();
function examplesOf(group) {
  if (!lists.has(group)) lists.set(group, (group.innerHTML + group.nextElementSibling.text).split(/(?=<article>)/));
  return lists.get(group);
}

const number = (value) => value.toLocaleString("en");
const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const wordsOf = (html) => html.replace(/<\/?(mark|del|ins)>/g, "").replace(/<[^>]*>/g, "\n").toLowerCase();

function connect(examples) {
  const [menu, pager, search, count] = ["select", ".pager", "input", "output"].map((name) => examples.querySelector(name));
  const [groups, bars] = [examples.querySelectorAll(".group"), examples.parentNode.querySelectorAll(".plot button")];
  const [back, on] = pager.querySelectorAll("button");
  let found, first;

  function turnTo(place) {
    const group = groups[menu.selectedIndex];
    const last = Math.min((first = place) + PAGE, found.length);
    group.innerHTML = found.slice(first, last).join("");
    group.scrollTop = 0;
    count.value = found.length ? `${number(first + 1)}–${number(last)} of ${number(found.length)}` : "none";
    [back.disabled, on.disabled] = [first === 0, last === found.length];
  }

  function show() {
    const all = examplesOf(groups[menu.selectedIndex]);
    pager.hidden = all.length <= PAGE;
    const sought = pager.hidden ? "" : escaped(search.value.trim().toLowerCase());
    found = sought ? all.filter((html) => wordsOf(html).includes(sought)) : all;
    groups.forEach((group, n) => (group.hidden = n !== menu.selectedIndex));
    for (const bar of bars) bar.ariaPressed = belongs(menu.selectedOptions[0], bar);
    turnTo(0);
  }

  menu.onchange = search.oninput = show;
  back.onclick = () => turnTo(first - PAGE);
  on.onclick = () => turnTo(first + PAGE);
  for (const bar of bars) {
    const option = [...menu.options].find((option) => belongs(option, bar));
    bar.classList.toggle("live", Boolean(option));
    if (option) bar.onclick = () => ((option.selected = true), show());
  }
  show();
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const direction = heading.ariaSort === "ascending" ? -1 : 1;
  const text = (row) => row.cells[heading.cellIndex].textContent;
  const figure = (row) => parseFloat(text(row).replaceAll(",", "")) || 0;
  const order = heading.matches(".n") ? (a, b) => figure(a) - figure(b) : (a, b) => text(a).localeCompare(text(b), "en", { numeric: true });
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = direction > 0 ? "ascending" : "descending";
  body.append(...[...body.rows].sort((a, b) => direction * order(a, b)));
}

function narrow(search) {
  const sought = search.value.trim().toLowerCase();
  for (const row of search.parentNode.querySelector("tbody").rows) {
    row.hidden = ![...row.cells].some((cell) => cell.textContent.toLowerCase().includes(sought));
  }
}

for (const examples of document.querySelectorAll(".examples")) connect(examples);
for (const button of document.querySelectorAll("th button")) button.onclick = () => sortBy(button.parentNode);
for (const search of document.querySelectorAll(".table input")) search.oninput = () => narrow(search);
