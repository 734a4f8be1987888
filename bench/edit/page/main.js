// Starts the page. The modules that are only imported attach themselves to it.

import "./tiles.js";
import "./stage.js";
import "./overview.js";
import "./keys.js";
import "./status.js";
import { alert } from "./alerts.js";
import { Refusal } from "./api.js";
import { element } from "./dom.js";
import { translate } from "./language.js";
import { recall } from "./memory.js";
import { fetchOffer, offer } from "./offer.js";
import { buildPanel } from "./panel.js";
import { openScan } from "./session.js";
import { change } from "./settings.js";

addEventListener("unhandledrejection", ({ reason }) => alert(Refusal.of(reason)));

translate();
await fetchOffer();
buildPanel();
translate();
change();
element("hint").hidden = recall("hint") === "seen";

const asked = Number(location.hash.slice(1)) - 1;
await openScan(offer.scans[asked] ? asked : Math.max(offer.scans.findIndex(({ status }) => status !== "done"), 0));
