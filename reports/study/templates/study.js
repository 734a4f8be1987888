// Nothing here erases an answer: every rater's are stored apart, and a rating can only be given anew.
"use strict";
const byId = (id) => document.getElementById(id);
const study = JSON.parse(byId("study").textContent);
const words = JSON.parse(byId("words").textContent);
const questions = [...document.querySelectorAll("fieldset")];

const sittings = new Map(); // every rater's answers in this browser, as they are saved
let answers = null; // of the one who is rating
let order = [];
let place = 0; // in `order`; its length on the last screen
let row = 0; // the criterion that has the focus, or had it last

const say = (key, values) =>
  words[key].replace(/\{(\w+)\}/g, (_, name) => ({ pictures: study.items.length, ...values })[name]);
const given = () => answers.ratings[order[place].id];
const finished = ({ ratings }) => Object.values(ratings).filter((own) => !own.includes(null)).length;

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

const serialised = (own) => JSON.stringify({ ...own, checksum: checksum(own) }) + "\n";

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
  let works = true;
  try {
    use(localStorage);
  } catch {
    works = false;
  }
  byId("not-kept").hidden = works;
  byId("kept").hidden = !works;
  onbeforeunload = works || !sittings.size ? null : (event) => event.preventDefault();
}

function keep(own) {
  sittings.set(own.sitting, own);
  withStorage((storage) => storage.setItem(`study-${study.id}-${own.sitting}`, serialised(own)));
}

// The revision is the time, and grows even where this device's clock is behind the last one's.
function stamp() {
  answers.revision = Math.max(Date.now(), answers.revision + 1);
  keep(answers);
}

// Joins answers from a file or another tab with the same rater's here. Where they differ, the later count.
function join(found) {
  const own = sittings.get(found.sitting) ?? found;
  const [earlier, later] = own.revision < found.revision ? [own, found] : [found, own];
  let differing = 0;
  for (const [id, ratings] of Object.entries(later.ratings)) {
    earlier.ratings[id].forEach((rating, index) => {
      ratings[index] ??= rating;
      if (rating !== null && rating !== ratings[index]) differing++;
    });
  }
  sittings.set(found.sitting, Object.assign(own, later));
  return differing;
}

function tell(message) {
  byId("message").textContent = message;
  byId("message").hidden = !message;
}

function show(screen) {
  for (const part of document.querySelectorAll("[data-screens]")) part.hidden = !part.dataset.screens.includes(screen);
  tell("");
}

function askWho(chosen) {
  answers = null;
  show("welcome");
  byId("rater").value = "";
  byId("raters").replaceChildren();
  for (const own of sittings.values()) {
    const radio = Object.assign(document.createElement("input"), { type: "radio", name: "sitting", value: own.sitting });
    radio.checked = own.sitting === chosen;
    const label = byId("raters").appendChild(document.createElement("label"));
    label.append(radio, say("carryOn", { rater: own.rater, number: finished(own) }));
  }
  if (sittings.size) byId("rater").scrollIntoView({ block: "nearest" });
  byId(chosen ? "start" : "rater").focus({ preventScroll: true });
}

function begin(own) {
  answers = own;
  order = shuffled(answers.sitting);
  byId("another").textContent = say("another", answers);
  const open = order.findIndex((item) => answers.ratings[item.id].includes(null));
  go(open < 0 ? order.length : open);
}

function go(to) {
  place = to;
  byId("back").disabled = place === 0;
  byId("progress").textContent = say("progress", { number: Math.min(place + 1, order.length) });
  byId("bar").value = finished(answers);
  if (place === order.length) {
    show("done");
    byId("thanks").textContent = say("thanks", answers);
    byId("saved").textContent = "";
    byId("thanks").focus();
    return;
  }
  show("rating");
  const item = order[place];
  const pictures = { ...study.cases[item.case], restored: item.picture };
  for (const figure of document.querySelectorAll("figure")) {
    figure.hidden = !pictures[figure.id];
    if (!figure.hidden) figure.querySelector("img").src = pictures[figure.id];
  }
  showRatings();
  focusRow(given().indexOf(null));
}

