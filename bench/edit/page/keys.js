// The keyboard, and the list of keys in the help.

import { commands } from "./commands.js";
import { element, make } from "./dom.js";
import { change } from "./settings.js";
import { TOOLS } from "./tools.js";

/** @type {Record<string, string>} Ctrl stands for a Mac's Command too. */
const KEYS = {
  ...Object.fromEntries(TOOLS.flat().map(([tool, key]) => [key, `tool-${tool}`])),
  i: "dropper",
  x: "other-layer",
  "[": "smaller",
  "]": "larger",
  a: "changes",
  h: "outlines",
  "+": "zoom-in",
  "=": "zoom-in",
  "-": "zoom-out",
  0: "fit",
  1: "actual",
  arrowleft: "left",
  arrowright: "right",
  arrowup: "up",
  arrowdown: "down",
  ",": "previous-fill",
  ".": "next-fill",
  enter: "accept",
  delete: "remove",
  backspace: "remove",
  escape: "escape",
  pageup: "previous-scan",
  pagedown: "next-scan",
  "?": "help",
  "ctrl z": "undo",
  "ctrl shift z": "redo",
  "ctrl y": "redo",
  "ctrl s": "export",
  "ctrl =": "zoom-in",
  "ctrl -": "zoom-out",
  "ctrl 0": "fit",
};
/** @type {Record<string, "original" | "panning">} */
const HELD = { o: "original", "\\": "original", " ": "panning" };
const REPEATING = ["smaller", "larger", "zoom-in", "zoom-out", "left", "right", "up", "down", "undo", "redo"];
const HELP = ["move", "zoom", "original", "views", "tools", "size", "layer", "straight", "erase", "fills", "proposals", "undo", "export", "scans"];

/** @param {KeyboardEvent} event */
function keyOf(event) {
  // A Chinese input method or another alphabet gives no Latin letter, but the key's place is known.
  const foreign = event.key === "Process" || /^[^ -~]$/.test(event.key);
  return (foreign ? event.code.replace(/^(Key|Digit)/, "") : event.key).toLowerCase();
}

/**
 * A control that was reached with Tab keeps the keys that work it.
 * @param {KeyboardEvent} event
 */
function belongsToControl({ target, key }) {
  const control = target instanceof Element && target.matches("input, select, button");
  return document.querySelector("dialog[open]") || (control && /^(Arrow.*|Enter| |Page.*)$/.test(key));
}

addEventListener("keydown", (event) => {
  if (belongsToControl(event) || (event.altKey && !/^[[\]\\]$/.test(event.key))) return;
  const ctrl = (event.ctrlKey || event.metaKey) && !event.altKey;
  const key = ctrl ? `ctrl ${event.shiftKey ? "shift " : ""}${keyOf(event)}` : keyOf(event);
  if (!HELD[key] && !KEYS[key]) return;
  event.preventDefault();
  if (event.repeat && !REPEATING.includes(KEYS[key])) return;
  if (HELD[key]) change({ [HELD[key]]: true });
  else commands[KEYS[key]]();
});
addEventListener("keyup", (event) => {
  if (HELD[keyOf(event)]) change({ [HELD[keyOf(event)]]: false });
});
addEventListener("blur", () => change({ original: false, panning: false }));

const original = element("original");
for (const type of ["pointerdown", "keydown"]) {
  original.addEventListener(type, (event) => {
    if (!(event instanceof KeyboardEvent) || event.key === " " || event.key === "Enter") change({ original: true });
  });
}
for (const type of ["pointerup", "pointerleave", "keyup"]) original.addEventListener(type, () => change({ original: false }));

element("keys").append(
  ...HELP.flatMap((name) => [make("dt", { "data-text": `does-${name}` }), make("dd", { "data-text": `keys-${name}` })]),
);
