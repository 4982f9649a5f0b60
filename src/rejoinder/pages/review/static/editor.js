// The editor of one turn, and the changes to who speaks.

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
  const result = turns.map((turn, n) => ({ ...turn, ...(isTheirs(turn, n) && changes(["name", "gender", "role"])), ...(n === index && changes(["content"])) }));
  const isGone = opened.name && now.name && result.every((turn) => turn.name !== opened.name);
  return isGone ? renamed(result, new Map([[opened.name, now.name]])) : result;
}

/** The turns with the roles swapped, and with them the two names in a line that sets the scene. */
export function swapped(turns) {
  const [users, assistants] = Object.keys(OTHER).map((role) => [...new Set(turns.filter((turn) => turn.role === role).map((turn) => turn.name))]);
  const result = turns.map((turn) => ({ ...turn, role: OTHER[turn.role] ?? turn.role }));
  const arePair = users.length === 1 && assistants.length === 1 && users[0] && assistants[0];
  return arePair ? renamed(result, new Map([[users[0], assistants[0]], [assistants[0], users[0]]])) : result;
}

/** The turns with other names in their system message. "Tom" is not changed within "Tom Reed", if he speaks too. */
function renamed(turns, names) {
  const all = [...names.keys(), ...turns.map((turn) => turn.name).filter(Boolean).map(String)].sort((a, b) => b.length - a.length);
  const pattern = new RegExp(`(?<!\\p{L})(${all.map((name) => String(name).replace(/[.*+?^${}()|[\]\\]/g, "\\$&")).join("|")})(?!\\p{L})`, "gu");
  return turns.map((turn) => (turn.role === "system" ? { ...turn, content: turn.content.replace(pattern, (name) => names.get(name) ?? name) } : turn));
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