function focusRow(to) {
  row = Math.min(Math.max(to, 0), questions.length - 1);
  questions[row].elements[given()[row] ?? 0].focus({ preventScroll: true });
  questions[row].scrollIntoView({ block: "nearest" });
}

function showRatings() {
  questions.forEach((question, index) => {
    for (const radio of question.elements) radio.checked = Number(radio.value) === given()[index];
  });
  byId("next").classList.toggle("waiting", given().includes(null));
  byId("bar").value = finished(answers);
}

function rate(index, rating) {
  given()[index] = rating;
  stamp();
  showRatings();
}

function save() {
  stamp();
  const link = document.createElement("a");
  const name = answers.rater.replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "");
  link.download = `answers-${name}-${finished(answers)}of${order.length}-${answers.sitting.slice(0, 6)}.json`;
  link.href = URL.createObjectURL(new Blob([serialised(answers)], { type: "application/json" }));
  link.click();
  byId("saved").textContent = say("saved", { file: link.download });
  if (place < order.length) focusRow(row); // so that the next Enter does not save again
}

byId("begin").onsubmit = (event) => {
  event.preventDefault();
  const chosen = byId("raters").querySelector(":checked");
  const rater = byId("rater").value.trim();
  if (chosen) return begin(sittings.get(chosen.value));
  if (!rater) {
    tell(words.noName);
    return byId("rater").focus();
  }
  if ([...sittings.values()].some((own) => own.rater.toLowerCase() === rater.toLowerCase())) return tell(words.taken);
  const random = crypto.getRandomValues(new Uint8Array(8));
  begin({
    format: study.format,
    study: study.id,
    rater,
    sitting: Array.from(random, (byte) => byte.toString(16).padStart(2, "0")).join(""),
    revision: 0,
    ratings: Object.fromEntries(study.items.map((item) => [item.id, questions.map(() => null)])),
  });
  stamp();
};
byId("raters").onchange = () => (byId("rater").value = "");
byId("rater").oninput = () => byId("raters").querySelectorAll("input").forEach((radio) => (radio.checked = false));

byId("load").onchange = async ({ target }) => {
  const found = parsed(await target.files[0]?.text());
  target.value = "";
  if (!found) return tell(words.badFile);
  const number = join(found);
  keep(sittings.get(found.sitting));
  askWho(found.sitting);
  if (number) tell(say("differing", { number }));
};

questions.forEach((question, index) => {
  question.addEventListener("focusin", () => (row = index));
  question.onchange = ({ target }) => {
    rate(index, Number(target.value));
    target.focus({ preventScroll: true }); // Safari does not focus what is clicked
  };
});
byId("next").onclick = () => (given().includes(null) ? focusRow(given().indexOf(null)) : go(place + 1));
byId("back").onclick = () => go(place - 1);
byId("save").onclick = byId("save-early").onclick = save;
byId("choose").onclick = () => byId("load").click();
byId("another").onclick = () => askWho();

// The criteria are typed like the boxes of a code: a digit moves on, and Backspace returns to the last one.
document.onkeydown = (event) => {
  if (byId("rating").hidden || event.ctrlKey || event.metaKey || event.altKey) return;
  const actions = {
    ArrowUp: () => focusRow(row - 1),
    ArrowDown: () => focusRow(row + 1),
    Backspace: () => focusRow(given()[row] === null ? row - 1 : row),
  };
  if (!event.target.matches("button, summary")) actions.Enter = () => byId("next").click();
  for (const { value } of questions[0].elements) {
    actions[value] = () => {
      rate(row, Number(value));
      focusRow(row + 1);
    };
  }
  if (!(event.key in actions)) return;
  event.preventDefault();
  if (!event.repeat) actions[event.key]();
};

// Tabs follow each other, so that none writes older answers over newer ones.
function readStorage() {
  withStorage((storage) => Object.values(storage).map(parsed).filter(Boolean).forEach(join));
  if (!byId("rating").hidden) showRatings();
}
onstorage = onpageshow = readStorage;
readStorage();
askWho();
