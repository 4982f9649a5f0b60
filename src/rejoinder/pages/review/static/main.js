// Keys and clicks. One action runs at a time, in the order in which they were asked for.

import * as act from "./actions.js";
import { $, make } from "./dom.js";
import { takesEnter } from "./editor.js";
import { cycleLabel } from "./filters.js";

const STALE = 1000; // a key that has waited so many milliseconds was meant for a row that has gone
const SIDES = { m: "mine", t: "theirs" };
const main = document.querySelector("main");
const filters = $("filters").elements;

const focus = (field) => () => (document.body.classList.add("filtering"), field.focus());
const KEYS = [
  { keys: ["k"], help: "Keep, and go on", run: () => act.change({ status: "keep" }, "Kept", "next") },
  { keys: ["r"], help: "Reject, and go on", run: () => act.change({ status: "reject" }, "Rejected", "next") },
  {
    keys: ["1", "2", "3", "4", "5"],
    help: "Grade, from poor to excellent",
    run: (key) => act.change({ grade: Number(key) }, `Graded ${key}`),
  },
  { keys: ["0"], help: "Clear the decision and the grade", run: () => act.change({ status: null, grade: null }, "Cleared") },
  { keys: ["n"], help: "Write a note", run: () => $("note").focus() },
  { keys: ["u"], help: "Undo", run: act.undo, anywhere: true },
  { keys: ["ArrowLeft"], help: "Previous row", run: () => act.go("previous"), anywhere: true, repeats: true },
  { keys: ["ArrowRight"], help: "Next row", run: () => act.go("next"), anywhere: true, repeats: true },
  {
    keys: ["ArrowUp", "ArrowDown"],
    help: "Select a turn",
    run: (key) => act.moveSelection(key === "ArrowUp" ? -1 : 1),
    repeats: true,
  },
  { keys: ["e"], help: "Edit the selected turn, or the story", run: act.openEditor },
  { keys: ["w"], help: "Correct who speaks it: name, gender and role", run: act.correctSpeaker },
  { keys: ["x"], help: "Remove the selected turn", run: () => act.trim("selected") },
  { keys: ["[", "]"], help: "Trim the first or the last turn", run: (key) => act.trim(key === "[" ? "first" : "last") },
  { keys: ["s"], help: "Swap the roles", run: act.swapRoles },
  { keys: ["o"], help: "Bring back the original text", run: act.restore },
  { keys: ["/"], help: "Search", run: focus(filters.search), anywhere: true },
  { keys: ["f"], help: "Filter; Tab goes on, Enter comes back", run: focus(filters.status), anywhere: true },
  {
    keys: ["l"],
    help: "Next label; with Shift, the previous",
    run: (_, shift) => (cycleLabel(shift ? -1 : 1), act.go("first")),
    anywhere: true,
  },
  { keys: ["?"], help: "These keys", run: () => $("help").showModal(), anywhere: true },
];

let busy = false;
let failed = []; // the steps that Enter tries again
let clash = false; // they failed because another tab changed the same thing
const waiting = [];

/** Run steps in order. If one fails, it and the rest wait for another try, and later keys are forgotten. */
async function perform(steps) {
  if (busy) return waiting.push({ steps });
  busy = document.body.ariaBusy = true;
  try {
    for (; steps.length; steps = steps.slice(1)) await steps[0]();
    dismiss();
  } catch (failure) {
    waiting.length = 0;
    explain(failure, steps);
  }
  busy = document.body.ariaBusy = false;
  while (waiting.length && !busy) resume(waiting.shift());
}

function resume({ steps, key, shift, time }) {
  if (steps) return perform(steps);
  const field = document.activeElement;
  const text = key === "Enter" && (takesEnter(field) || (shift && field.id === "editor")) ? "\n" : key;
  if (field.matches("#editor, #speaker, #note, [type=search]") && text.length === 1) {
    field.setRangeText(text, field.selectionStart, field.selectionEnd, "end");
    field.dispatchEvent(new Event("input"));
  } else if (performance.now() - time < STALE) field.matches("input, textarea") ? leave(field, key) : press(key, shift);
}

