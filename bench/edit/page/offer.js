// What the server has to offer: its scans, methods and classes.

import { get } from "./api.js";

/** @type {Offer} */
export const offer = { scans: [], methods: [], classes: [], alternatives: 1 };

export async function fetchOffer() {
  Object.assign(offer, await get("offer"));
}
