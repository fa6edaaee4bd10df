import { passInput, send } from "./input.js";
import { $, fillTerms } from "./page.js";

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
passInput(stage, () => $("#picture").getBoundingClientRect());
$("#picture").onload = ({ target }) => {
  stage.style.setProperty("--aspect", target.naturalWidth / target.naturalHeight);
};
for (const name of ["start", "stop"]) {
  $(`#${name}`).onclick = ({ target }) => {
    target.blur();
    target.disabled = true;
    send({ do: name });
  };
}
poll();
