// The page only draws the server's state and posts requests.
import { $, element, post } from "./page.js";

const all = (selector) => [...document.querySelectorAll(selector)];
const POLL_MS = 120;

let state = null;
let tool = "play";
let drag = null; // from x, y to x, y, as shares of the picture
let pressed = null;
let shownProfile = "";
let finished = false;

function say(text, bad = false) {
  Object.assign($("#message"), { textContent: text, className: bad ? "bad" : "" });
}

async function send(request) {
  try {
    const response = await post(request);
    const answer = await response.json();
    if (request.do !== "finish") await refresh(); // so that no answer comes before its effect
    if (answer.error || answer.message) say(answer.error ?? answer.message, !response.ok);
    return response.ok;
  } catch {
    say("balloma-agent does not answer. See its terminal.", true);
    return false;
  }
}

async function work(request) {
  const buttons = all("header button, form button");
  buttons.forEach((button) => (button.disabled = true));
  say(request.do === "timer" ? "Watching the timer. This takes up to a minute." : "Working.");
  const done = await send(request);
  finished = done && request.do === "finish";
  if (finished) $("#message").append(" You can close this page.");
  else buttons.forEach((button) => (button.disabled = false));
  if (done) setDrag(null);
}

function place(node, [x, y, x2 = x, y2 = y]) {
  const sizes = { left: Math.min(x, x2), top: Math.min(y, y2) };
  if (x !== x2 || node.id) Object.assign(sizes, { width: Math.abs(x2 - x), height: Math.abs(y2 - y) });
  for (const [side, share] of Object.entries(sizes)) node.style[side] = `${100 * share}%`;
}

function setDrag(value) {
  drag = value;
  $("#drawn").hidden = !drag;
  if (drag) place($("#drawn"), drag);
}

function fill(list, pairs) {
  $(list).replaceChildren(...pairs.flatMap(([name, value]) => [element("dt", name), element("dd", value)]));
}

function drawLive(live) {
  $("#picture").src = live.picture;
  $("#shapes").replaceChildren(...live.shapes.map(({ use, label, at }) => {
    const shape = element("div", "", at.length === 2 ? `${use} point` : use);
    shape.append(element("span", label));
    place(shape, at);
    return shape;
  }));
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

function drawProfile(profile) {
  $("#game").textContent = profile.name;
  $("#parts").replaceChildren(...profile.parts.map(({ part, name, text }) => {
    const item = element("li", "");
    item.append(element("b", name), element("span", text, "quiet"));
    if (part !== "screens" || name !== "playing") {
      const remove = element("button", "×");
      remove.ariaLabel = `Remove ${name} from ${part}`;
      remove.onclick = () => work({ do: "remove", part, name });
      item.append(remove);
    }
    return item;
  }));
  $("#gaps").replaceChildren(...profile.gaps.map((gap) => element("p", gap)));
  for (const list of ["screens", "lines", "values"]) {
    $(`#${list}`).replaceChildren(...profile[list].map((name) => new Option(name)));
  }
  if (!shownProfile) $("#controls").append(...profile.controls.map((kind) => new Option(kind)));
  for (const [name, value] of Object.entries(profile.ends)) $("#ends").elements[name].value = value;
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
  if (state.cursor) $("#position").max = state.cursor.frames - 1;
  if (state.problem) say(state.problem, true);
}

async function poll() {
  try {
    await refresh();
  } catch {
    if (!finished) say("balloma-agent does not answer. See its terminal.", true);
  }
  if (!finished) setTimeout(poll, POLL_MS);
}

function pick(name) {
  tool = name;
  all("[data-tool]").forEach((button) => (button.ariaPressed = button.dataset.tool === name));
  all("[data-for]").forEach((panel) => (panel.hidden = panel.dataset.for !== name));
  if (name === "button" && state?.live.screen !== "unknown") {
    $("[data-for=button]").elements.name.value = state.live.screen;
  }
  if (name === "play" && state?.held) send({ do: "release" });
  setDrag(null);
  say("");
}

function requestFrom(form) {
  const fields = [...new FormData(form)].map(([name, value]) => [name, value.trim()]);
  const request = { do: form.dataset.do, ...Object.fromEntries(fields.filter(([, value]) => value)) };
  for (const key of request.do === "term" ? [] : ["name", "leads_to"]) {
    if (request[key]) request[key] = request[key].replace(request.do === "number" ? /[\s-]+/g : /\s+/g, "_");
  }
  if (request.choices) {
    request.choices = request.choices.split(",").map((chord) => chord.split("+").map((key) => key.trim()));
  }
  if (request.do === "term") {
    const { name, weight, goes, leap } = request;
    return { do: "term", name, term: { weight, goes, leap } };
  }
  if (request.do === "ends") return request;
  return { ...request, drag: drag ?? (["screen", "zone"].includes(request.do) ? [0, 0, 0, 0] : null) };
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
  send({ do: "hold", frame: state.frame });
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
};
$("#position").oninput = ({ target }) => send({ do: "seek", frame: target.valueAsNumber });
all("[data-tool]").forEach((button) => (button.onclick = () => pick(button.dataset.tool)));
all("button[data-do]").forEach((button) => {
  button.onclick = () => work({ do: button.dataset.do }).then(() => button.id === "release" && say(""));
});
all("form").forEach((form) => {
  form.onsubmit = (event) => {
    event.preventDefault();
    work(requestFrom(form));
  };
});
pick("play");
poll();
