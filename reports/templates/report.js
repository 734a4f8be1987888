"use strict";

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

// The slider borrows the gallery's pictures, so that each is in the file once.
function setUpSlider() {
  const byId = (id) => document.getElementById(id);
  const cases = [...document.querySelectorAll(".case")];
  const tiles = () => [...cases[byId("case").selectedIndex].querySelectorAll(".tile")];
  const fill = (select, items) => select.replaceChildren(...items.map((item) => new Option(item.dataset.title)));

  function show() {
    for (const side of ["left", "right"]) {
      byId(`${side}-picture`).src = tiles()[byId(side).selectedIndex].querySelector("img").src;
    }
  }

  function open(chosen) {
    const own = tiles();
    const named = (side) => own.find((tile) => tile.dataset.title === byId(side).selectedOptions[0]?.label);
    const right = chosen ?? named("right") ?? own.find((tile) => tile.matches(".restored"));
    const left = [named("left"), ...own.filter((tile) => !tile.matches(".restored")), ...own].find(
      (tile) => tile && tile !== right,
    );
    for (const [side, tile] of Object.entries({ left, right })) {
      fill(byId(side), own);
      byId(side).selectedIndex = own.indexOf(tile);
    }
    show();
  }

  fill(byId("case"), cases);
  open();
  byId("case").addEventListener("change", () => open());
  for (const side of ["left", "right"]) byId(side).addEventListener("change", show);
  byId("divider").addEventListener("input", ({ target }) => {
    target.parentElement.style.setProperty("--at", `${target.value}%`);
  });
  for (const tile of document.querySelectorAll(".tile")) {
    tile.addEventListener("click", () => {
      byId("case").selectedIndex = cases.indexOf(tile.closest(".case"));
      open(tile);
      byId("compare").scrollIntoView();
    });
  }
}

for (const heading of document.querySelectorAll("table.scores thead th")) {
  heading.addEventListener("click", () => sortBy(heading));
}
if (document.querySelector(".case")) setUpSlider();
