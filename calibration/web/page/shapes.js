// Draws the profile's places over the picture, with each label clear of what is read.
import { $, element } from "./page.js";

const GAP_PX = 5;
let drawn = "";

export function place(node, [x, y, x2 = x, y2 = y]) {
  const sizes = { left: Math.min(x, x2), top: Math.min(y, y2) };
  if (x !== x2 || node.id) Object.assign(sizes, { width: Math.abs(x2 - x), height: Math.abs(y2 - y) });
  for (const [side, share] of Object.entries(sizes)) node.style[side] = `${100 * share}%`;
}

function overlap(a, b) {
  const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
  const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
  return Math.max(across, 0) * Math.max(down, 0);
}

// The places that a label could take within the stage, those outside its shape first.
function spots(shape, { width, height }, stage) {
  const rows = [shape.top - height - GAP_PX, shape.bottom + GAP_PX, shape.top + 2, shape.bottom - height - 2];
  const columns = [shape.left, shape.right - width, shape.right + GAP_PX, shape.left - width - GAP_PX];
  return rows.flatMap((y) => columns.map((x) => new DOMRect(
    Math.max(Math.min(x, stage.right - width), stage.left),
    Math.max(Math.min(y, stage.bottom - height), stage.top),
    width,
    height,
  )));
}

export function drawShapes(shapes) {
  const stage = $("#picture").getBoundingClientRect();
  const wanted = JSON.stringify([shapes, stage.width, stage.height]);
  if (wanted === drawn) return;
  drawn = wanted;
  const outlines = shapes.map(({ use, at }) => {
    const outline = element("div", "", at.length === 2 ? `${use} point` : use);
    place(outline, at);
    return outline;
  });
  const labels = shapes.map(({ use, label }) => element("span", label, use));
  $("#shapes").replaceChildren(...outlines, ...labels);
  const rects = outlines.map((outline) => outline.getBoundingClientRect());
  const read = rects.filter((_, index) => shapes[index].use === "read");
  const taken = [];
  labels.forEach((label, index) => {
    const covered = (spot, others) => others.reduce((sum, other) => sum + overlap(spot, other), 0);
    const cost = (spot) => 1000 * covered(spot, read) + covered(spot, taken);
    const best = spots(rects[index], label.getBoundingClientRect(), stage).reduce((a, b) => (cost(b) < cost(a) ? b : a));
    taken.push(best);
    Object.assign(label.style, { left: `${best.left - stage.left}px`, top: `${best.top - stage.top}px` });
  });
}
