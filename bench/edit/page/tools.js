// What a stroke or a click on the picture means with each tool.

import { alert } from "./alerts.js";
import { post } from "./api.js";
import { colourOf, typed } from "./dom.js";
import { announce, on } from "./events.js";
import { hand } from "./hand.js";
import { drawPicture, pictureKind } from "./mosaic.js";
import { goToNearest } from "./proposals.js";
import { select, selectedLoss } from "./selection.js";
import { canEdit, ofScan } from "./session.js";
import { GUIDES, change, field, settings, shareOf } from "./settings.js";
import { revisable, revise, step } from "./steps.js";
import { levelFor, placesOver } from "./tiles.js";
import { view, visible } from "./viewport.js";

/** @type {[tool: string, key: string][][]} in the groups of the tool bar */
export const TOOLS = [
  [["pick", "v"]],
  [["brush", "b"], ["eraser", "e"], ["lasso", "l"], ["click", "w"], ["thin", "t"], ["find", "f"]],
  [["copy", "s"], ["colour", "c"], ["line", "n"], ["class", "k"]],
];

const PREPARE_MS = 500; // for which the view must rest before the network is shown it
const PICKING_REACH = 8; // pixels of the screen
const DROPPER_REACH = 5;

/** @param {PointerEvent} event made with Alt, the right button or a pen's eraser */
function takesAway(event) {
  return event.altKey || event.button === 2 || event.button === 5;
}

/** @param {PointerEvent} event */
function picksColour(event) {
  return settings.tool === "colour" && (settings.dropper || event.altKey);
}

/**
 * The stroke that this press begins, with what to do at its end; null if the tool works by clicks.
 * @param {PointerEvent} event
 */
export function beginStroke(event) {
  const { tool, layer } = settings;
  if ((!settings.size && tool !== "lasso") || picksColour(event)) return null;
  const erase = tool === "eraser" || takesAway(event) || field("mode").value === "erase";
  /** @type {Trace} */
  const trace = { dabs: [], closed: tool === "lasso", colour: erase ? "#fff" : traceColour() };
  /** @type {Step} */
  let fields = { action: "mark", erase };
  if (GUIDES.includes(tool)) {
    fields = { action: "guide", guide: tool, erase, colour: field("colour").value, label: Number(field("label").value) };
  } else if (tool === "thin" && !erase) {
    fields = { action: "thin", ...thinOptions() };
  }
  return { trace, finish: () => step({ ...fields, layer, dabs: trace.dabs, closed: trace.closed }, trace) };
}

function traceColour() {
  if (settings.tool === "colour") return field("colour").value;
  if (settings.tool === "class") return document.querySelector("#classes :checked")?.getAttribute("data-colour") ?? "";
  return settings.tool === "line" ? "#111" : colourOf(settings.layer);
}

export function thinOptions() {
  return { tone: field("tone").value, width: Number(field("width").value), strength: shareOf("strength") };
}

/**
 * @param {Point} at
 * @param {PointerEvent} event
 */
export function click(at, event) {
  if (picksColour(event)) pickColour(at);
  else if (settings.tool === "click") selectByClick(at, event);
  else if (settings.tool === "copy") copyFrom(at);
  else if (settings.tool === "find") goToNearest(at);
  else select(at, settings.layer, (PICKING_REACH * devicePixelRatio) / view.scale);
}

/**
 * @param {Point} at
 * @param {PointerEvent} event
 */
function selectByClick(at, event) {
  const mode = takesAway(event) ? "erase" : event.shiftKey ? "add" : field("click").value;
  if (mode !== "new" && hand.clicks.length && revisable("click")) {
    hand.clicks = [...hand.clicks, [...at, mode === "add"]];
    revise("click", { clicks: hand.clicks });
  } else if (mode === "erase") {
    alert({ code: "click-first", detail: "" });
  } else {
    hand.clicks = [[...at, true]];
    step({ action: "click", view: visible(), clicks: hand.clicks });
  }
  announce("hand");
}

/** @param {Point} at becomes the middle of the source */
function copyFrom(at) {
  const loss = selectedLoss();
  if (!loss) return alert({ code: "select-first", detail: "" });
  const [x, y, width, height] = loss.box;
  const shift = [Math.round(at[0] - x - width / 2), Math.round(at[1] - y - height / 2)];
  step({ action: "choose", layer: "loss", at: loss.at, method: loss.recipe.method, copied_from: shift });
}

/**
 * The median of a few pixels of the screen, since worn paint is full of flecks. It is read from the tiles,
 * as the stage has outlines and guides over them.
 * @param {Point} at
 */
function pickColour(at) {
  const reach = Math.min(Math.round((DROPPER_REACH * devicePixelRatio) / view.scale), 2);
  const side = 2 * reach + 1;
  const canvas = Object.assign(document.createElement("canvas"), { width: side, height: side });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const [x, y] = at.map((value) => Math.max(Math.floor(value) - reach, 0));
  for (const place of placesOver([x, y, side, side], levelFor(view.scale))) {
    drawPicture(context, { left: -x, top: -y, scale: 1 }, place, pictureKind(place, settings.original));
  }
  const { data } = context.getImageData(0, 0, side, side);
  const medians = [0, 1, 2].map((band) => {
    const levels = data.filter((_, index) => index % 4 === band && data[index - band + 3] > 0).sort();
    return levels[levels.length >> 1] ?? 0;
  });
  field("colour").value = `#${medians.map((level) => level.toString(16).padStart(2, "0")).join("")}`;
  change({ dropper: false });
}

let preparing = 0;
on(["settings", "view", "scan"], () => {
  clearTimeout(preparing);
  if (settings.tool !== "click" || !canEdit() || hand.clicks.length) return;
  preparing = setTimeout(() => post(ofScan("prepare-clicks"), { view: visible() }).catch(() => {}), PREPARE_MS);
});
on(["settings"], () => {
  if (settings.tool !== "click") hand.clicks = [];
  const pointing = settings.tool === "pick" || settings.tool === "find";
  typed("hand", HTMLCanvasElement).style.cursor = settings.panning ? "grab" : pointing ? "default" : "crosshair";
});
