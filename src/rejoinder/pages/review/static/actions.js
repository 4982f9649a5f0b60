// What the user can do. Nothing changes on the page until the server has it on disk.

import { call } from "./api.js";
import { $, make, number } from "./dom.js";
import { currentFilter, drawProgress, left } from "./filters.js";
import { drawContext, drawRow, select, turnElement } from "./row.js";

let row = null;
let selected = 0;
let poll;
const undos = []; // for each save, the row's place and the decision before it
const versions = new Map(); // of this tab's last save of each row, so that undo never undoes another tab's

export const hasRow = () => row !== null;
export const confirm = (text) => ($("saved").textContent = text);

export async function go(move, place = row?.place ?? 0) {
  show(await call("find", { ...currentFilter(), place, move }));
}

/** Show a row as it now stands, without losing what was typed in it. */
export async function reload(place) {
  const { id, decision } = row ?? {};
  const [note, edit] = [$("note").value, hasEdit() && $("editor").value];
  show(await call(`rows/${place}`, currentFilter()));
  if (row.id !== id) return;
  if (note !== decision.note) $("note").value = note;
  if (edit) openEditor(), ($("editor").value = edit);
}

export async function change(fields, said, move = "here") {
  const { place, decision } = row;
  await save(place, { ...decision, ...fields }, said, move);
  undos.push({ place, decision });
}

export async function undo() {
  if (!undos.length) return confirm("Nothing to undo");
  const { place, decision } = undos.at(-1);
  try {
    await save(place, { ...decision, version: versions.get(decision.fingerprint) }, "Undone");
  } catch (failure) {
    if (failure.status === 409) undos.pop();
    throw failure;
  }
  undos.pop();
}

export function swapRoles() {
  if (row.is_story || row.repair) return confirm("Only a plain conversation has roles to swap");
  const other = { user: "assistant", assistant: "user" };
  const turns = row.decision.turns.map((turn) => ({ ...turn, role: other[turn.role] ?? turn.role }));
  return change({ turns }, "Roles swapped");
}

/** Remove the "first", "last" or "selected" turn. A character card is no first turn. */
export function trim(which) {
  const { turns } = row.decision;
  const first = turns.findIndex((turn) => turn.role !== "system");
  const index = { first, last: turns.length - 1, selected }[which];
  if (row.repair && index === turns.length - 1) return confirm("A repair must end on its rewrite");
  const rest = turns.filter((_, n) => n !== index);
  if (rest.every((turn) => turn.role === "system")) return confirm("The last turn left cannot be trimmed");
  return change({ turns: rest }, "Trimmed");
}

export const restore = () => change({ turns: row.original }, "Original restored");

export function selectTurn(index) {
  selected = Math.max(0, Math.min(index, row.decision.turns.length - 1));
  select(row, selected);
}

export function moveSelection(by) {
  if (row.is_story) return document.querySelector("main").scrollBy({ top: by * 160 });
  selectTurn(selected + by);
  turnElement(selected).scrollIntoView({ block: "nearest" });
}

export function openEditor() {
  const editor = make("textarea", "text");
  editor.id = "editor";
  editor.ariaLabel = "The text of this turn";
  editor.value = row.decision.turns[selected].content;
  editor.dataset.opened = editor.value; // as the browser holds it, with its line ends changed
  turnElement(selected).querySelector(".text").replaceWith(editor);
  editor.oninput = () => (editor.style.height = `${editor.scrollHeight}px`);
  editor.oninput();
  if (row.is_story) editor.setSelectionRange(0, 0);
  editor.focus({ preventScroll: row.is_story });
}

/** Save what was typed in the editor or the note, so that nothing else can sweep it away. */
export async function saveTyping() {
  if (!hasTyping()) return $("editor") && dropTyping();
  const turns = [...row.decision.turns];
  if (hasEdit()) turns[selected] = { ...turns[selected], content: $("editor").value };
  await change({ turns, note: $("note").value }, hasEdit() ? "Edit saved" : "Note saved");
}

const hasEdit = () => $("editor") && $("editor").value !== $("editor").dataset.opened;
export const hasTyping = () => hasRow() && (hasEdit() || $("note").value !== row.decision.note);

export const dropTyping = () => row && drawRow(row, selected);

async function save(place, decision, said, move = "here") {
  confirm("Saving…");
  try {
    const page = await call(`rows/${place}`, { ...currentFilter(), move }, decision);
    versions.set(decision.fingerprint, page.version);
    show(page);
  } catch (failure) {
    confirm("Not saved");
    throw Object.assign(failure, { unsaved: true, place });
  }
  confirm(`✓ ${said} · row ${number(place + 1)}`);
}

function show(page) {
  const isNew = page.row?.place !== row?.place || page.row?.id !== row?.id;
  row = page.row;
  document.title = `Review ${page.name}`;
  $("name").textContent = page.name;
  $("row").hidden = $("details").hidden = !row;
  $("empty").hidden = $("note").disabled = false;
  showProgress(page.progress);
  if (!row) return showEmpty(page.progress);
  $("empty").hidden = true;
  const last = row.decision.turns.length - 1;
  if (isNew) selected = row.repair ? last : Math.max(row.decision.turns.findIndex((turn) => turn.role !== "system"), 0);
  selected = Math.min(selected, last);
  drawRow(row, selected);
  document.body.classList.toggle("repairing", Boolean(row.repair));
  if (row.repair) drawContext("The earlier turn that the loop repeats", row.repair.earlier_text);
  else if (isNew) showPassage(row.place);
  if (isNew) document.querySelector("main").scrollTo(0, 0);
  if (isNew && row.repair) document.querySelector(".pair").scrollIntoView({ block: "start" });
}

function showEmpty({ in_view, reading }) {
  const finished = in_view.total > 0 && !left(in_view) && !reading;
  drawContext("", []);
  for (const button of $("grades").children) button.ariaPressed = false;
  $("note").value = "";
  $("note").disabled = true;
  $("empty-title").textContent = reading ? "Still reading…" : finished ? "All decided" : "No rows match";
  $("empty-text").textContent = "F changes the filters, L goes to the next label, and U undoes.";
}

/** The passage is asked for apart, so that a slow book never holds up the row. */
async function showPassage(place) {
  drawContext("", []);
  const { passage } = await call(`rows/${place}/passage`).catch(() => ({ passage: [] }));
  if (row?.place !== place) return;
  drawContext("Source passage", passage);
  select(row, selected);
}

/** While the file is being read, the counts grow and a first match may yet turn up. */
function showProgress(progress) {
  drawProgress(progress);
  clearTimeout(poll);
  if (!progress.reading) return;
  poll = setTimeout(async () => {
    const page = await call("find", currentFilter()).catch(() => null);
    if (page && row) showProgress(page.progress);
    else if (page) show(page);
  }, 500);
}
