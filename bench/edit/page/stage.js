// The large picture, with its marks and guides.

import { cleared, element, onceAFrame, typed } from "./dom.js";
import { on } from "./events.js";
import { dropTraces } from "./hand.js";
import { drawMarks, drawPicture, pictureKind } from "./mosaic.js";
import { session } from "./session.js";
import { GUIDES, settings } from "./settings.js";
import { isCurrent, levelFor, placesOver, revisionOf, tileAt, wish } from "./tiles.js";
import { view, visible } from "./viewport.js";

/** @typedef {import("./tiles.js").Kind} Kind */
/** @typedef {import("./tiles.js").Place} Place */

const canvas = typed("picture", HTMLCanvasElement);
let stale = true;

function inView() {
  const places = placesOver(visible(), levelFor(view.scale));
  const guiding = GUIDES.includes(settings.tool) && settings.outlines && !settings.original;
  return { places, changed: places.filter((place) => revisionOf("marks", place)), guiding };
}

function draw() {
  const [context, { places, changed, guiding }] = [cleared(canvas), inView()];
  for (const place of places) drawPicture(context, view, place, pictureKind(place, settings.original));
  for (const place of changed) {
    context.globalAlpha = 0.5;
    if (guiding) drawPicture(context, view, place, "guides");
    context.globalAlpha = 1;
    if (!settings.original) drawMarks(context, view, place, opacities());
  }
}

/** Ask for the tiles that the view needs, and return those that have not come yet. */
function askForTiles() {
  const { places, changed, guiding } = inView();
  /** @type {(kind: Kind, places: Place[]) => [Kind, Place][]} */
  const all = (kind, places) => places.map((place) => [kind, place]);
  const needed = [
    ...all("marks", changed),
    ...all("guides", guiding ? changed : []),
    ...places.flatMap((place) => all(pictureKind(place, settings.original), [place])),
  ];
  wish("stage", [...needed, ...all("original", changed)]); // the original must be there when its key is pressed
  return needed.filter((tile) => !isCurrent(...tile));
}

function frame() {
  if (!session.scan || !session.state) return;
  const missing = askForTiles();
  if (stale) draw();
  stale = false;
  const overlays = missing.filter(([kind]) => kind === "marks" || kind === "guides");
  dropTraces(Math.min(session.state.revision, ...overlays.map((tile) => tileAt(...tile)?.revision ?? 0)));
  const repairing = session.state.waiting && !session.state.paused;
  element("stage").ariaBusy = String(missing.length > 0 || session.unsent > 0 || repairing);
}

/** @returns {Parameters<typeof drawMarks>[3]} */
function opacities() {
  const [area, edge] = [settings.changes ? 0.55 : 0, settings.outlines ? 1 : 0];
  return { stain: [area, edge], loss: [area, edge], waiting: [0.3, 0], proposed: [0, edge] };
}

const nextFrame = onceAFrame(frame);
let known = "";

on(["scan", "view", "tiles", "settings"], () => {
  element("stage").ariaBusy = "true";
  stale = true;
  nextFrame();
});
on(["state"], () => {
  const now = [session.state?.revision, session.state?.paused, session.unsent].join();
  if (now === known || !session.state) return;
  known = now;
  element("stage").ariaBusy = "true";
  if (!session.opening) askForTiles();
  nextFrame();
});
