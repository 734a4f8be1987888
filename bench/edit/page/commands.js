// Everything that a button or a key can do, by name.

import { closeAlert } from "./alerts.js";
import { element, elements, typed } from "./dom.js";
import { exportScan } from "./export.js";
import { goToScan, listScans } from "./folder.js";
import { switchLanguage } from "./language.js";
import { remember } from "./memory.js";
import { offer } from "./offer.js";
import { abandonStroke } from "./pointer.js";
import { decide, decideAll, find, skip } from "./proposals.js";
import { selectedLoss, selection, show } from "./selection.js";
import { interrupt, session } from "./session.js";
import { change, field, settings, shareOf, takeTool } from "./settings.js";
import { step, travel } from "./steps.js";
import { TOOLS } from "./tools.js";
import { fit, pan, view, visible, zoom } from "./viewport.js";

const PAN = 160;

/** @param {number} count */
function stepThrough(count) {
  if (settings.tool === "find") return skip(count);
  const loss = selectedLoss();
  if (!loss) return;
  // It is counted on at once, so that quick presses add up.
  const { recipe } = loss;
  recipe.alternative = (recipe.alternative + count + offer.alternatives) % offer.alternatives;
  step({ action: "choose", layer: "loss", at: loss.at, method: recipe.method, alternative: recipe.alternative });
}

/** @param {Step} fields */
function onSelection(fields) {
  const { part, proposed } = selection;
  if (part && !proposed) step({ ...fields, layer: part.layer, at: part.at });
}

/** @param {number} direction */
function resize(direction) {
  change({ size: settings.size + direction * Math.max(1, settings.size / 5) });
}

/** @type {Record<string, () => unknown>} */
export const commands = {
  ...Object.fromEntries(TOOLS.flat().map(([tool]) => [`tool-${tool}`, () => takeTool(tool)])),
  dropper: () => change({ tool: "colour", dropper: !settings.dropper }),
  "other-layer": () => {
    field("layer").value = settings.layer === "loss" ? "stain" : "loss";
    change();
  },
  larger: () => resize(1),
  smaller: () => resize(-1),

  changes: () => change({ changes: !settings.changes }),
  outlines: () => change({ outlines: !settings.outlines }),
  "zoom-in": () => zoom(Math.SQRT2),
  "zoom-out": () => zoom(Math.SQRT1_2),
  fit,
  actual: () => zoom(1 / view.scale),
  left: () => pan(PAN, 0),
  right: () => pan(-PAN, 0),
  up: () => pan(0, PAN),
  down: () => pan(0, -PAN),

  undo: () => travel("undo"),
  redo: () => travel("redo"),
  "previous-fill": () => stepThrough(-1),
  "next-fill": () => stepThrough(1),
  grow: () => onSelection({ action: "grow", pixels: 1 }),
  shrink: () => onSelection({ action: "grow", pixels: -1 }),
  remove: () => (settings.tool === "find" ? decide(false) : onSelection({ action: "remove" })),
  "grow-all": () => step({ action: "grow", pixels: 1, view: visible() }),
  "shrink-all": () => step({ action: "grow", pixels: -1, view: visible() }),
  "refill-all": () => step({ action: "choose", layer: "loss", view: visible() }),
  similar: () => step({ action: "similar", view: visible(), sensitivity: shareOf("likeness") }),

  find,
  accept: () => settings.tool === "find" && decide(true),
  reject: () => decide(false),
  skip: () => skip(1),
  "accept-all": () => decideAll(true),
  "reject-all": () => decideAll(false),

  cancel: () => interrupt("cancel"),
  resume: () => interrupt("resume"),
  escape: () => {
    if (abandonStroke()) return;
    if (session.state?.task) return interrupt("cancel");
    closeAlert();
    show(null);
  },
  export: exportScan,
  scans: listScans,
  "previous-scan": () => goToScan(session.index - 1),
  "next-scan": () => goToScan(session.index + 1),

  language: switchLanguage,
  help: () => typed("help", HTMLDialogElement).showModal(),
  close: () => elements("dialog").forEach((dialog) => dialog instanceof HTMLDialogElement && dialog.close()),
  "close-hint": () => {
    element("hint").hidden = true;
    remember("hint", "seen");
  },
};

document.addEventListener("click", (event) => {
  const button = event.target instanceof Element ? event.target.closest("button") : null;
  // After a click with the mouse, Space and Enter are the picture's again.
  if (event.detail) button?.blur();
  commands[button?.dataset.command ?? ""]?.();
});
