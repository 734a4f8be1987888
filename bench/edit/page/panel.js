// The tool bar and the panel of options.

import { element, elements, icon, make, typed } from "./dom.js";
import { on } from "./events.js";
import { say } from "./language.js";
import { offer } from "./offer.js";
import { selectedLoss, selection } from "./selection.js";
import { change, field, form, settings, shareOf } from "./settings.js";
import { revisable, revise, step } from "./steps.js";
import { TOOLS, thinOptions } from "./tools.js";

const COPIED = "";

export function buildPanel() {
  for (const [index, group] of TOOLS.entries()) {
    if (index) element("tools").append(make("hr"));
    for (const [tool] of group) {
      const name = make("span", { "data-text": `tool-${tool}` });
      element("tools").append(make("button", { id: `tool-${tool}`, "data-command": `tool-${tool}` }, icon(tool), name));
    }
  }
  for (const menu of elements("select")) {
    menu.append(...offer.methods.map(({ name, description }) => make("option", { title: description, value: name }, name)));
  }
  elements("[name=chosen]")[0].append(make("option", { value: COPIED, hidden: "", "data-text": "copied" }));
  for (const [index, { name, colour }] of offer.classes.entries()) {
    const input = make("input", { type: "radio", name: "label", value: String(index), "data-colour": colour });
    const swatch = make("i");
    swatch.style.background = colour;
    input.checked = name === "mountain";
    element("classes").append(make("label", {}, input, swatch, make("span", { "data-text": `class-${name}` })));
  }
  on(["settings", "language"], showSettings);
  on(["selection", "language"], showSelection);
  on(["state"], () => (element("likeness").hidden = !revisable("similar")));
}

function showSettings() {
  const { tool } = settings;
  for (const each of elements("[data-tools]")) each.hidden = !each.dataset.tools?.split(" ").includes(tool);
  for (const [name, key] of TOOLS.flat()) {
    element(`tool-${name}`).ariaPressed = String(name === tool);
    element(`tool-${name}`).title = `${say(`name-${name}`)} (${key.toUpperCase()})`;
  }
  for (const name of /** @type {const} */ (["original", "changes", "outlines", "dropper"])) {
    element(name).ariaPressed = String(settings[name]);
  }
  element("badge").hidden = !settings.original;
  element("tool-name").textContent = say(`name-${tool}`);
  element("tool-help").textContent = say(`help-${tool}`);
  element("layer-help").textContent = say(`help-${settings.layer}`);
  field("size").value = String(Math.log2(settings.size || 1));
  for (const slider of form.querySelectorAll("input")) {
    const output = slider.type === "range" ? slider.previousElementSibling : null;
    const value = slider.name === "size" ? settings.size : slider.value;
    if (output) output.textContent = ["size", "width"].includes(slider.name) ? say("pixels", value) : String(value);
  }
}

function showSelection() {
  const [{ part, proposed }, loss] = [selection, selectedLoss()];
  element("selected").hidden = !part || proposed;
  element("selected-loss").hidden = !loss;
  element("selected-stain").hidden = !!loss;
  if (!part?.recipe) return;
  typed("joins", HTMLInputElement).checked = part.recipe.even_joins;
  element("joins-text").textContent = say(part.recipe.joins.length ? "joins-found" : "joins", part.recipe.joins.length);
  element("selected-name").textContent = say(`this-${part.layer}`);
  element("selected-size").textContent = say("extent", part.box[2], part.box[3]);
  if (!loss) return;
  const { method, alternative, copied_from } = loss.recipe;
  field("chosen").value = copied_from ? COPIED : method;
  element("alternative").textContent = copied_from ? "–" : say("alternative", alternative + 1, offer.alternatives);
}

form.addEventListener("input", ({ target }) => {
  const { name, value, checked } = /** @type {HTMLInputElement} */ (target);
  const loss = selectedLoss();
  if (name === "chosen" && loss) step({ action: "choose", layer: "loss", at: loss.at, method: value });
  if (name === "joins") step({ action: "choose", layer: "stain", at: selection.part?.at, even_joins: checked });
  if (["tone", "width", "strength"].includes(name)) revise("thin", thinOptions());
  if (name === "likeness") revise("similar", { sensitivity: shareOf("likeness") });
  change(name === "size" ? { size: 2 ** Number(value) } : {});
});
form.addEventListener("submit", (event) => event.preventDefault());

// A control that was worked with the mouse gives the keys back to the picture.
let byPointer = false;
form.addEventListener("pointerdown", () => (byPointer = true));
form.addEventListener("keydown", () => (byPointer = false));
form.addEventListener("change", () => byPointer && element("stage").focus());
