"use strict";
const byId = (id) => document.getElementById(id);

function sortBy(heading) {
  const table = heading.closest("table");
  const opposite = { ascending: "descending", descending: "ascending" };
  const order = opposite[heading.getAttribute("aria-sort")] ?? heading.dataset.first ?? "ascending";
  const sign = order === "ascending" ? 1 : -1;
  const number = (cell) => Number(cell.dataset.value.replace("inf", "Infinity"));
  const rows = [...table.tBodies[0].rows].sort((first, second) => {
    const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
    if (heading.cellIndex === 0) return sign * a.textContent.localeCompare(b.textContent);
    const [x, y] = [number(a), number(b)];
    // A missing value goes last in either order.
    return isNaN(x) - isNaN(y) || sign * ((x > y) - (x < y));
  });
  table.tBodies[0].append(...rows);
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", order);
}

// A file's text with its rows in the order of the table above its buttons.
function inShownOrder(text, kind, table) {
  const places = [...table.tBodies[0].rows].map((row) => Number(row.dataset.place));
  if (kind === "csv") {
    const [head, ...rows] = text.match(/(?:"[^"]*"|[^"\n])*\n/g);
    return head + places.map((place) => rows[place]).join("");
  }
  // A line of values and one of intervals. A method has such a row in each float that its columns take.
  const latexRow = /^(.+?) & .*\n & \{\\scriptsize.*\n/gm;
  const rows = [...text.matchAll(latexRow)];
  const names = [...new Set(rows.map((row) => row[1]))];
  const byMethod = names.map((name) => rows.filter((row) => row[1] === name));
  return text.replace(latexRow, (_, name) => byMethod[places[names.indexOf(name)]].shift()[0]);
}

function download(name, address) {
  Object.assign(document.createElement("a"), { download: name, href: address }).click();
}

async function copy(bar, item) {
  const status = bar.querySelector("[role=status]");
  try {
    await navigator.clipboard.write([new ClipboardItem(item)]);
    status.textContent = "Copied.";
  } catch {
    status.textContent = "This browser does not allow copying here; download it instead.";
  }
  setTimeout(() => (status.textContent = ""), 4000);
}

async function asPng(address) {
  const image = Object.assign(new Image(), { src: address });
  await image.decode();
  const canvas = new OffscreenCanvas(image.naturalWidth, image.naturalHeight);
  canvas.getContext("2d").drawImage(image, 0, 0);
  return canvas.convertToBlob();
}

for (const heading of document.querySelectorAll("table.scores thead th")) {
  heading.addEventListener("click", () => sortBy(heading));
}

for (const bar of document.querySelectorAll(".table-files")) {
  const files = JSON.parse(bar.querySelector("script").textContent);
  const table = bar.previousElementSibling.querySelector("table"); // none for all ratios side by side
  const text = (kind) => (table ? inShownOrder(files[kind], kind, table) : files[kind]);
  for (const button of bar.querySelectorAll("button")) {
    const { copy: copied, download: saved } = button.dataset;
    button.onclick = () =>
      copied
        ? copy(bar, { "text/plain": new Blob([text(copied).replace(/^\ufeff/, "")], { type: "text/plain" }) })
        : download(`${files.stem}.${saved}`, URL.createObjectURL(new Blob([text(saved)])));
  }
}

for (const figure of document.querySelectorAll("figure")) {
  const [bar, address] = [figure.querySelector(".files"), figure.querySelector("image").getAttribute("href")];
  bar.querySelector("button").onclick = () => copy(bar, { "image/png": asPng(address) });
  bar.querySelector(".shown").href = address;
}
