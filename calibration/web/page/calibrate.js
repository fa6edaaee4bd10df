// The page only draws the server's state and posts requests.
import { asName, clearForms, followProfile, requestFrom, watchForms } from "./forms.js";
import { $, element, post } from "./page.js";
import { drawShapes, place } from "./shapes.js";

const all = (selector) => [...document.querySelectorAll(selector)];
const POLL_MS = 120;
const NO_ANSWER = "balloma-agent does not answer. See its terminal.";
const RENAMED = ["screens", "numbers", "actions", "no_touch"];

let state = null;
let tool = "play";
let drag = null; // from x, y to x, y, as shares of the picture
let marked = null; // the picture that the box was drawn on, or the number read in
let pressed = null;
let shownProfile = "";
let trouble = null; // the message that is taken back once the state comes again
let queue = Promise.resolve();
let waiting = 0; // requests that have no answer yet
let finished = false;

function say(text, bad = false) {
  Object.assign($("#message"), { textContent: text, className: bad ? "bad" : "" });
  $("#choices").replaceChildren();
}

function setTrouble(text) {
  if (text) say(text, true);
  else if (trouble === $("#message").textContent) say("");
  trouble = text;
}

function button(text, onclick, ariaLabel = null) {
  return Object.assign(element("button", text), { onclick, ariaLabel });
}

function ask(request, choices) {
  const answers = Object.entries(choices).map(([answer, text]) => button(text, () => work({ ...request, answer })));
  $("#choices").append(...answers, button("Cancel", () => say("")));
}

async function exchange(request) {
  try {
    const response = await post(request);
    const { error, message, choices } = await response.json();
    if (request.do !== "finish") await refresh(); // so that no answer comes before its effect
    if (request.do === "hold") marked = state.picture;
    if (error || message) say(error ?? message, Boolean(error || choices));
    if (choices) ask(request, choices);
    return response.ok && !choices;
  } catch {
    setTrouble(NO_ANSWER);
    return false;
  }
}

// One at a time, so that a mark cannot overtake the request that holds its picture.
function send(request) {
  waiting += 1;
  queue = queue.then(() => {
    const isMark = "drag" in request && request.do !== "touch";
    return exchange(isMark ? { picture: marked, ...request } : request);
  }).finally(() => (waiting -= 1));
  return queue;
}

async function work(request) {
  const buttons = all("header button, form button");
  buttons.forEach((each) => (each.disabled = true));
  say(request.do === "timer" ? "Watching the timer. This takes up to a minute." : "Working.");
  const done = await send(request);
  finished = done && request.do === "finish";
  if (finished) $("#message").append(" You can close this page.");
  else buttons.forEach((each) => (each.disabled = false));
  if (done && !finished && request.do !== "save") {
    document.activeElement.blur(); // so that the next label begins by holding the picture
    forgetMark();
    clearForms(state);
  }
}

function hold() {
  if (state) send({ do: "hold", frame: state.frame });
}

function setDrag(value) {
  drag = value;
  $("#drawn").hidden = !drag;
  if (drag) place($("#drawn"), drag);
}

// What was drawn or read belongs to one picture.
function forgetMark() {
  setDrag(null);
  marked = null;
  $("[name=text]").value = "";
  $("#choices").replaceChildren();
}

function fill(list, pairs) {
  $(list).replaceChildren(...pairs.flatMap(([name, value]) => [element("dt", name), element("dd", value)]));
}

function drawLive(live) {
  $("#picture").src = live.picture;
  drawShapes(live.shapes);
  const signed = (value) => (value > 0 ? "+" : "") + value.toFixed(2);
  const total = Object.values(live.terms).reduce((sum, paid) => sum + paid, 0);
  fill("#reading", [
    ["screen", live.screen],
    ...Object.entries(live.values).map(([name, value]) => [name, value ?? "unknown"]),
    ...live.clipped.map((name) => [name, "clipped by its box"]),
  ]);
  fill("#margins", Object.entries(live.margins).map(([name, margin]) => [name, signed(margin)]));
  fill("#reward", [
    ...Object.entries(live.terms).map(([name, paid]) => [name, signed(paid)]),
    ["total", signed(total)],
    ["misreads", live.misreads],
  ]);
}

