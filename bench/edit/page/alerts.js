// The one message that floats over the picture.

import { element } from "./dom.js";
import { on } from "./events.js";
import { say } from "./language.js";

/** @typedef {{ label: string, run: () => void }} Choice */

/** @type {{ problem: Problem, action?: Choice, close?: Choice } | null} */
let shown = null;

/**
 * @param {Problem} problem
 * @param {Choice} [action]
 * @param {Choice} [close] in place of the button that only closes it
 */
export function alert(problem, action, close) {
  if (shown?.close && !close) return; // a question stays until it is answered
  shown = { problem, action, close };
  show();
}

/** @param {string} [code] of the only message to close; without it, any that asks nothing of the user */
export function closeAlert(code) {
  if (shown?.close || (code ? shown?.problem.code !== code : shown?.action)) return;
  shown = null;
  show();
}

function show() {
  element("alert").hidden = !shown;
  if (!shown) return;
  element("alert-text").textContent = say(`problem-${shown.problem.code}`);
  element("alert-detail").textContent = shown.problem.detail;
  element("alert-action").hidden = !shown.action;
  element("alert-action").textContent = say(shown.action?.label ?? "");
  element("alert-close").textContent = say(shown.close?.label ?? "close");
}

for (const button of /** @type {const} */ (["action", "close"])) {
  element(`alert-${button}`).addEventListener("click", () => {
    const choice = shown?.[button];
    shown = null;
    show();
    choice?.run();
  });
}
on(["language"], show);
