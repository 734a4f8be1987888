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

function draw() {
  if (!session.scan || !session.state) return;
  const context = cleared(canvas);
  const places = placesOver(visible(), levelFor(view.scale));
  const changed = places.filter(revisionOf);
  const guiding = GUIDES.includes(settings.tool) && settings.outlines && !settings.original;

  for (const place of places) drawPicture(context, view, place, pictureKind(place, settings.original));
  for (const place of changed) {
    context.globalAlpha = 0.5;
    if (guiding) drawPicture(context, view, place, "guides");
    context.globalAlpha = 1;
    if (!settings.original) drawMarks(context, view, place, opacities());
  }

  /** @type {(kind: Kind, places: Place[]) => [Kind, Place][]} */
  const all = (kind, places) => places.map((place) => [kind, place]);
  const needed = [
    ...all("marks", changed),
    ...all("guides", guiding ? changed : []),
    ...places.flatMap((place) => all(pictureKind(place, settings.original), [place])),
  ];
  wish("stage", [...needed, ...all("original", changed)]); // the original must be there when its key is pressed

  const overlays = needed.filter(([kind, place]) => ["marks", "guides"].includes(kind) && !isCurrent(kind, place));
  dropTraces(Math.min(session.state.revision, ...overlays.map((tile) => tileAt(...tile)?.revision ?? 0)));
  const settled = needed.every((tile) => isCurrent(...tile)) && !session.unsent;
  element("stage").ariaBusy = String(!settled || (session.state.waiting && !session.state.paused));
}

/** @returns {Parameters<typeof drawMarks>[3]} */
function opacities() {
  const [area, edge] = [settings.changes ? 0.55 : 0, settings.outlines ? 1 : 0];
  return { stain: [area, edge], loss: [area, edge], waiting: [0.3, 0], proposed: [0, edge] };
}

const redraw = onceAFrame(draw);
let drawnFor = "";
on(["scan", "view", "tiles", "settings"], () => {
  element("stage").ariaBusy = "true";
  redraw();
});
on(["state"], () => {
  const now = [session.state?.revision, session.state?.paused, session.unsent].join();
  if (now === drawnFor) return;
  drawnFor = now;
  element("stage").ariaBusy = "true";
  redraw();
});