function startRename(item, part, name) {
  const field = Object.assign(element("input", ""), { value: name, ariaLabel: `New name for ${name}` });
  const cancel = () => drawParts(state.profile.parts);
  const rename = () => {
    const to = asName(field.value, part);
    return to === name ? cancel() : work({ do: "rename", part, name, to });
  };
  field.onkeydown = ({ key }) => {
    if (key === "Enter") rename();
    if (key === "Escape") cancel();
  };
  item.replaceChildren(field, button("Rename", rename), button("Cancel", cancel));
  field.focus();
  field.select();
}

function drawParts(parts) {
  $("#parts").replaceChildren(...parts.map(({ part, name, text }) => {
    const item = element("li", "");
    item.append(element("b", name), element("span", text, "quiet"));
    if (part === "screens" && name === "playing") return item;
    if (RENAMED.includes(part)) {
      item.append(button("Rename", () => startRename(item, part, name), `Rename ${name} in ${part}`));
    }
    item.append(button("×", () => work({ do: "remove", part, name }), `Remove ${name} from ${part}`));
    return item;
  }));
}

function drawProfile(profile) {
  $("#game").textContent = profile.name;
  drawParts(profile.parts);
  $("#gaps").replaceChildren(...profile.gaps.map((gap) => element("p", gap)));
  if (shownProfile) followProfile(profile);
  else clearForms(state);
}

function drawCursor({ position, frames, name }) {
  $("#position").max = frames - 1;
  if (!waiting) $("#position").value = position;
  $("#frame").textContent = `${position + 1} of ${frames}: ${name}`;
}

async function refresh() {
  const fresh = await (await fetch("state")).json();
  if (fresh.frame < state?.frame) return; // overtaken by a later answer
  state = fresh;
  drawLive(state.live);
  const profile = JSON.stringify(state.profile);
  if (profile !== shownProfile) drawProfile(state.profile);
  shownProfile = profile;
  $("#saved").textContent = state.unsaved ? "Not saved yet" : "";
  $("#release").hidden = !state.held;
  $("#slider").hidden = !state.cursor;
  if (state.cursor) drawCursor(state.cursor);
  setTrouble(state.problem ?? null);
}

async function poll() {
  try {
    await refresh();
  } catch {
    if (!finished) setTrouble(NO_ANSWER);
  }
  if (!finished) setTimeout(poll, POLL_MS);
}

function pick(name) {
  tool = name;
  all("[data-tool]").forEach((each) => (each.ariaPressed = each.dataset.tool === name));
  all("[data-for]").forEach((panel) => (panel.hidden = panel.dataset.for !== name));
  forgetMark();
  say("");
  if (!state) return;
  clearForms(state);
  if (name === "number") hold();
  else if (["play", "term"].includes(name)) send({ do: "release" });
}

function pointer(event) {
  const box = $("#picture").getBoundingClientRect();
  const shares = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
  return shares.map((share) => Math.min(Math.max(share, 0), 1));
}

const stage = $("#stage");
stage.onpointerdown = (event) => {
  stage.setPointerCapture(event.pointerId);
  pressed = { at: pointer(event), time: event.timeStamp };
  if (tool === "play") return;
  hold();
  setDrag([...pressed.at, ...pressed.at]);
};
stage.onpointermove = (event) => {
  if (pressed && tool !== "play") setDrag([...pressed.at, ...pointer(event)]);
};
stage.onpointerup = (event) => {
  if (pressed && tool === "play") {
    const duration_ms = Math.min(Math.round(event.timeStamp - pressed.time), 10000);
    send({ do: "touch", drag: [...pressed.at, ...pointer(event)], duration_ms });
  }
  pressed = null;
};
$("#picture").onload = ({ target }) => {
  stage.style.setProperty("--aspect", target.naturalWidth / target.naturalHeight);
  drawShapes(state.live.shapes);
};
$("[name=text]").onfocus = $("[name=text]").oninput = () => {
  if (!drag && (!marked || marked !== state.picture)) hold();
};
$("#position").oninput = ({ target }) => {
  forgetMark();
  say("");
  send({ do: "seek", frame: target.valueAsNumber });
};
$("#release").onclick = () => {
  forgetMark();
  say("");
  send({ do: "release" });
};
all("[data-tool]").forEach((each) => (each.onclick = () => pick(each.dataset.tool)));
all("button[data-do]").forEach((each) => (each.onclick = () => work({ do: each.dataset.do })));
all("form").forEach((form) => {
  form.onsubmit = (event) => {
    event.preventDefault();
    work(requestFrom(form, drag));
  };
});
watchForms(() => state.profile);
pick("play");
poll();
