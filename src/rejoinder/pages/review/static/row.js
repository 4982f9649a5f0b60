// Draws the row in view: a conversation, a rewrite beside its loop, or a story.

import { $, make, marked, number, tell } from "./dom.js";

const STATUS = { keep: "Kept", reject: "Rejected" };
const GENDER = { F: "female", M: "male" };

export const isEdited = (row) => JSON.stringify(row.decision.turns) !== JSON.stringify(row.original);

export function drawRow(row, selected) {
  const { status, grade, note, turns } = row.decision;
  $("row").className = [status, row.is_story && "story", row.repair && "repair"].filter(Boolean).join(" ");
  $("row").dataset.id = row.id;
  $("source").textContent = row.source;
  $("status").textContent = [STATUS[status] ?? "Undecided", grade && `grade ${grade}`].filter(Boolean).join(" · ");
  tell($("title"), row.title);
  const score = row.tags.find(([name]) => name === "score");
  const size = row.is_story ? wordCount(turns[0].content) : `${turns.length} turn${turns.length > 1 ? "s" : ""}`;
  $("chips").replaceChildren(
    ...row.labels.map((label) => make("span", "chip", label)),
    make("span", "size", score && `score ${score[1]} · `, size),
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
  const starts = row.original.map(({ start }) => start).filter(Number.isInteger).sort((a, b) => a - b);
  const passage = $("context-text");
  const speech = !row.repair && passage.children[starts.indexOf(row.decision.turns[index].start)];
  if (!speech) return;
  speech.classList.add("selected");
  passage.scrollTop = speech.offsetTop - passage.clientHeight / 2.5;
}

function notice(row) {
  if (row.changed) return "This row has changed since it was graded. Here is the text that was graded; O takes the new text.";
  if (!isEdited(row)) return "";
  const roles = row.decision.turns.map((turn) => turn.role);
  const answered = roles.includes("user") && roles.lastIndexOf("assistant") > roles.indexOf("user");
  const warning = row.is_story || answered ? "" : " The assistant now answers nobody, so there is nothing to train on.";
  return `Edited. O brings back the original.${warning}`;
}

function drawTurn(row, index) {
  const { turns } = row.decision;
  const turn = turns[index];
  const { repair } = row;
  const isRewrite = repair && index === turns.length - 1;
  const parts = isRewrite ? repair.rewrite : repair?.earlier === index ? repair.earlier_text : row.marked[index];
  const about = [turn.name && turn.role, GENDER[turn.gender], turn.train === false && "not trained on"];
  const element = isRewrite
    ? bubble("assistant rewrite", "The rewrite", wordCount(turn.content), parts)
    : bubble(turn.role, String(turn.name ?? turn.role), about.filter(Boolean).join(" · "), parts);
  element.dataset.index = index;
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
