// Going from scan to scan.

import { alert } from "./alerts.js";
import { Refusal } from "./api.js";
import { element, make, typed } from "./dom.js";
import { say } from "./language.js";
import { fetchOffer, offer } from "./offer.js";
import { openScan, session } from "./session.js";

const dialog = typed("scans", HTMLDialogElement);

/** @param {number} index */
export function goToScan(index) {
  dialog.close();
  if (offer.scans[index] && !session.opening) return openScan(index);
}

export async function listScans() {
  await fetchOffer().catch((error) => alert(Refusal.of(error)));
  const rows = offer.scans.map(({ name, status }, index) => {
    const label = make("span", { "data-status": status }, say(`status-${status}`));
    const button = make("button", { "aria-pressed": String(index === session.index) }, make("span", {}, name), label);
    button.addEventListener("click", () => goToScan(index));
    return button;
  });
  const done = offer.scans.filter(({ status }) => status === "done");
  element("scans-done").textContent = say("scans-done", done.length, rows.length);
  element("scan-list").replaceChildren(...rows.map((row) => make("li", {}, row)));
  dialog.showModal();
  rows[session.index].focus();
}
