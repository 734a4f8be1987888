// Every pane shows the same part of its picture. The pictures are the gallery's, so each is in the file once.
function setUpViewer() {
  const MOST_SCALE = 64; // screen pixels to one of the picture
  const [viewer, stage] = [byId("viewer"), byId("stage")];
  const paintings = [...document.querySelectorAll(".painting")];
  const cases = () => [...paintings[byId("painting").selectedIndex].querySelectorAll(".case")];
  const tiles = () => [...cases()[byId("case").selectedIndex].querySelectorAll(".tile")];
  const sliding = () => byId("mode").value === "slider";
  const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
  const whole = { x: 0.5, y: 0.5, zoom: 1 }; // the centre as a share of the picture, and the scale against the fit
  let view = { ...whole };
  let panes = [];

  // A compressed picture gives way to its exact file, where that lies beside the page.
  const files = new Map();
  function source(image) {
    if (!image.dataset.exact) return image;
    if (!files.has(image)) files.set(image, Object.assign(new Image(), { onload: draw, src: image.dataset.exact }));
    const file = files.get(image);
    return file.complete && file.naturalWidth ? file : image;
  }
  const layers = (tile) => [...tile.querySelectorAll("img")].map(source);

  function geometry() {
    const { naturalWidth: width, naturalHeight: height } = layers(tiles().at(-1))[0];
    const { clientWidth: across, clientHeight: down } = panes[0].canvas;
    const fit = Math.min(across / width, down / height);
    const scale = fit * view.zoom;
    return { width, height, across, down, fit, scale, left: across / 2 - view.x * width * scale, top: down / 2 - view.y * height * scale };
  }

  function draw() {
    if (!viewer.open || !layers(tiles().at(-1))[0].naturalWidth) return;
    let at = geometry();
    const [halfX, halfY] = [at.across / at.width, at.down / at.height].map((seen) => Math.min(seen / at.scale / 2, 0.5));
    view = { ...view, x: clamp(view.x, halfX, 1 - halfX), y: clamp(view.y, halfY, 1 - halfY) };
    at = geometry();
    const split = (at.across * byId("divider").value) / 100;
    for (const { canvas, shown } of panes) {
      [canvas.width, canvas.height] = [at.across, at.down].map((length) => Math.round(length * devicePixelRatio));
      const context = canvas.getContext("2d");
      context.scale(devicePixelRatio, devicePixelRatio);
      context.imageSmoothingEnabled = at.scale * devicePixelRatio < 2;
      context.imageSmoothingQuality = "high";
      shown.forEach((tile, side) => {
        if (side) context.clip(new Path2D(`M${split} 0H${at.across}V${at.down}H${split}Z`));
        layers(tile).forEach((layer, isHole) => {
          context.globalCompositeOperation = isHole ? "lighten" : "source-over";
          context.drawImage(layer, at.left, at.top, at.width * at.scale, at.height * at.scale);
        });
      });
    }
    stage.style.setProperty("--at", `${byId("divider").value}%`);
    const compressed = panes.some(({ shown }) => shown.flatMap(layers).some((layer) => "preview" in layer.dataset));
    byId("state").textContent = compressed
      ? "Compressed preview: the exact pixels are in the run's pictures/ folder."
      : `Exact pixels at ${Math.round(at.scale * 100)}%, centred on ${Math.floor(view.x * at.width)}:${Math.floor(view.y * at.height)}`;
  }

  // In as many columns as make the pictures largest.
  function arrange() {
    const { naturalWidth: width, naturalHeight: height } = tiles().at(-1).querySelector("img");
    const size = (columns) =>
      Math.min(stage.clientWidth / columns / width, (stage.clientHeight / Math.ceil(panes.length / columns) - 24) / height);
    const best = panes.map((_, index) => index + 1).reduce((a, b) => (size(b) > size(a) ? b : a));
    stage.style.setProperty("--columns", best);
    draw();
  }

  // The slider never has one picture on both sides: the side that was not just chosen gives way.
  function build(chosenSide) {
    const own = tiles();
    const [kept, other] = chosenSide === "left" ? [byId("left"), byId("right")] : [byId("right"), byId("left")];
    if (other.selectedIndex === kept.selectedIndex) other.selectedIndex = (kept.selectedIndex + 1) % own.length;
    const groups = sliding() ? [["left", "right"].map((side) => own[byId(side).selectedIndex])] : own.map((tile) => [tile]);
    panes = groups.map((shown) => {
      const pane = byId("pane").content.firstElementChild.cloneNode(true);
      pane.firstElementChild.append(...shown.map((tile) => tile.querySelector(".caption").cloneNode(true)));
      return { pane, shown, canvas: pane.querySelector("canvas") };
    });
    viewer.dataset.mode = byId("mode").value;
    stage.replaceChildren(...panes.map(({ pane }) => pane));
    arrange();
  }

  // Keeps the choice of that name, if there still is one.
  function refill(select, items, fallback) {
    const kept = items.find((item) => item.dataset.title === select.selectedOptions[0]?.dataset.title) ?? fallback;
    select.replaceChildren(...items.map((item) => new Option(item.dataset.title)));
    items.forEach((item, index) => (select.options[index].dataset.title = item.dataset.title));
    select.selectedIndex = items.indexOf(kept);
  }

  function showCase(chosen) {
    const own = tiles();
    refill(byId("left"), own, own.find((tile) => !tile.matches(".restored")));
    refill(byId("right"), own, own.find((tile) => tile.matches(".restored")));
    const side = chosen?.matches(".restored") ? "right" : "left";
    if (chosen) byId(side).selectedIndex = own.indexOf(chosen);
    build(side);
  }

  function showPainting(chosen) {
    view = { ...whole };
    refill(byId("case"), cases(), cases()[0]);
    if (chosen) byId("case").selectedIndex = cases().indexOf(chosen.closest(".case"));
    showCase(chosen);
  }

  // The point at `offset` from a pane's centre stays where it is.
  function zoom(factor, offset = { x: 0, y: 0 }) {
    const { fit, scale, width, height } = geometry();
    view.zoom = clamp(view.zoom * factor, 1, Math.max(1, MOST_SCALE / fit));
    const moved = 1 / scale - 1 / (fit * view.zoom);
    view.x += (offset.x * moved) / width;
    view.y += (offset.y * moved) / height;
    draw();
  }

  function pan(x, y) {
    const { scale, width, height } = geometry();
    view.x -= x / scale / width;
    view.y -= y / scale / height;
  }

  function offsetIn(canvas, x, y) {
    const box = canvas.getBoundingClientRect();
    return { x: x - box.left - box.width / 2, y: y - box.top - box.height / 2 };
  }

  stage.addEventListener("wheel", (event) => {
    event.preventDefault();
    // A pinch on a touchpad comes as small turns with Ctrl held.
    const turn = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 4 : 1);
    const canvas = event.target.closest(".pane")?.querySelector("canvas");
    if (canvas) zoom(2 ** (-clamp(turn, -300, 300) / 300), offsetIn(canvas, event.clientX, event.clientY));
  }, { passive: false });

  const pointers = new Map();
  let held; // the canvas or the divider on which the first pointer came down
  function grip() {
    const [a, b = a] = pointers.values();
    return { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, apart: Math.hypot(a.x - b.x, a.y - b.y) };
  }
  stage.onpointerdown = (event) => {
    if (event.button || !event.target.matches("canvas, .divider")) return;
    held = pointers.size ? (held.closest(".pane").querySelector("canvas")) : event.target;
    pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
    stage.setPointerCapture(event.pointerId);
  };
  stage.onpointermove = (event) => {
    if (!pointers.has(event.pointerId)) return;
    const before = grip();
    pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
    const after = grip();
    if (held.matches(".divider")) {
      byId("divider").value = 50 + (100 * offsetIn(panes[0].canvas, after.x, after.y).x) / panes[0].canvas.clientWidth;
      return draw();
    }
    pan(after.x - before.x, after.y - before.y);
    zoom(before.apart && after.apart ? after.apart / before.apart : 1, offsetIn(held, after.x, after.y));
  };
  stage.onpointerup = stage.onpointercancel = (event) => pointers.delete(event.pointerId);

  const zooms = { "+": 2, "=": 2, "-": 0.5, 0: 0 };
  const moves = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
  viewer.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !(event.key in zooms || event.key in moves)) return;
    if (event.key in moves && event.target.matches("select, input")) return; // these have their own use for arrows
    event.preventDefault();
    if (event.key in moves) pan(...moves[event.key].map((way) => way * 48));
    zoom(zooms[event.key] ?? 1);
  };
  for (const button of viewer.querySelectorAll("[data-zoom]")) button.onclick = () => zoom(Number(button.dataset.zoom));

  // Closing the dialog gives the focus back to what opened it. Back closes it too, as it fills the window.
  function open(chosen) {
    if (chosen) byId("painting").selectedIndex = paintings.indexOf(chosen.closest(".painting"));
    history.pushState("viewer", "");
    viewer.showModal();
    showPainting(chosen);
    stage.focus();
  }

  for (const copy of document.querySelectorAll("img.beneath")) {
    const whole = copy.closest(".case").querySelector(".whole img");
    Object.assign(copy.dataset, whole.dataset);
    copy.src = whole.src;
  }
  for (const image of document.querySelectorAll(".tile img")) image.onload = draw;
  refill(byId("painting"), paintings, paintings[0]);
  for (const tile of document.querySelectorAll(".tile")) tile.onclick = () => (tile.focus(), open(tile));
  byId("open-viewer").onclick = () => open();
  byId("close").onclick = onpopstate = () => viewer.close();
  viewer.onclose = () => {
    if (history.state === "viewer" && !viewer.open) history.back();
  };
  byId("painting").onchange = () => showPainting();
  byId("case").onchange = () => showCase();
  byId("mode").onchange = byId("left").onchange = byId("right").onchange = ({ target }) => build(target.id);
  byId("divider").oninput = draw;
  new ResizeObserver(() => viewer.open && arrange()).observe(stage);
}

if (byId("viewer")) setUpViewer();
