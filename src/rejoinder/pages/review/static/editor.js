// The editor of one turn: its text, and who speaks it.

import { $, make } from "./dom.js";

const OTHER = { user: "assistant", assistant: "user" };
let opened; // the fields as the browser first held them, which is with its own line ends
let cast = []; // the row's turns, by which a name brings its role and gender

const form = () => $("editing");
const values = () => Object.fromEntries(new FormData(form()));

export const isOpen = () => Boolean(form());
export const hasEdit = () => isOpen() && ["content", "name", "gender", "role"].some((name) => values()[name] !== opened[name]);
export const draft = () => (hasEdit() ? values() : null);

/** Where a text has paragraphs, Enter starts another. */
export const takesEnter = (field) => field.id === "editor" && form().matches(".long");

/** Put the editor in the place of a turn, without moving the page. */
export function open(element, turns, index, isStory) {
  const [text, turn] = [element.querySelector(".text"), turns[index]];
  const editing = $("editor-template").content.firstElementChild.cloneNode(true);
  const { content, name, gender, role } = editing.elements;
  const [caret, main] = [isStory ? firstInView(text) : turn.content.length, document.querySelector("main")];
  const top = main.scrollTop;
  cast = turns;
  editing.classList.toggle("long", isStory || turn.content.includes("\n"));
  editing.querySelector("datalist").append(...[...new Set(turns.map((one) => one.name))].filter(Boolean).map((one) => make("option", "", one)));
  [content.value, name.value, gender.value, role.value] = [turn.content, turn.name ?? "", turn.gender ?? "", turn.role];
  content.style.height = `${text.offsetHeight}px`;
  content.oninput = () => (content.style.height = `${content.scrollHeight}px`);
  name.oninput = follow;
  text.replaceWith(editing);
  opened = values();
  content.oninput();
  content.setSelectionRange(caret, caret);
  content.focus({ preventScroll: true });
  main.scrollTop = top;
  if (!isStory) editing.querySelector(".who").scrollIntoView({ block: "nearest" });
}

export function fill(typed) {
  for (const name of Object.keys(opened)) form().elements[name].value = typed[name];
  $("editor").oninput();
}

/** The turns with what was typed. A field that was left alone keeps its value exactly. */
export function edited(turns, index) {
  const now = values();
  const changes = (names) => Object.fromEntries(names.filter((name) => now[name] !== opened[name]).map((name) => [name, now[name] || (name === "content" ? "" : undefined)]));
  const isTheirs = (turn, n) => n === index || (now.everywhere && turn.name === turns[index].name && (turn.name || turn.role === turns[index].role));
  return turns.map((turn, n) => ({ ...turn, ...(isTheirs(turn, n) && changes(["name", "gender", "role"])), ...(n === index && changes(["content"])) }));
}

/** The turns with one cut in two at the caret, the second half going to the other speaker. Null at either end. */
export function halved(turns, index) {
  const { value, selectionStart } = $("editor");
  const [first, second] = [value.slice(0, selectionStart).trim(), value.slice(selectionStart).trim()];
  if (!first || !second) return null;
  const all = edited(turns, index);
  const role = OTHER[all[index].role] ?? "user";
  const { name, gender } = all.findLast((turn, n) => n < index && turn.role === role) ?? all.find((turn) => turn.role === role) ?? {};
  return all.toSpliced(index, 1, { ...all[index], content: first }, { role, content: second, name, gender });
}

function follow({ target }) {
  const known = cast.find((turn) => turn.name === target.value);
  if (known) [form().elements.role.value, form().elements.gender.value] = [known.role, known.gender ?? ""];
}

/** The place in a text of its first line that is in view. */
function firstInView(text) {
  const { left, top } = text.getBoundingClientRect();
  const edge = document.querySelector(".heading").getBoundingClientRect().bottom + 12;
  return (top < edge && document.caretPositionFromPoint?.(left + 1, edge)?.offset) || 0;
}
