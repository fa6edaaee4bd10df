// Passes a person's mouse and keys on to the game.
import { post } from "./page.js";

const held = new Map(); // names by code, since Shift changes a name while its key is down
let sending = Promise.resolve();
let fingerDown = false;

// One after another, since their order is their meaning.
export function send(request) {
  sending = sending.then(() => post(request)).catch(() => {});
}

function key(event, down) {
  const theirs = event.ctrlKey || event.metaKey || event.altKey || event.key === "Tab" || event.target.matches("button");
  if (down ? theirs : !held.has(event.code)) return;
  event.preventDefault();
  const name = { " ": "space", Escape: "esc" }[event.key] ?? event.key.replace("Arrow", "").toLowerCase();
  if (event.repeat) return;
  if (down) held.set(event.code, name);
  else held.delete(event.code);
  send({ do: "keys", keys: [...held.values()] });
}

// `place` gives the game area on the page. Keys count while `keyboard` has the focus.
export function passInput(stage, place, keyboard = window) {
  function touch(phase, event) {
    const box = place();
    const at = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
    fingerDown = phase !== "up";
    send({ do: phase, at: at.map((share) => Math.min(Math.max(share, 0), 1)) });
  }
  stage.onpointerdown = (event) => {
    stage.setPointerCapture(event.pointerId);
    touch("down", event);
  };
  stage.onpointermove = (event) => fingerDown && touch("move", event);
  stage.onpointerup = stage.onpointercancel = (event) => touch("up", event);
  keyboard.onkeydown = (event) => key(event, true);
  keyboard.onkeyup = (event) => key(event, false);
  keyboard.onblur = () => {
    held.clear();
    send({ do: "keys", keys: [] });
  };
  // A finger that stayed down would keep the game from the agent for good.
  onpagehide = () => {
    for (const phase of ["up", "keys"]) navigator.sendBeacon("command", JSON.stringify({ do: phase }));
  };
}
