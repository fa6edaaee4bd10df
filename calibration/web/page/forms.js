// Fills the forms from the profile, and turns a form into a request.
import { $ } from "./page.js";

const fieldsOf = (name) => $(`form[data-do=${name}]`).elements;
const NEW_TERM = { weight: 0.1, goes: "up", leap: 10 };

let usualKind = "digits";
let followedKind = false; // whether the number's kind is a marked number's, and not the user's choice

function set(form, values) {
  for (const [name, value] of Object.entries(values)) {
    const field = fieldsOf(form)[name];
    if (field) field[field.type === "checkbox" ? "checked" : "value"] = value ?? "";
  }
}

function offer(list, names) {
  const chosen = list.value;
  list.replaceChildren(...names.map((name) => new Option(name)));
  if (names.includes(chosen)) list.value = chosen;
}

// Each shows what the profile has for the thing that the form's first field names.
const followers = {
  number: ({ kinds }) => {
    const name = fieldsOf("number").name.value;
    if (Object.hasOwn(kinds, name)) set("number", { kind: kinds[name] });
    else if (followedKind) set("number", { kind: usualKind });
    followedKind = Object.hasOwn(kinds, name);
  },
  button: ({ ways }) => set("button", ways[fieldsOf("button").name.value] ?? { leads_to: "playing", key: "" }),
  term: ({ terms }) => set("term", terms[fieldsOf("term").name.value] ?? NEW_TERM),
  control: ({ control_forms }) => {
    const { hint, fields } = control_forms[$("#controls").value];
    $("#hint").textContent = hint;
    for (const field of $("form[data-do=control]").querySelectorAll("input")) {
      field.disabled = field.parentElement.hidden = !(field.name in fields);
    }
    set("control", fields);
  },
};

export function watchForms(profile) {
  fieldsOf("number").name.oninput = () => followers.number(profile());
  fieldsOf("button").name.oninput = () => followers.button(profile());
  fieldsOf("term").name.onchange = () => followers.term(profile());
  $("#controls").onchange = () => followers.control(profile());
}

export function followProfile(profile) {
  const first = !$("#controls").options.length;
  for (const list of ["screens", "lines", "values", "controls"]) offer($(`#${list}`), profile[list]);
  if (first) $("#controls").value = profile.control;
  set("ends", profile.ends);
  Object.values(followers).forEach((follow) => follow(profile));
}

// Forgets what was typed. A number keeps its name, since it is often typed again.
export function clearForms({ profile, live, usual_kind }) {
  usualKind = usual_kind;
  const name = fieldsOf("number").name.value;
  const usual = profile.lines.length === 1 ? profile.lines[0] : profile.lines.length ? "" : "score";
  set("number", { name: profile.lines.includes(name) ? name : usual, text: "", kind: usualKind });
  set("screen", { name: "" });
  set("button", { name: live.seen === "unknown" ? "" : live.seen });
  followProfile(profile);
}

export function asName(text, part) {
  return text.trim().replace(part.startsWith("number") ? /[\s-]+/g : /\s+/g, "_");
}

export function requestFrom(form, drag) {
  const fields = [...new FormData(form)].map(([name, value]) => [name, value.trim()]);
  const request = { do: form.dataset.do, ...Object.fromEntries(fields.filter(([, value]) => value)) };
  if (request.do === "term") {
    const { name, weight, goes, leap } = request;
    return { do: "term", name, term: { weight, goes, leap } };
  }
  if (request.do === "ends") return request;
  for (const box of form.querySelectorAll("[type=checkbox]:enabled")) request[box.name] = box.checked;
  for (const key of ["name", "leads_to", "button"]) {
    if (request[key]) request[key] = asName(request[key], request.do);
  }
  if (request.choices) {
    const chords = request.choices.split(",").filter((chord) => chord.trim());
    request.choices = chords.map((chord) => chord.split("+").map((key) => key.trim()));
  }
  if (["screen", "number"].includes(request.do)) request.answer = "ask";
  return { ...request, drag: drag ?? (["screen", "zone"].includes(request.do) ? [0, 0, 0, 0] : null) };
}
