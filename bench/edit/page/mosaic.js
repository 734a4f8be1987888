// Drawing tiles onto a canvas, for the stage and for the overview.

import { colourOf } from "./dom.js";
import { session } from "./session.js";
import { COARSEST, TILE, revisionOf, tileAt } from "./tiles.js";

/** @typedef {import("./tiles.js").Place} Place */
/** @typedef {{ left: number, top: number, scale: number }} View */

/**
 * @param {Place} place
 * @param {boolean} original
 */
export function pictureKind(place, original) {
  return original || !revisionOf("repaired", place) ? "original" : "repaired";
}

/**
 * Until the tile has come, the nearest coarser one stands in.
 * @param {CanvasRenderingContext2D} context
 * @param {View} view
 * @param {Place} place
 * @param {"original" | "repaired" | "guides"} kind
 */
export function drawPicture(context, view, place, kind) {
  const side = TILE << place.level;
  const [x, y] = [place.column * side, place.row * side];
  const width = Math.min(side, (session.scan?.width ?? 0) - x);
  const height = Math.min(side, (session.scan?.height ?? 0) - y);
  for (let level = place.level; level <= COARSEST; level++) {
    const above = { level, column: place.column >> (level - place.level), row: place.row >> (level - place.level) };
    const picture = (tileAt(kind, above) ?? (kind === "repaired" ? tileAt("original", above) : null))?.picture;
    if (!picture) continue;
    const step = 1 << level;
    // On whole pixels of the screen, or hairlines would show between the tiles.
    const [left, right] = [x, x + width].map((edge) => Math.round(view.left + edge * view.scale));
    const [top, bottom] = [y, y + height].map((edge) => Math.round(view.top + edge * view.scale));
    context.imageSmoothingEnabled = level > 0 || view.scale < 3;
    const source = /** @type {const} */ ([(x / step) % TILE, (y / step) % TILE, width / step, height / step]);
    context.drawImage(picture, ...source, left, top, right - left, bottom - top);
    return;
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {View} view
 * @param {Place} place
 * @param {Partial<Record<Flag, [area: number, edge: number]>>} opacities
 */
export function drawMarks(context, view, place, opacities) {
  const marks = tileAt("marks", place)?.marks ?? {};
  const scale = view.scale * (1 << place.level);
  context.save();
  context.setTransform(scale, 0, 0, scale, view.left + place.column * TILE * scale, view.top + place.row * TILE * scale);
  context.lineWidth = (1.2 * devicePixelRatio) / scale;
  for (const flag of /** @type {Flag[]} */ (Object.keys(opacities))) {
    const [paths, [area, edge]] = [marks[flag], opacities[flag] ?? [0, 0]];
    context.fillStyle = context.strokeStyle = colourOf(flag === "waiting" ? "text" : flag);
    context.globalAlpha = area;
    if (paths && area) context.fill(paths.area);
    context.globalAlpha = edge;
    if (paths && edge) context.stroke(paths.edge);
  }
  context.restore();
}