/** The page stays as it was, with all that was typed, until the user says what to do. */
function explain(failure, steps) {
  clash = failure.status === 409;
  failed = failure.status === 400 ? [] : steps;
  $("alert-title").textContent = failure.unsaved ? "Not saved." : "Cannot load.";
  $("alert-text").textContent = failure.message;
  $("retry").hidden = clash || !failed.length;
  $("mine").hidden = $("theirs").hidden = !clash;
  $("alert").hidden = false;
}

function dismiss() {
  [failed, clash] = [[], false];
  $("alert").hidden = true;
}

const binding = (key) => KEYS.find(({ keys }) => keys.includes(key.length === 1 ? key.toLowerCase() : key));

function press(key, shift = false) {
  if (busy) return waiting.push({ key, shift, time: performance.now() });
  if (clash && key.toLowerCase() in SIDES) return act.choose(SIDES[key.toLowerCase()]), perform(failed);
  if (key === "Enter" && failed.length) return perform(failed);
  if (key === "Escape") return $("alert").hidden ? perform([act.dropTyping]) : dismiss();
  const found = binding(key);
  if (found && (found.anywhere || act.hasRow())) {
    perform([act.saveTyping, () => found.run(key, shift)]);
  }
}

/** Enter or Escape in a field hands the keyboard back to the row. */
function leave(field, key) {
  if (key !== "Enter" && key !== "Escape") return;
  document.body.classList.remove("filtering");
  main.focus({ preventScroll: true });
  if (field.form === $("filters")) return;
  if (key === "Enter") perform([act.saveTyping]);
  else press(key);
}

document.addEventListener("keydown", (event) => {
  const { key, target, shiftKey } = event;
  if ($("help").open || event.isComposing) return;
  if (target.matches("input, textarea, select")) {
    const saves = event.ctrlKey || event.metaKey || !(target.id === "editor" && (shiftKey || takesEnter(target)));
    if (key === "Enter" && event.altKey && target.id === "editor") event.preventDefault(), perform([act.split]);
    else if (key === "Escape" || (key === "Enter" && saves)) event.preventDefault(), leave(target, key);
    return;
  }
  const altGraph = event.getModifierState("AltGraph"); // some keyboards need it, or Option, for [ and ]
  if (event.metaKey || (event.ctrlKey && !altGraph) || (event.altKey && !"[]".includes(key))) return;
  if (key === "Enter" && target.matches("button")) return;
  if (!binding(key) && !["Enter", "Escape"].includes(key) && !((busy || clash) && key.length === 1)) return;
  event.preventDefault();
  if (!event.repeat || (binding(key)?.repeats && !busy)) press(key, shiftKey);
});

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-key]");
  const turn = target.closest(".turn[data-index]:not(.selected)");
  if (target.closest("#split")) return perform([act.split]);
  if (target.closest("#save")) return leave($("editor"), "Enter");
  if (button) main.focus({ preventScroll: true });
  if (button === $("toggle-filters") && document.body.matches(".filtering")) document.body.classList.remove("filtering");
  else if (button) press(button.dataset.key);
  else if (turn) perform([act.saveTyping, () => act.selectTurn(Number(turn.dataset.index))]);
});

// A menu that kept the focus after a click would take K and R as a choice of option.
let byMouse = false;
$("filters").addEventListener("keydown", () => (byMouse = false));
document.querySelector("nav").addEventListener("pointerdown", () => (byMouse = true));
$("filters").addEventListener("change", ({ target }) => {
  if (byMouse && target.matches("select")) main.focus({ preventScroll: true });
  perform([act.saveTyping, () => act.go("first")]);
});
addEventListener("beforeunload", (event) => (act.hasTyping() || failed.length) && event.preventDefault());
addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", () => location.reload());

const NAMES = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };
for (const { keys, help } of KEYS) {
  const caps = keys.map((key) => make("kbd", "", NAMES[key] ?? key.toUpperCase()));
  $("keys").append(make("dt", "", ...caps), make("dd", "", help));
}
main.focus();
perform([() => act.go("first")]);
