// What follows the user's hand at once, on a canvas of its own: strokes, the brush's ring and the selection.

import { cleared, colourOf, onceAFrame, typed } from "./dom.js";
import { announce, on } from "./events.js";
import { selection } from "./selection.js";
import { settings } from "./settings.js";
import { view } from "./viewport.js";

const canvas = typed("hand", HTMLCanvasElement);

export const hand = {
  /** @type {Point | null} on the scan */
  at: null,
  /** @type {Set<Trace>} */
  traces: new Set(),
  /** @type {[x: number, y: number, adds: boolean][]} of the one-click selection that is being refined */
  clicks: [],
};

let shown = 0;

/** @param {number} revision up to which the tiles show all steps */
export function dropTraces(revision = shown) {
  shown = revision;
  for (const trace of hand.traces) {
    if ((trace.revision ?? Infinity) <= revision && hand.traces.delete(trace)) announce("hand");
  }
}

function draw() {
  const context = cleared(canvas);
  if (settings.original) return;
  context.setTransform(view.scale, 0, 0, view.scale, view.left, view.top);
  const pixel = devicePixelRatio / view.scale;

  /** @type {(path: Path2D, colour: string) => void} with a dark border, to show on any paint */
  const outline = (path, colour) => {
    Object.assign(context, { strokeStyle: "#0009", lineWidth: 3 * pixel });
    context.stroke(path);
    Object.assign(context, { strokeStyle: colour, lineWidth: 1.25 * pixel });
    context.stroke(path);
  };

  for (const trace of hand.traces) {
    const path = trace.closed ? polygon(trace.dabs) : swept(trace.dabs);
    context.fillStyle = trace.colour;
    context.globalAlpha = trace.closed ? 0.2 : 0.5;
    context.fill(path);
    context.globalAlpha = 1;
    if (trace.closed) outline(path, trace.colour);
  }
  if (selection.part && settings.outlines) outline(corners(selection.part.box, pixel), "#fff");
  for (const [x, y, adds] of hand.clicks) {
    const dot = swept([[x, y, 4 * pixel]]);
    context.fillStyle = adds ? "#fff" : colourOf("seal");
    context.fill(dot);
    outline(dot, context.fillStyle);
  }
  if (hand.at && settings.size && !settings.dropper) outline(swept([[...hand.at, settings.size / 2]]), "#fff");
  if (hand.at && settings.tool === "copy" && selection.part) {
    const [, , width, height] = selection.part.box;
    outline(corners([hand.at[0] - width / 2, hand.at[1] - height / 2, width, height], pixel), colourOf("gold"));
  }
}

/** @param {number[][]} points */
function polygon(points) {
  const path = new Path2D();
  for (const [x, y] of points) path.lineTo(x, y);
  path.closePath();
  return path;
}

/** @param {Dab[]} dabs */
function swept(dabs) {
  const path = new Path2D();
  for (const [index, [x, y, radius]] of dabs.entries()) {
    const [fromX, fromY, fromRadius] = dabs[index - 1] ?? dabs[0];
    const side = Math.atan2(y - fromY, x - fromX) - Math.PI / 2;
    path.moveTo(x + radius * Math.cos(side), y + radius * Math.sin(side));
    path.arc(x, y, radius, side, side + Math.PI);
    path.arc(fromX, fromY, fromRadius, side + Math.PI, side + 2 * Math.PI);
    path.closePath();
  }
  return path;
}

/**
 * @param {Rectangle} box
 * @param {number} pixel
 */
function corners([left, top, width, height], pixel) {
  const [path, gap, length] = [new Path2D(), 6 * pixel, 9 * pixel];
  for (const [x, across] of [[left - gap, length], [left + width + gap, -length]]) {
    for (const [y, down] of [[top - gap, length], [top + height + gap, -length]]) {
      path.moveTo(x + across, y);
      path.lineTo(x, y);
      path.lineTo(x, y + down);
    }
  }
  return path;
}

on(["hand", "view", "selection", "settings"], onceAFrame(draw));
on(["scan"], () => hand.traces.clear());
