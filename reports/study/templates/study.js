"use strict";
const byId = (id) => document.getElementById(id);
const study = JSON.parse(byId("study").textContent);
const words = JSON.parse(byId("words").textContent);
const questions = [...document.querySelectorAll("fieldset")];
const storageKey = `study-${study.id}`;

let answers = null; // as they are saved
let order = [];
let place = 0; // in `order`; its length on the last screen

const say = (key, values) => words[key].replace(/\{(\w+)\}/g, (_, name) => values[name]);
const rated = (item) => !answers.ratings[item.id].includes(null);

function crc32(ascii) {
  let crc = ~0;
  for (const character of ascii) {
    crc ^= character.charCodeAt(0);
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return ~crc >>> 0;
}

function checksum({ study, sitting, revision, ratings }) {
  const rows = Object.keys(ratings).sort().map((id) => [id, ratings[id]]);
  return crc32(JSON.stringify([study, sitting, revision, rows]));
}

const serialised = () => JSON.stringify({ ...answers, checksum: checksum(answers) }) + "\n";

function parsed(text) {
  try {
    const found = JSON.parse(text);
    return found.study === study.id && found.checksum === checksum(found) ? found : null;
  } catch {
    return null;
  }
}

// Fisher-Yates on a stream that follows from the sitting, so a rater's order is the same after a break.
function shuffled(sitting) {
  let state = parseInt(sitting.slice(0, 8), 16);
  const items = [...study.items];
  for (let last = items.length - 1; last > 0; last--) {
    let mixed = (state = (state + 0x9e3779b9) | 0);
    mixed = Math.imul(mixed ^ (mixed >>> 16), 0x85ebca6b);
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    const pick = ((mixed ^ (mixed >>> 16)) >>> 0) % (last + 1);
    [items[last], items[pick]] = [items[pick], items[last]];
  }
  return items;
}

function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    byId("not-kept").hidden = false;
    return null;
  }
}

const keep = () => withStorage((storage) => storage.setItem(storageKey, serialised()));

function resume(found) {
  answers = found;
  order = answers ? shuffled(answers.sitting) : [];
  const open = order.findIndex((item) => !rated(item));
  go(open < 0 ? order.length : open);
}

function go(to) {
  place = to;
  const screen = !answers ? "welcome" : place < order.length ? "rating" : "done";
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== screen;
  document.activeElement?.blur();
  scrollTo(0, 0);
  if (screen === "done") {
    byId("thanks").textContent = say("thanks", answers);
    byId("saved").textContent = "";
    byId("another").hidden = true; // until these answers are in a file
  }
  if (screen !== "rating") return;
  const item = order[place];
  const pictures = { ...study.scenes[item.scene], restored: item.picture };
  for (const figure of document.querySelectorAll("figure")) {
    figure.hidden = !pictures[figure.id];
    if (!figure.hidden) figure.querySelector("img").src = pictures[figure.id];
  }
  byId("who").textContent = answers.rater;
  byId("progress").textContent = say("progress", { number: place + 1, pictures: order.length });
  byId("back").disabled = place === 0;
  showRatings();
}

function showRatings() {
  const given = answers.ratings[order[place].id];
  questions.forEach((question, row) => {
    for (const radio of question.elements) radio.checked = Number(radio.value) === given[row];
  });
  byId("next").disabled = !rated(order[place]);
  byId("bar").value = order.filter(rated).length;
}

function rate(row, rating) {
  answers.ratings[order[place].id][row] = rating;
  answers.revision++;
  keep();
  showRatings();
}

function save() {
  const link = document.createElement("a");
  const name = answers.rater.replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "");
  link.download = `answers-${name}-${answers.sitting.slice(0, 6)}.json`;
  link.href = URL.createObjectURL(new Blob([serialised()], { type: "application/json" }));
  link.click();
  byId("saved").textContent = say("saved", { file: link.download });
  byId("another").hidden = false;
}

byId("begin").onsubmit = (event) => {
  event.preventDefault();
  const random = crypto.getRandomValues(new Uint8Array(8));
  resume({
    format: study.format,
    study: study.id,
    rater: byId("rater").value.trim(),
    sitting: Array.from(random, (byte) => byte.toString(16).padStart(2, "0")).join(""),
    revision: 0,
    ratings: Object.fromEntries(study.items.map((item) => [item.id, questions.map(() => null)])),
  });
  byId("rater").value = "";
  keep();
};

byId("load").onchange = async ({ target }) => {
  const found = parsed(await target.files[0]?.text());
  target.value = "";
  byId("bad-file").hidden = Boolean(found);
  if (!found) return;
  resume(found);
  keep();
};

questions.forEach((question, row) => {
  question.onchange = ({ target }) => rate(row, Number(target.value));
});
byId("next").onclick = () => go(place + 1);
byId("back").onclick = byId("review").onclick = () => go(place - 1);
byId("save").onclick = byId("save-early").onclick = save;
byId("another").onclick = () => {
  withStorage((storage) => storage.removeItem(storageKey));
  resume(null);
};

// A digit rates the first open criterion, or else the one in focus.
document.onkeydown = (event) => {
  if (byId("rating").hidden || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (/^\d$/.test(event.key) && Number(event.key) < questions[0].elements.length) {
    const open = answers.ratings[order[place].id].indexOf(null);
    const row = open < 0 ? questions.indexOf(event.target.closest("fieldset")) : open;
    if (row >= 0) rate(row, Number(event.key));
  } else if (event.key === "Enter" && !event.target.matches("button, summary")) {
    byId("next").click();
  }
};

// A second tab follows the first, so that it never writes older answers over newer ones.
onstorage = ({ key, newValue }) => {
  if (key === storageKey) resume(parsed(newValue));
};

resume(parsed(withStorage((storage) => storage.getItem(storageKey))));
