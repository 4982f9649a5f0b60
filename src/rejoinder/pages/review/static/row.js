// Draws the row in view: a conversation, a rewrite beside its loop, or a story.

import { $, make, marked, number, tell } from "./dom.js";

const STATUS = { keep: "Kept", reject: "Rejected" };
const GENDER = { F: "female", M: "male" };
const FATES = { cut: "cut before training", joined: "joined to the turn above", context: "not trained on" };

const essence = (turns) => JSON.stringify(turns.map(({ role, content, name, gender }) => [role, content, name, gender]));
const isEdited = (row) => essence(row.decision.turns) !== essence(row.original);

export function drawRow(row, selected) {
  const { status, grade, note, turns } = row.decision;
  $("row").className = [status, row.is_story && "story", row.repair && "repair"].filter(Boolean).join(" ");
  $("row").dataset.id = row.id;
  $("source").textContent = row.source;
  $("status").textContent = [STATUS[status] ?? "Undecided", grade && `grade ${grade}`].filter(Boolean).join(" · ");
  tell($("title"), row.title);
  const figures = row.tags.filter(([name, value]) => ["score", "sense"].includes(name) && value !== "null");
  const spoken = turns.filter((turn) => turn.role !== "system").length;
  const size = row.is_story ? wordCount(turns[0].content) : `${spoken} turn${spoken === 1 ? "" : "s"}`;
  $("chips").replaceChildren(
    ...row.labels.map((label) => make("span", "chip", label)),
    make("span", "size", [...figures.map((figure) => figure.join(" ")), size].join(" · ")),
  );
  tell($("notice"), notice(row));
  $("turns").replaceChildren(...turns.map((_, index) => drawTurn(row, index)));
  $("tags").replaceChildren(
    ...[["id", row.id], ...row.tags].flatMap(([name, value]) => [make("dt", "", name), make("dd", "", value)]),
  );
  $("note").value = note;
  for (const button of $("grades").children) button.ariaPressed = button.dataset.key === String(grade);
  select(row, selected);
}

/** Beside the row: the source passage, or the earlier turn that a loop repeats. */
export function drawContext(title, parts) {
  $("context").hidden = !parts.length;
  $("context-title").textContent = title;
  $("context-text").replaceChildren(...marked(parts));
  $("context-text").scrollTop = 0;
}

export const turnElement = (index) => document.querySelector(`.turn[data-index="${index}"]`);

/** Select a turn, and bring its speech into view in the source passage. */
export function select(row, index) {
  for (const element of document.querySelectorAll(".selected")) element.classList.remove("selected");
  turnElement(index)?.classList.add("selected");
  const starts = (JSON.parse(row.shown).messages ?? []).map(({ start }) => start).filter(Number.isInteger).sort((a, b) => a - b);
  const passage = $("context-text");
  const speech = !row.repair && passage.children[starts.indexOf(row.decision.turns[index].start)];
  if (!speech) return;
  speech.classList.add("selected");
  passage.scrollTop = speech.offsetTop - passage.clientHeight / 2.5;
}

function notice(row) {
  if (row.changed) return "This row has changed since it was graded. Here is the text that was graded; O takes the new text.";
  const isVoid = row.is_story ? !row.decision.turns[0].content.trim() : row.fates.every((fate, n) => fate === "cut" || row.decision.turns[n].role === "system");
  return [isEdited(row) && "Edited. O brings back the original.", isVoid && "As it stands, this row has nothing to train on."].filter(Boolean).join(" ");
}

function drawTurn(row, index) {
  const { turns } = row.decision;
  const turn = turns[index];
  const { repair } = row;
  const isRewrite = repair && index === turns.length - 1;
  const parts = isRewrite ? repair.rewrite : repair?.earlier === index ? repair.earlier_text : row.marked[index];
  const about = [turn.name && turn.role, GENDER[turn.gender], Number.isFinite(turn.sense) && `sense ${turn.sense.toFixed(2)}`];
  const element = isRewrite
    ? bubble("assistant rewrite", "The rewrite", wordCount(turn.content), parts)
    : bubble(turn.role, String(turn.name ?? turn.role), about.filter(Boolean).join(" · "), parts);
  element.dataset.index = index;
  if (row.fates[index]) {
    element.classList.add(row.fates[index]);
    element.firstChild.append(make("em", "fate", FATES[row.fates[index]]));
  }
  if (!isRewrite) return element;
  const loop = repair.loop.map(([text]) => text).join("");
  return make("div", "pair", bubble("loop", "The loop", wordCount(loop), repair.loop), element);
}

function bubble(kind, speaker, about, parts) {
  const text = make("p", "text", ...marked(parts));
  text.dir = "auto";
  return make("div", `turn ${kind}`, make("div", "speaker", make("b", "", speaker), make("span", "", about)), text);
}

/** Two and a half letters of Japanese or Chinese count as a word. */
function wordCount(text) {
  const unspaced = /[\u3040-\u9fff]/g;
  const count = (text.replace(unspaced, " ").match(/[\p{L}\p{N}]\S*/gu)?.length ?? 0) + (text.match(unspaced)?.length ?? 0) / 2.5;
  return `${number(Math.round(count))} words`;
}
