// Exporting, and saying what was written.

import { element, make, typed } from "./dom.js";
import { say } from "./language.js";
import { send, session } from "./session.js";

let underWay = false;

export async function exportScan() {
  if (underWay) return;
  underWay = true;
  // With the step that this tab shows, which the server refuses if another tab has made a later one.
  /** @type {Exported | null} */
  const exported = await send("export", () => ({ head: session.state?.head ?? null }), true);
  underWay = false;
  if (!exported) return;
  const { folder, files, writing, remarks } = exported;
  element("exported-folder").textContent = folder;
  element("exported-files").replaceChildren(
    ...Object.entries(files).flatMap(([role, name]) => [make("dt", {}, say(`file-${role}`)), make("dd", {}, name)]),
  );
  const notes = [writing && say("touches-writing", writing), ...remarks];
  element("exported-notes").textContent = notes.filter(Boolean).join("\n");
  typed("exported", HTMLDialogElement).showModal();
}
