// The tool in hand and its options. Those that have a control are read from the form.

import { typed } from "./dom.js";
import { announce } from "./events.js";

export const form = typed("settings", HTMLFormElement);
export const GUIDES = ["colour", "line", "class"];
const LARGEST = 512;

/** @type {Record<string, number>} the diameter of each brush, in the scan's pixels */
const sizes = { brush: 16, eraser: 16, thin: 64, colour: 6, line: 2, class: 32 };

export const settings = {
  tool: "brush",
  dropper: false,
  original: false,
  changes: false,
  outlines: true,
  panning: false,
  /** 0 for a tool that is no brush */
  get size() {
    return sizes[this.tool] ?? 0;
  },
  set size(size) {
    if (this.size) sizes[this.tool] = Math.min(Math.max(Math.round(size), 1), LARGEST);
  },
  get layer() {
    return /** @type {Layer} */ (field("layer").value);
  },
};

/** @param {string} name */
export function field(name) {
  return /** @type {{ value: string }} */ (form.elements.namedItem(name));
}

/** @param {string} name of a slider that runs to 100 */
export function shareOf(name) {
  return Number(field(name).value) / 100;
}

/** @param {Partial<typeof settings>} changes */
export function change(changes = {}) {
  Object.assign(settings, changes);
  announce("settings");
}

/** @param {string} tool */
export function takeTool(tool) {
  field("mode").value = "add";
  field("click").value = "new";
  announce("tool");
  change({ tool, dropper: false });
}
