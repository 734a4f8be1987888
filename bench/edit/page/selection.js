// The one loss, stain or proposal that the panel's buttons act on.

import { get } from "./api.js";
import { announce, on } from "./events.js";
import { ofScan, session } from "./session.js";

export const selection = {
  /** @type {Part | null} */
  part: null,
  proposed: false,
};

let asked = 0;
let revision = 0;
/** @type {[Point, Layer] | null} */
let wanted = null;

/**
 * Whatever is marked at or very near this point, and rather in `layer` than in the other.
 * @param {Point} at
 * @param {Layer} layer
 * @param {number} reach in the scan's pixels
 */
export async function select(at, layer, reach = 0) {
  const mine = ++asked;
  wanted = [at, layer];
  const query = `x=${Math.floor(at[0])}&y=${Math.floor(at[1])}&layer=${layer}&reach=${Math.min(Math.round(reach), 256)}`;
  const part = await get(ofScan(`part?${query}`)).catch(() => null);
  if (mine === asked) show(part);
}

/** @param {Part | null} part */
export function show(part, proposed = false) {
  asked += 1;
  wanted = part && !proposed ? [part.at, part.layer] : null;
  Object.assign(selection, { part, proposed });
  announce("selection");
}

/** The selected loss, if there is one. */
export function selectedLoss() {
  const { part } = selection;
  return part?.recipe && part.layer === "loss" ? { ...part, recipe: part.recipe } : null;
}

on(["scan"], () => show(null));
on(["state"], () => {
  if (revision === session.state?.revision) return;
  revision = session.state?.revision ?? 0;
  if (wanted) select(...wanted);
});
