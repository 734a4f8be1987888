// The whole scan in small, with a frame about the part on the stage. A click or drag goes there.

import { cleared, colourOf, onceAFrame, typed } from "./dom.js";
import { on } from "./events.js";
import { drawMarks, drawPicture } from "./mosaic.js";
import { session } from "./session.js";
import { levelFor, placesOver, wish } from "./tiles.js";
import { centre, visible } from "./viewport.js";

const canvas = typed("overview", HTMLCanvasElement);
const view = { left: 0, top: 0, scale: 1 };

function draw() {
  if (!session.scan) return;
  const { width, height } = session.scan;
  const context = cleared(canvas);
  // Even so its tiles are fetched, as they stand in for any that have not come.
  canvas.style.visibility = visible()[2] === width && visible()[3] === height ? "hidden" : "";
  view.scale = Math.min(canvas.width / width, canvas.height / height);
  view.left = (canvas.width - width * view.scale) / 2;
  view.top = (canvas.height - height * view.scale) / 2;

  const places = placesOver([0, 0, width, height], levelFor(view.scale));
  for (const place of places) drawPicture(context, view, place, "original");
  for (const place of places) drawMarks(context, view, place, { stain: [0.8, 0], loss: [0.8, 0] });
  wish("overview", places.flatMap((place) => [["original", place], ["marks", place]]));

  const [x, y, across, down] = visible().map((length) => length * view.scale);
  const [frame, outside] = [new Path2D(), new Path2D()];
  frame.rect(view.left + x, view.top + y, across, down);
  outside.rect(view.left - 1, view.top - 1, width * view.scale + 2, height * view.scale + 2);
  outside.addPath(frame);
  context.fillStyle = `${colourOf("panel")}99`;
  context.fill(outside, "evenodd");
  context.strokeStyle = colourOf("gold");
  context.lineWidth = 1.5 * devicePixelRatio;
  context.stroke(frame);
}

/** @param {PointerEvent} event */
function go(event) {
  if (event.type === "pointerdown") canvas.setPointerCapture(event.pointerId);
  if (!canvas.hasPointerCapture(event.pointerId)) return;
  const [x, y] = [event.offsetX * devicePixelRatio - view.left, event.offsetY * devicePixelRatio - view.top];
  centre([x / view.scale, y / view.scale]);
}

canvas.addEventListener("pointerdown", go);
canvas.addEventListener("pointermove", go);
on(["scan", "view", "tiles"], onceAFrame(draw));
