// Sending steps, and revising the last one while its sliders move or further clicks are made.

import { announce, on } from "./events.js";
import { dropTraces, hand } from "./hand.js";
import { select } from "./selection.js";
import { send, session } from "./session.js";
import { field, settings } from "./settings.js";

const SLOW = ["click", "similar", "find"];

/** @type {{ step: Step, queued: boolean, head?: string | null } | null} with the current step after it */
let last = null;

/**
 * @param {Step} fields
 * @param {Trace} [trace] is drawn until the tiles show the step
 */
export async function step(fields, trace) {
  const id = crypto.getRandomValues(new Uint32Array(2)).join("-");
  /** @type {NonNullable<typeof last>} */
  const mine = { step: { id, layer: settings.layer, method: field("method").value, ...fields }, queued: false };
  last = mine;
  if (fields.action !== "click") hand.clicks = [];
  const answer = await send("step", mine.step, SLOW.includes(fields.action));
  mine.head = session.state?.head; // an earlier step's, if this one marked nothing
  if (!answer) hand.clicks = [];
  if (trace && answer) trace.revision = answer.revision;
  else if (trace) hand.traces.delete(trace);
  dropTraces();
  announce("hand");
  if (answer?.at) await select(answer.at, /** @type {Layer} */ (mine.step.layer));
}

/**
 * The last step, if it has this action and nothing has been undone or done elsewhere since.
 * @param {string} action
 */
export function revisable(action) {
  if (last?.step.action !== action) return null;
  return last.head === undefined || [last.step.id, last.head].includes(session.state?.head) ? last.step : null;
}

/**
 * Do the last step again with other values. Of those that come while the server is busy, only the latest is sent.
 * @param {string} action
 * @param {object} fields
 */
export async function revise(action, fields) {
  const mine = last;
  if (!mine || !revisable(action)) return;
  mine.step = { ...mine.step, ...fields };
  if (mine.queued) return;
  mine.queued = true;
  const answer = await send("step", () => {
    mine.queued = false;
    return mine.step;
  }, SLOW.includes(action));
  mine.queued &&= answer !== null;
  if (!answer) hand.clicks.pop(); // or it would be refused again with every further one
  if (answer?.at) await select(answer.at, /** @type {Layer} */ (mine.step.layer));
}

/** @param {"undo" | "redo"} direction */
export function travel(direction) {
  forget();
  return send(direction);
}

function forget() {
  last = null;
  hand.clicks = [];
}

on(["scan"], forget);
// Or the settings for the next stroke would always change this one too.
on(["tool"], () => revisable("thin") && forget());
