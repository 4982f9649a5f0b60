// The filters, which the address remembers, and the progress beside them.

import { call } from "./api.js";
import { $, make, number, tell } from "./dom.js";

const MOST_LABELS = 60; // with a bar each; the menu has them all
const fields = $("filters").elements;
const remembered = new URLSearchParams(location.search);
let sourceCount = 0;

for (const name of ["label", "source"]) fillMenu(fields[name], [], remembered.get(name));
for (const [name, value] of remembered) if (fields.namedItem(name)) fields.namedItem(name).value = value;

export function currentFilter() {
  const filter = Object.fromEntries([...new FormData($("filters"))].filter(([, value]) => value.trim()));
  const search = `?${new URLSearchParams(filter)}`;
  if (search !== location.search) history.replaceState(null, "", search + location.hash);
  return filter;
}

/** Move to the next or previous label, by way of "all". */
export function cycleLabel(by) {
  fields.label.selectedIndex = (fields.label.selectedIndex + by + fields.label.length) % fields.label.length;
}

export function drawProgress({ whole, in_view, matches, labels, sources, has_sense, repeats, reading, faults, first_fault }) {
  const counts = [`${number(whole.keep)} kept`, `${number(whole.reject)} rejected`, `${number(left(whole))} to go`];
  if (in_view.total !== whole.total) counts.push(`${number(matches)} match`);
  if (reading) counts.push("still reading…");
  $("whole").replaceChildren(bar(whole), make("span", "", counts.join(" · ")));
  $("order").hidden = !has_sense;
  tell($("repeats"), repeats && `Repeated rows are shown once: ${number(repeats)} left out.`);
  tell($("faults"), faults && `${number(faults)} unreadable, such as ${first_fault}`);
  if (fields.label.length !== labels.length + 1) fillMenu(fields.label, labels.map(({ name }) => name));
  $("labels").replaceChildren(...labels.slice(0, MOST_LABELS).map(labelButton));
  if (sources !== sourceCount && (!reading || !sourceCount)) {
    sourceCount = sources;
    call("sources").then((names) => fillMenu(fields.source, names), () => (sourceCount = 0));
  }
}

const left = (counts) => counts.total - (counts.keep ?? 0) - (counts.reject ?? 0);

function fillMenu(menu, names, chosen = menu.value) {
  const all = [...new Set([...names.slice(0, 5000), chosen])].filter(Boolean);
  menu.replaceChildren(new Option("All", ""), ...all.map((name) => new Option(name, name)));
  menu.value = chosen ?? "";
}

function labelButton(counts) {
  const done = `${number(counts.total - left(counts))} / ${number(counts.total)}`;
  const button = make("button", "label", make("span", "", counts.name), make("small", "", done), bar(counts));
  button.title = `${number(counts.keep)} kept, ${number(counts.reject)} rejected`;
  button.ariaPressed = fields.label.value === counts.name;
  button.tabIndex = -1; // L reaches them, and so does the menu
  button.onclick = () => {
    fields.label.value = fields.label.value === counts.name ? "" : counts.name;
    fields.label.dispatchEvent(new Event("change", { bubbles: true }));
  };
  return button;
}

function bar(counts) {
  const parts = ["keep", "reject"].filter((status) => counts[status]).map((status) => {
    const part = make("i", status);
    part.style.width = `${(100 * counts[status]) / counts.total}%`;
    return part;
  });
  return make("span", "bar", ...parts);
}
