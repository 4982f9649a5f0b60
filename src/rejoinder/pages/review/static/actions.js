// What the user can do. Nothing changes on the page until the server has it on disk.

import { call } from "./api.js";
import { $, number } from "./dom.js";
import * as editor from "./editor.js";
import { currentFilter, drawProgress } from "./filters.js";
import { drawContext, drawRow, select, turnElement } from "./row.js";

let row = null;
let selected = 0;
let poll;
let dropped = null; // what Escape last took from this row's fields, for undo to bring back
let reordered = false; // more rows have been read since the first was shown, and some may come before it
let prefer; // "mine" or "theirs", for the next save, once the user has chosen
const undos = []; // for each save, the change that takes it back

export const hasRow = () => row !== null;
export const confirm = (text) => ($("saved").textContent = text);
export const choose = (side) => (prefer = side);

export async function go(move) {
  const from = row && move !== "first" ? { place: row.place, move } : {};
  show(await call("find", { ...currentFilter(), ...from }));
}

export async function change(fields, said, move = "stay") {
  const { key, shown, place, decision } = row;
  const goes = move === "next" && reordered ? "first" : move;
  if (goes === "first") reordered = false;
  const { undo } = await save({ key, shown, place, base: decision, wanted: { ...decision, ...fields } }, said, goes);
  undos.push({ key, shown, place, ...undo });
}

export async function undo() {
  if (dropped) return bringBack(dropped);
  if (!undos.length) return confirm("Nothing to undo");
  await save(undos.at(-1), "Undone", "stay");
  undos.pop();
}

export function swapRoles() {
  if (row.is_story || row.repair) return confirm("Only a plain conversation has roles to swap");
  return change({ turns: editor.swapped(row.decision.turns) }, "Roles swapped");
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

export const openEditor = () => editor.open(turnElement(selected), row.decision.turns, selected, row.is_story);

export function correctSpeaker() {
  if (row.is_story) return confirm("A story has no speaker to correct");
  openEditor();
  $("speaker").focus();
  $("speaker").select();
}

export async function split() {
  if (!editor.isOpen() || row.is_story) return;
  if (row.repair && selected === row.decision.turns.length - 1) return confirm("A repair must end on its rewrite");
  const turns = editor.halved(row.decision.turns, selected);
  if (!turns) return confirm("Put the caret where the next speaker starts");
  await change({ turns, note: $("note").value }, "Split");
  document.querySelector("main").focus({ preventScroll: true });
  if (row) selectTurn(selected + 1);
}

/** Save what was typed in the editor or the note, so that nothing else can sweep it away. */
export async function saveTyping() {
  if (!hasTyping()) return editor.isOpen() && drawRow(row, selected);
  const turns = editor.hasEdit() ? editor.edited(row.decision.turns, selected) : row.decision.turns;
  await change({ turns, note: $("note").value }, editor.hasEdit() ? "Edit saved" : "Note saved");
}

export const hasTyping = () => hasRow() && (editor.hasEdit() || $("note").value !== row.decision.note);

export function dropTyping() {
  if (hasTyping()) {
    dropped = { selected, typed: editor.draft(), note: $("note").value };
    confirm("Cancelled · U brings it back");
  }
  if (row) drawRow(row, selected);
}

function bringBack({ selected: index, typed, note }) {
  dropped = null;
  selectTurn(index);
  $("note").value = note;
  if (typed) openEditor(), editor.fill(typed);
  else $("note").focus();
  confirm("Brought back, and not yet saved");
}

async function save({ place, ...decision }, said, move) {
  confirm("Saving…");
  try {
    const page = await call("decide", { ...currentFilter(), move }, { ...decision, prefer });
    show(page);
    confirm(`✓ ${said} · row ${number(place + 1)}`);
    return page;
  } catch (failure) {
    confirm("Not saved");
    throw Object.assign(failure, { unsaved: true });
  } finally {
    prefer = undefined;
  }
}

function show(page) {
  const isNew = page.row?.key !== row?.key;
  row = page.row;
  dropped = null;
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
  else if (isNew) showPassage(row);
  if (isNew) document.querySelector("main").scrollTo(0, 0);
  if (isNew && row.repair) document.querySelector(".pair").scrollIntoView({ block: "start" });
}

function showEmpty({ in_view, reading }) {
  const finished = in_view.total > 0 && !in_view.undecided && currentFilter().status === "undecided";
  drawContext("", []);
  for (const button of $("grades").children) button.ariaPressed = false;
  $("note").value = "";
  $("note").disabled = true;
  $("empty-title").textContent = reading ? "Still reading…" : finished ? "All decided" : "No rows match";
  $("empty-text").textContent = "F changes the filters, L goes to the next label, and U undoes.";
}

/** The passage is asked for apart, so that a slow book never holds up the row. */
async function showPassage({ key, place }) {
  drawContext("", []);
  const { passage } = await call(`rows/${place}/passage`).catch(() => ({ passage: [] }));
  if (row?.key !== key) return;
  drawContext("Source passage", passage);
  select(row, selected);
}

/** While the file is being read, the counts grow and a first match may yet turn up. */
function showProgress(progress) {
  drawProgress(progress);
  clearTimeout(poll);
  if (!progress.reading) return;
  reordered = progress.has_sense && currentFilter().order !== "file";
  poll = setTimeout(async () => {
    const page = await call("find", currentFilter()).catch(() => null);
    if (page && row) showProgress(page.progress);
    else if (page) show(page);
  }, 500);
}
