// Input reaches a page by another way than the call that moves its clock. So that a touch and its
// click come at the same page time in every run, the clock waits for them.
function trackTouches(real) {
  const SLOP_PX = 10;
  const ARRIVAL_MS = 2000;
  const CLICK_MS = 250;
  let tap = null; // the events of a touch that may yet become a click
  let hold = null;
  let held = null;
  let heard = () => {};

  const listen = (type, handle) => {
    const listener = (event) => {
      if (!event.isTrusted) return;
      handle(event);
      heard();
    };
    // The browser answers for a touch only after listeners that are not passive have had it.
    addEventListener(type, listener, { capture: true, passive: false });
  };
  listen("touchstart", (event) => {
    tap = event.touches.length === 1 ? { start: event } : null;
    real.commit();
  });
  listen("touchmove", ({ touches: [now] }) => {
    const then = tap?.start.touches[0];
    if (then && Math.hypot(now.screenX - then.screenX, now.screenY - then.screenY) > SLOP_PX) {
      tap = null;
    }
  });
  // What `hold` starts is over before the page's own listeners run, since it awaits no task.
  listen("pointerup", () => (held ??= hold?.()));
  listen("touchend", (event) => {
    if (tap) tap.end = event;
    real.commit();
  });
  for (const type of ["touchcancel", "mouseup", "contextmenu"]) listen(type, () => (tap = null));

  async function until(done, ms) {
    if (done()) return;
    const stop = real.keepCommitting(); // a touch brings a frame with it, which would be empty
    await real.within(ms, new Promise((resolve) => (heard = () => done() && resolve())));
    stop();
    await real.task(); // the page's own listeners come after ours
  }

  return {
    // From now on a tap's two events come at once, and `given` runs the time between them.
    holdTaps: (given) => (hold = given),

    async tapped() {
      await until(() => held && (!tap || tap.end), ARRIVAL_MS);
      await (held ?? hold?.());
      held = null;
    },

    async clicked() {
      if (!tap?.end) return;
      const prevented = tap.start.defaultPrevented || tap.end.defaultPrevented;
      if (!prevented) await until(() => !tap, CLICK_MS);
      tap = null;
    },
  };
}
