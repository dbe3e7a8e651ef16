// Shows what the address asks for: a `view`, the vertex to `pick`, and a `search` or the vertices of one `status`.

const VIEWER_KEYS = ["view", "pick", "search", "status"];

function startViewer(viewer, graph) {
  const one = (selector) => viewer.querySelector(selector);
  const [stage, canvas, search, details, results] = [".stage", ".canvas", "input", ".details", ".results"].map(one);
  const stageSize = () => [stage.clientWidth, stage.clientHeight];
  let view, picked, listed, saving, shown;

  // The zoom is kept with the entry of the browser's history, and holds only for the same drawing.
  const camera = new Camera(canvas, () => {
    clearTimeout(saving);
    saving = setTimeout(() => {
      const { bounds, shapes } = view.drawing, seen = [...shapes.values()].filter((it) => camera.shows(it.box)).length;
      one(".in-sight").textContent = seen < shapes.size ? `${seen} of ${shapes.size} boxes in sight` : "";
      history.replaceState({ at: [camera.x, camera.y, camera.scale], bounds: `${bounds}` }, "");
    }, 150);
  });

  const inView = (vertex) => view.drawing.shapes.has(vertex);
  const linkTo = (vertex) => hashOf(vertex.kind === "group" ? { view: vertex.name } : { view: (inView(vertex) ? view : graph.home(vertex)).name, pick: vertex.key });
  const setListOpen = (isOpen) => (one(".browse").ariaExpanded = viewer.classList.toggle("browsing", isOpen));

  function update(state, changes) {
    // The rest of a page keeps its own state in the address too.
    const asked = JSON.stringify(VIEWER_KEYS.map((key) => state[key]));
    if (asked === shown && !VIEWER_KEYS.some((key) => key in changes)) return;
    shown = asked;
    const [viewBefore, pickedBefore, focused] = [view, picked, document.activeElement];
    picked = graph.vertices.get(state.pick);
    view = graph.view(state.view) ?? graph.home(picked) ?? graph.views.values().next().value;
    camera.drawing = view.drawing ??= draw(view, stageSize());
    if (view !== viewBefore) one(".drawing").replaceChildren(view.drawing.group);
    for (const link of viewer.querySelectorAll("[data-view]")) link.ariaCurrent = link.dataset.view === view.name ? "true" : null;

    const found = list(state), trace = picked && graph.trace(picked);
    setListOpen(Boolean(found && !("view" in changes) && (!picked || "status" in changes || "search" in changes)));
    details.hidden = !picked;
    details.replaceChildren(...(picked ? describe(picked, trace, inView, linkTo) : []));
    if (picked !== pickedBefore) details.scrollTop = 0;
    light(found, trace);
    aim(view !== viewBefore, picked !== pickedBefore || "pick" in changes);
    if (!focused.isConnected) (picked ? one(".details h3") : canvas).focus({ preventScroll: true });
    if (changes.status) results.querySelector(".entry")?.focus();
  }

  function list({ search: text = "", status }) {
    if (search.value !== text) search.value = text;
    const found = text.trim() ? graph.search(text) : status && [...graph.vertices.values()].filter((it) => it.status === status);
    results.hidden = !found;
    one(".views").hidden = Boolean(found);
    if (!found) return (listed = null);
    const title = `${found.length} ${text.trim() ? "found" : status}`, previous = listed;
    const close = element("a", { className: "close", href: "#search=&status=", ariaLabel: "Close the list" }, "✕");
    results.replaceChildren(element("header", {}, element("h4", { role: "status" }, title), close), ...entries(found, linkTo));
    listed = `${text} ${status}`;
    markResult(listed === previous ? Math.max(found.indexOf(picked), 0) : 0);
    return new Set(found);
  }

  function markResult(index) {
    const links = [...results.querySelectorAll(".entry")];
    links.forEach((link, at) => (link.ariaCurrent = at === index ? "true" : null));
  }

  function light(found, trace) {
    const members = (vertex) => (vertex.kind === "group" ? graph.views.get(vertex.name).vertices.filter((it) => it.kind === "step") : [vertex]);
    const holds = (vertex, set) => Boolean(set) && members(vertex).some((it) => set.has(it));
    const sides = new Map(), selection = picked && new Set([picked]);
    for (const [vertex, { element: shape }] of view.drawing.shapes) {
      const side = holds(vertex, selection) ? "picked" : ["downstream", "upstream"].find((it) => holds(vertex, trace?.[it]));
      sides.set(vertex, side);
      for (const name of ["picked", "upstream", "downstream"]) shape.classList.toggle(name, side === name);
      shape.classList.toggle("lit", trace ? Boolean(side) : holds(vertex, found));
    }
    view.edges.forEach((ends, index) => {
      const side = ["downstream", "upstream"].find((it) => ends.every((end) => [it, "picked"].includes(sides.get(end))));
      view.drawing.paths[index].setAttribute("class", side ? `edge lit ${side}` : "edge");
    });
    canvas.classList.toggle("focused", Boolean(trace || found));
  }

  function aim(isNewView, isNewPick) {
    const { shapes, bounds } = view.drawing, box = shapes.get(picked)?.box;
    if (history.state?.bounds === `${bounds}`) camera.set(...history.state.at);
    else if (isNewView) camera.open(box ?? firstBox());
    else if (isNewPick && box) camera.reveal(box);
    else camera.onMove();
  }

  // Where to start reading: at the trace, else at a fault, else at the beginning.
  function firstBox() {
    const shapes = [...view.drawing.shapes.values()].sort((a, b) => a.box[0] + a.box[1] - b.box[0] - b.box[1]);
    const having = (name) => shapes.find((it) => it.element.classList.contains(name));
    return (having("lit") ?? having("bad") ?? shapes[0])?.box;
  }

  // Moves the focus to the nearest vertex in a direction.
  function step([dx, dy]) {
    const shapes = [...view.drawing.shapes.values()], middle = ([x, y, width, height]) => [x + width / 2, y + height / 2];
    const from = shapes.find((it) => it.element === document.activeElement);
    const distance = ({ box }) => {
      const [x, y] = middle(box).map((at, axis) => at - middle(from.box)[axis]), ahead = x * dx + y * dy;
      return ahead > 1 ? ahead + 2 * Math.abs(x * dy + y * dx) : Infinity;
    };
    const box = view.drawing.shapes.get(picked)?.box ?? firstBox();
    const next = from ? shapes.reduce((a, b) => (distance(b) < distance(a) ? b : a), from) : shapes.find((it) => it.box === box);
    if (!next) return;
    camera.reveal(next.box);
    next.element.focus({ preventScroll: true });
  }

  function moveInList(by, target) {
    const links = [...target.closest("nav, .details").querySelectorAll(".entry")].filter((it) => it.offsetParent);
    const isSearching = target === search && !results.hidden;
    const at = links.findIndex((it) => (isSearching ? it.ariaCurrent : it === target));
    const next = Math.min(Math.max(at + by, 0), links.length - 1);
    if (!isSearching) return links[next]?.focus();
    markResult(next);
    links[next]?.scrollIntoView({ block: "nearest" });
  }

  const zoom = (factor) => (factor ? camera.zoom(factor) : camera.fit());
  const directions = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  const zoomKeys = { "+": 1.4, "=": 1.4, "-": 0.7, 0: 0 };
  addEventListener("keydown", (event) => {
    const { key, target } = event, direction = directions[key];
    if (event.ctrlKey || event.metaKey || event.altKey || target.closest("dialog")) return;
    if (key === "Escape" && (viewer.contains(target) || target === document.body)) address.go(picked ? { pick: "" } : { search: "", status: "" });
    else if (key === "Enter" && target === search && !results.hidden) results.querySelector("[aria-current]")?.click();
    else if (direction && canvas.contains(target)) step(direction);
    else if (direction?.[1] && target.closest(".viewer nav, .details")) moveInList(direction[1], target);
    else if (key in zoomKeys && canvas.contains(target)) zoom(zoomKeys[key]);
    else return;
    event.preventDefault();
  });
  for (const button of viewer.querySelectorAll("[data-zoom]")) button.onclick = () => zoom(+button.dataset.zoom);
  one(".browse").onclick = () => setListOpen();
  search.oninput = () => address.go({ search: search.value, status: "" }, { replace: "search" in address.read() });
  canvas.addEventListener("click", ({ target }) => picked && !target.closest(".vertex") && address.go({ pick: "" }));
  address.watch(update);
}

startViewer(document.querySelector(".viewer"), new Graph(JSON.parse(document.getElementById("graph").textContent)));
