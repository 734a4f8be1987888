// Fetching and keeping tiles. Drawing takes whatever is here, and never waits.

import { request } from "./api.js";
import { announce, on } from "./events.js";
import { pathsOf } from "./outlines.js";
import { ofScan, session } from "./session.js";

export const TILE = 512;
export const COARSEST = 8;
const BLOCK = 256;
const MOST_KEPT = 300;
const MOST_REQUESTS = 3; // a browser opens six connections to a server, and steps need theirs
const RETRY_MS = 2000;

/** @typedef {"original" | "repaired" | "marks" | "guides"} Kind */
/** @typedef {{ level: number, column: number, row: number }} Place */
/** @typedef {{ revision: number, picture?: ImageBitmap, marks?: import("./outlines.js").Marks }} Tile */

/** @type {Map<string, Tile>} with the most recently used last */
let kept = new Map();
/** @type {Map<string, [Kind, Place][]>} by who wants them */
const wishes = new Map();
/** @type {Set<string>} */
const underWay = new Set();

/** @type {(kind: Kind, place: Place) => string} */
const pathOf = (kind, { level, column, row }) => ofScan(`tiles/${kind}/${level}/${column}/${row}`);

/** @param {number} scale pixels of the screen for one of the scan */
export function levelFor(scale) {
  return Math.min(Math.max(Math.floor(-Math.log2(scale) + 0.2), 0), COARSEST);
}

/**
 * @param {Rectangle} rectangle
 * @param {number} level
 */
export function placesOver([x, y, width, height], level) {
  const side = TILE << level;
  /** @type {Place[]} */
  const places = [];
  for (let row = Math.floor(y / side); row * side < y + height; row++) {
    for (let column = Math.floor(x / side); column * side < x + width; column++) places.push({ level, column, row });
  }
  return places;
}

/**
 * When it last changed; 0 if it never has.
 * @param {Kind} kind
 * @param {Place} place
 */
export function revisionOf(kind, { level, column, row }) {
  const which = kind === "repaired" ? 1 : 0;
  const count = (TILE << level) / BLOCK;
  const bottom = Math.min((row + 1) * count, (session.scan?.height ?? 0) / BLOCK);
  const right = Math.min((column + 1) * count, (session.scan?.width ?? 0) / BLOCK);
  let latest = 0;
  for (let y = row * count; y < bottom; y++) {
    for (let x = column * count; x < right; x++) {
      latest = Math.max(latest, session.blocks.get(`${y},${x}`)?.[which] ?? 0);
    }
  }
  return latest;
}

/**
 * The tile as it was last fetched, which may be out of date.
 * @param {Kind} kind
 * @param {Place} place
 */
export function tileAt(kind, place) {
  const path = pathOf(kind, place);
  const tile = kept.get(path);
  if (tile && kept.delete(path)) kept.set(path, tile);
  return tile;
}

/**
 * @param {Kind} kind
 * @param {Place} place
 */
export function isCurrent(kind, place) {
  const tile = kept.get(pathOf(kind, place));
  return kind === "original" ? tile !== undefined : (tile?.revision ?? 0) >= revisionOf(kind, place);
}

/**
 * Replace what `who` asked for before. The first are fetched first.
 * @param {string} who
 * @param {[Kind, Place][]} tiles
 */
export function wish(who, tiles) {
  wishes.set(who, tiles);
  fetchMore();
}

function fetchMore() {
  for (const [kind, place] of [...wishes.values()].flat()) {
    if (underWay.size >= MOST_REQUESTS) return;
    if (!underWay.has(pathOf(kind, place)) && !isCurrent(kind, place)) fetchTile(kind, place);
  }
}

/**
 * @param {Kind} kind
 * @param {Place} place
 */
async function fetchTile(kind, place) {
  const [path, store, revision] = [pathOf(kind, place), kept, session.state?.revision ?? 0];
  underWay.add(path);
  try {
    const response = await request(path);
    const content =
      kind === "marks"
        ? { marks: pathsOf(new Uint8Array(await response.arrayBuffer()), TILE) }
        : { picture: await createImageBitmap(await response.blob()) };
    store.get(path)?.picture?.close();
    store.set(path, { revision, ...content });
    for (const [oldest, tile] of [...store].slice(0, -MOST_KEPT)) {
      tile.picture?.close();
      store.delete(oldest);
    }
    announce("tiles");
  } catch {
    await new Promise((resume) => setTimeout(resume, RETRY_MS)); // session.js tells the user why
  }
  underWay.delete(path);
  fetchMore();
}

on(["scan"], () => {
  kept = new Map();
  wishes.clear();
});
