// What the pages share. Text is always set as text.
export const $ = (selector) => document.querySelector(selector);

export function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

export function fillTerms(selector, pairs) {
  $(selector).replaceChildren(...Object.entries(pairs).flatMap(([name, value]) => [
    element("dt", name),
    element("dd", value ?? "unknown"),
  ]));
}

export function post(request) {
  return fetch("command", { method: "POST", body: JSON.stringify(request) });
}
