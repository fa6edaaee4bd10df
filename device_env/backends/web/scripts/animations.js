// CSS animations, transitions and Web Animations. tab.py stops the document's timeline, so they
// keep their play state but move only when they are moved here.
function trackAnimations() {
  const shadows = new Set();
  const { attachShadow } = Element.prototype;
  Element.prototype.attachShadow = function (options) {
    const root = attachShadow.call(this, options);
    shadows.add(new WeakRef(root));
    return root;
  };

  function all() {
    const found = document.getAnimations();
    for (const reference of shadows) {
      const root = reference.deref();
      if (root) found.push(...root.getAnimations());
      else shadows.delete(reference);
    }
    return found.filter((animation) => animation.timeline instanceof DocumentTimeline);
  }

  let phases = new Map();
  let rewound = false;

  // Returns whether one has begun, repeated, ended or gone: its events then need a real frame.
  return function move(ms) {
    const before = phases;
    phases = new Map();
    for (const animation of all()) {
      if (animation.playState === "running") {
        // While the page loaded, the timeline still ran by the wall clock.
        const from = rewound || animation.playbackRate < 0 ? animation.currentTime : 0;
        const to = from + ms * animation.playbackRate;
        // The browser rounds times, and an end that is missed by a hair would come a frame late.
        const end = animation.effect.getComputedTiming().endTime;
        if (ms || !rewound) animation.currentTime = Math.abs(to - end) < 0.01 ? end : to;
      }
      const { currentIteration, localTime, delay } = animation.effect.getComputedTiming();
      phases.set(animation, `${animation.playState} ${currentIteration} ${localTime < delay}`);
    }
    rewound = true;
    return before.size !== phases.size || [...phases].some(([a, phase]) => before.get(a) !== phase);
  };
}
