// Runs in every frame before the page's own scripts. tab.py joins the files of this folder into
// one function, whose argument is `config`, so the page sees none of their names.

// A page that loads itself again must not get the same numbers and the same date once more.
function carriedOver() {
  const key = "balloma-agent";
  let loads = 0;
  let dateMs = config.dateMs;
  if (window !== top) {
    try {
      dateMs = parent.Date.now();
    } catch {
      // The parent is of another origin.
    }
    return { loads: -1 - (dateMs - config.dateMs), dateMs };
  }
  try {
    [loads, dateMs] = JSON.parse(sessionStorage.getItem(key)) ?? [loads, dateMs];
    sessionStorage.removeItem(key);
    addEventListener("pagehide", () => {
      sessionStorage.setItem(key, JSON.stringify([loads + 1, Date.now()]));
    });
  } catch {
    // An empty page has no storage.
  }
  return { loads, dateMs };
}

const { loads, dateMs } = carriedOver();
installGuards(config.offline);
installRandom(config.seed + Math.imul(loads, 0x632be5ab));
if (config.fastForward) installClock(dateMs);
