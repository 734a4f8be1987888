// Going through the detector's proposals, the largest first.

import { get } from "./api.js";
import { element } from "./dom.js";
import { on } from "./events.js";
import { say } from "./language.js";
import { selection, show } from "./selection.js";
import { ofScan, session } from "./session.js";
import { settings, shareOf } from "./settings.js";
import { step } from "./steps.js";
import { reveal, visible } from "./viewport.js";

/** @type {Part[]} */
let parts = [];
let position = 0;
let listed = "";

export function find() {
  position = 0;
  return step({ action: "find", view: visible(), sensitivity: shareOf("sensitivity") });
}

/** @param {boolean} accept */
export function decide(accept) {
  const [part] = parts.splice(position, 1);
  if (!part) return;
  step({ action: "decide", layer: part.layer, at: part.at, accept });
  goTo(position);
}

/** @param {boolean} accept */
export function decideAll(accept) {
  return step({ action: "decide", accept });
}

/** @param {number} count */
export function skip(count) {
  goTo(position + count);
}

/** @param {Point} point */
export function goToNearest([x, y]) {
  const distances = parts.map(({ box: [left, top, width, height] }) => Math.hypot(left + width / 2 - x, top + height / 2 - y));
  goTo(distances.indexOf(Math.min(...distances)), false);
}

/** @param {number} index */
function goTo(index, move = true) {
  position = parts.length && (index + parts.length) % parts.length;
  show(parts[position] ?? null, true);
  if (move && parts.length) reveal(parts[position].box);
  describe();
}

function describe() {
  element("proposal").hidden = !parts.length;
  element("proposal-count").textContent = parts.length ? say("proposal", position + 1, parts.length) : "";
}

async function list() {
  if (settings.tool !== "find") {
    listed = "";
    if (selection.proposed) show(null);
    return;
  }
  const path = ofScan(`proposals?layer=${settings.layer}`);
  const now = `${path} ${session.state?.revision}`;
  if (now === listed || session.unsent || !session.scan) return;
  listed = now;
  /** @type {Part[]} */
  const found = await get(path).catch(() => []);
  if (now !== listed || session.unsent) return;
  parts = found;
  goTo(position, false);
}

on(["state", "settings"], list);
on(["language"], describe);
