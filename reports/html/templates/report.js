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
  const blob = (text) => new Blob([text], { type: "text/plain" });
  for (const button of bar.querySelectorAll("button")) {
    const { copy: copied, download: saved } = button.dataset;
    button.onclick = () =>
      copied
        ? copy(bar, { "text/plain": blob(files[copied].replace(/^\ufeff/, "")) })
        : download(`${files.stem}.${saved}`, URL.createObjectURL(new Blob([files[saved]])));
  }
}

for (const figure of document.querySelectorAll("figure")) {
  const [bar, address] = [figure.querySelector(".files"), figure.querySelector("image").getAttribute("href")];
  bar.querySelector("button").onclick = () => copy(bar, { "image/png": asPng(address) });
  const png = bar.querySelector("a");
  if (!png.hasAttribute("href")) png.href = address;
}
