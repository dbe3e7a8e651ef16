"use strict";
(() => {
  const viewer = document.querySelector(".viewer");
  if (!viewer) return;
  const one = (selector) => viewer.querySelector(selector);
  const vertices = JSON.parse(document.getElementById("vertices").textContent);
  const texts = vertices.map((it) => [it.name, ...it.facts.map((fact) => fact[1])].join("\n").toLowerCase());
  const [canvas, search, details, results] = [".canvas", "input", ".details", ".results"].map(one);
  const MOST_RESULTS = 200;
  const LEGIBLE = 0.6;

  const views = [...viewer.querySelectorAll(".drawing")].map((holder) => {
    const svg = holder.firstElementChild;
    const { x, y, width, height } = svg.viewBox.baseVal;
    const shapes = new Map([...svg.querySelectorAll(".vertex")].map((it) => [+it.dataset.id, it]));
    const edges = [...svg.querySelectorAll(".edge")].map((path) => ({ path, from: +path.dataset.from, to: +path.dataset.to }));
    return { name: holder.dataset.view, holder, svg, shapes, edges, bounds: { x, y, width, height } };
  });
  let view, camera;

  function make(tag, text, className = "") {
    return Object.assign(document.createElement(tag), { textContent: text, className });
  }

  function look(x, y, scale) {
    camera = { x, y, scale: Math.min(Math.max(scale, fitting() / 2), 3) };
    const width = canvas.clientWidth / camera.scale, height = canvas.clientHeight / camera.scale;
    view.svg.setAttribute("viewBox", `${x - width / 2} ${y - height / 2} ${width} ${height}`);
    view.svg.classList.toggle("far", camera.scale < 0.28);
  }

  function fitting() {
    return Math.min(canvas.clientWidth / view.bounds.width, (canvas.clientHeight - 44) / view.bounds.height, 1.2);
  }

  function fit() {
    const { x, y, width, height } = view.bounds;
    look(x + width / 2, y + height / 2 + 20 / fitting(), fitting());
  }

  function show(next) {
    view = next;
    for (const other of views) other.holder.hidden = other !== view;
    for (const button of viewer.querySelectorAll("button[data-view]")) {
      button.ariaCurrent = button.dataset.view === view.name ? "true" : null;
    }
    fit();
    find();
  }

  function light(ids, edges = new Set(), picked = null) {
    view.svg.classList.toggle("focused", ids !== null);
    for (const [id, shape] of view.shapes) {
      shape.classList.toggle("lit", ids?.has(id) ?? false);
      shape.classList.toggle("picked", id === picked);
    }
    for (const edge of view.edges) edge.path.classList.toggle("lit", edges.has(edge));
  }

  function entry(id) {
    const { name, kind, tone } = vertices[id];
    const button = make("button", "");
    button.dataset.pick = id;
    button.append(make("i", "", `dot ${tone || (kind === "data" ? "" : "info")}`), make("span", name, "name"));
    return button;
  }

  function find() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    details.hidden = true;
    results.hidden = !words.length;
    one(".views").hidden = !results.hidden;
    if (!words.length) return light(null);
    const found = [...texts.keys()].filter((id) => words.every((word) => texts[id].includes(word)));
    const count = `${found.length} found${found.length > MOST_RESULTS ? `, first ${MOST_RESULTS} listed` : ""}`;
    results.replaceChildren(make("h4", count), ...found.slice(0, MOST_RESULTS).map(entry));
    light(new Set(found));
  }

  // Lights all that is upstream and downstream, and lists the direct neighbours.
  function pick(id) {
    const ids = new Set([id]), edges = new Set();
    for (const [near, far] of [["to", "from"], ["from", "to"]]) {
      const next = new Map([...view.shapes.keys()].map((key) => [key, []]));
      for (const edge of view.edges) next.get(edge[near]).push(edge);
      const reached = new Set([id]);
      for (const at of reached) {
        for (const edge of next.get(at)) {
          edges.add(edge);
          ids.add(edge[far]);
          reached.add(edge[far]);
        }
      }
    }
    light(ids, edges, id);

    const { name, kind, facts } = vertices[id];
    const titles = kind === "data" ? ["Written by", "Read by"] : ["Reads", "Writes"];
    const whole = views.find((it) => it.name === "*").edges;
    const sides = [whole.filter((it) => it.to === id).map((it) => it.from), whole.filter((it) => it.from === id).map((it) => it.to)];
    details.replaceChildren(
      make("h3", name),
      ...facts.flatMap(([title, text]) => [make("h4", title), make("p", text)]),
      ...sides.flatMap((side, index) => (side.length ? [make("h4", titles[index]), ...side.map(entry)] : [])),
    );
    details.hidden = false;
    const shape = view.shapes.get(id).getBoundingClientRect(), panel = details.getBoundingClientRect();
    const covered = shape.right + 24 - panel.left;
    if (covered > 0 && shape.top < panel.bottom) look(camera.x + covered / camera.scale, camera.y, camera.scale);
  }

  function open(id) {
    if (vertices[id].kind === "group") return show(views.find((it) => it.name === vertices[id].name));
    pick(id);
  }

  // The smallest view that has a vertex is the one in which it is easiest to read.
  function reveal(id) {
    if (vertices[id].kind === "group") return open(id);
    if (!view.shapes.has(id)) {
      show(views.filter((it) => it.shapes.has(id)).sort((a, b) => a.shapes.size - b.shapes.size)[0]);
    }
    if (camera.scale !== fitting() || camera.scale < LEGIBLE) {
      const shape = view.shapes.get(id), { e, f } = shape.transform.baseVal[0].matrix, box = shape.getBBox();
      look(e + box.width / 2, f + box.height / 2, Math.max(camera.scale, 0.9));
    }
    pick(id);
  }

  viewer.addEventListener("click", ({ target }) => {
    const wish = target.closest("button")?.dataset;
    if (!wish) return;
    if (wish.view) show(views.find((it) => it.name === wish.view));
    else if (wish.pick) reveal(+wish.pick);
    else if (wish.step) reveal(vertices.findIndex((it) => it.kind === "step" && it.name === wish.step));
    else if (wish.zoom === "fit") fit();
    else look(camera.x, camera.y, camera.scale * wish.zoom);
  });

  let drag = null;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button || !event.target.closest(".drawing")) return;
    drag = { x: event.clientX, y: event.clientY, camera, shape: event.target.closest(".vertex"), moved: false };
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!drag) return;
    const dx = event.clientX - drag.x, dy = event.clientY - drag.y;
    drag.moved ||= Math.hypot(dx, dy) > 4;
    if (drag.moved) look(drag.camera.x - dx / camera.scale, drag.camera.y - dy / camera.scale, camera.scale);
  });
  canvas.addEventListener("lostpointercapture", () => {
    if (drag && !drag.moved) drag.shape ? open(+drag.shape.dataset.id) : find();
    drag = null;
  });
  canvas.addEventListener("wheel", (event) => {
    // On a page that scrolls, the wheel belongs to the page unless Ctrl is held.
    const scrolls = document.documentElement.scrollHeight > innerHeight;
    if (!event.target.closest(".drawing") || (scrolls && !event.ctrlKey)) return;
    event.preventDefault();
    const frame = canvas.getBoundingClientRect(), before = camera;
    const dx = event.clientX - frame.left - frame.width / 2, dy = event.clientY - frame.top - frame.height / 2;
    look(before.x, before.y, before.scale * Math.exp(-event.deltaY / 400));
    const shift = 1 / before.scale - 1 / camera.scale;
    look(before.x + dx * shift, before.y + dy * shift, camera.scale);
  }, { passive: false });

  search.addEventListener("input", find);
  addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target === search) results.querySelector("button")?.click();
    else if (event.key === "Escape") {
      search.value = "";
      find();
    } else if (event.key === "/" && event.target !== search) {
      event.preventDefault();
      search.focus();
    }
  });
  addEventListener("resize", fit);
  show(views[0]);
})();
