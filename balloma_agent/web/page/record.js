import { $, fillTerms, post } from "./page.js";

const held = new Set();
let sending = Promise.resolve();
let fingerDown = false;

// One after another, since their order is their meaning.
function send(request) {
  sending = sending.then(() => post(request)).catch(() => {});
}

function touch(phase, event) {
  const box = $("#picture").getBoundingClientRect();
  const at = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
  fingerDown = phase !== "up";
  send({ do: phase, at: at.map((share) => Math.min(Math.max(share, 0), 1)) });
}

function key(event, down) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.key === "Tab") return;
  if (down && event.target.matches("button")) return;
  event.preventDefault();
  const name = { " ": "space", Escape: "esc" }[event.key] ?? event.key.replace("Arrow", "").toLowerCase();
  if (event.repeat) return;
  held[down ? "add" : "delete"](name);
  send({ do: "keys", keys: [...held] });
}

async function poll() {
  try {
    const state = await (await fetch("state")).json();
    $("#game").textContent = state.game;
    $("#picture").src = state.picture;
    $("#message").textContent = state.note;
    $("#help").textContent = state.help;
    fillTerms("#reading", state.reading);
    setTimeout(poll, 30);
  } catch {
    $("#message").textContent = "The recording has ended. See the terminal.";
  }
}

const stage = $("#stage");
stage.onpointerdown = (event) => {
  stage.setPointerCapture(event.pointerId);
  touch("down", event);
};
stage.onpointermove = (event) => fingerDown && touch("move", event);
stage.onpointerup = stage.onpointercancel = (event) => touch("up", event);
$("#picture").onload = ({ target }) => {
  stage.style.setProperty("--aspect", target.naturalWidth / target.naturalHeight);
};
onkeydown = (event) => key(event, true);
onkeyup = (event) => key(event, false);
onblur = () => {
  held.clear();
  send({ do: "keys", keys: [] });
};
for (const name of ["start", "stop"]) {
  $(`#${name}`).onclick = ({ target }) => {
    target.blur();
    target.disabled = true;
    send({ do: name });
  };
}
poll();
