// Which part of the scan is on the screen. A point of the stage is counted in the screen's own pixels.

import { element } from "./dom.js";
import { announce, on } from "./events.js";
import { session } from "./session.js";

const MOST_SCALE = 64;
const MARGIN = 24;
const stage = element("stage");

/** The scan's pixel (x, y) lies at (left + x * scale, top + y * scale). */
export const view = { left: 0, top: 0, scale: 1 };
let fitted = "";

/** @returns {Point} */
function size() {
  return [stage.clientWidth * devicePixelRatio, stage.clientHeight * devicePixelRatio];
}

/** @returns {Point} */
function extent() {
  return [session.scan?.width ?? 1, session.scan?.height ?? 1];
}

/** @param {Point} sides */
function scaleToFit([width, height]) {
  const room = size().map((side) => Math.max(side - 2 * MARGIN * devicePixelRatio, 1));
  return Math.min(room[0] / width, room[1] / height, MOST_SCALE);
}

/**
 * @param {MouseEvent} event
 * @returns {Point}
 */
export function onStage(event) {
  const { left, top } = stage.getBoundingClientRect();
  return [(event.clientX - left - stage.clientLeft) * devicePixelRatio, (event.clientY - top) * devicePixelRatio];
}

/**
 * @param {Point} point of the stage
 * @returns {Point}
 */
export function onScan([x, y]) {
  return [(x - view.left) / view.scale, (y - view.top) / view.scale];
}

/** @returns {Rectangle} the scan's pixels that are on the screen */
export function visible() {
  const [left, top] = onScan([0, 0]).map((value) => Math.max(Math.floor(value), 0));
  const [right, bottom] = onScan(size()).map((value, axis) => Math.min(Math.ceil(value), extent()[axis]));
  return [left, top, right - left, bottom - top];
}

/**
 * Some of the scan always stays in sight.
 * @param {number} across
 * @param {number} down
 */
export function pan(across, down) {
  [view.left, view.top] = [view.left + across, view.top + down].map((start, axis) => {
    const length = extent()[axis] * view.scale;
    const kept = Math.min(length, size()[axis] / 4);
    return Math.min(Math.max(start, kept - length), size()[axis] - kept);
  });
  announce("view");
}

/**
 * @param {number} factor
 * @param {Point} point of the stage that stays in place
 */
export function zoom(factor, point = [size()[0] / 2, size()[1] / 2]) {
  const [x, y] = onScan(point);
  view.scale = Math.min(Math.max(view.scale * factor, Math.min(scaleToFit(extent()) / 2, 1)), MOST_SCALE);
  pan(point[0] - x * view.scale - view.left, point[1] - y * view.scale - view.top);
}

/** @param {Point} point of the scan */
export function centre([x, y], scale = view.scale) {
  view.scale = scale;
  pan(size()[0] / 2 - x * scale - view.left, size()[1] / 2 - y * scale - view.top);
}

export function fit() {
  centre([extent()[0] / 2, extent()[1] / 2], scaleToFit(extent()));
}

/**
 * Bring a rectangle into sight at a size at which it can be judged, unless it is so already.
 * @param {Rectangle} rectangle
 */
export function reveal([x, y, width, height]) {
  const [left, top, across, down] = visible();
  const inSight = x >= left && y >= top && x + width <= left + across && y + height <= top + down;
  const scale = Math.min(scaleToFit([1.5 * width, 1.5 * height]), Math.max(view.scale, 2 * devicePixelRatio));
  if (!inSight || view.scale < scale / 2) centre([x + width / 2, y + height / 2], scale);
}

on(["scan"], () => {
  const scan = `${session.index} ${extent()}`;
  if (scan !== fitted) fit();
  fitted = scan;
});

let lastSize = size();
new ResizeObserver(() => {
  pan((size()[0] - lastSize[0]) / 2, (size()[1] - lastSize[1]) / 2);
  lastSize = size();
}).observe(stage);
