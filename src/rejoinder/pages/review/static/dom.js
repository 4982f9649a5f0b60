// Row text reaches the page only as text nodes, never as HTML.

export const $ = (id) => document.getElementById(id);

export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

/** Nodes for a list of [text, whether it is marked]. */
export const marked = (parts) => parts.map(([text, on]) => (on ? make("mark", "", text) : text));

/** Fill an element with text, or hide it if there is none. */
export function tell(element, text) {
  element.textContent = text || "";
  element.hidden = !text;
}

const FIGURES = new Intl.NumberFormat("en");
export const number = (value) => FIGURES.format(value ?? 0);
