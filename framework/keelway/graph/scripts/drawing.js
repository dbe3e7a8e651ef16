// Draws a view as SVG. The style sheet gives the colours.

const LONGEST_LABEL = 38;
const MARGIN = 16;
// Colour is never the only sign of a state.
const SIGNS = { good: "✓ ", bad: "✕ ", warn: "! ", absent: "○ " };

function svgElement(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// `screen` is the [width, height] that the drawing should suit.
function draw(view, screen) {
  const pen = document.createElement("canvas").getContext("2d");
  pen.font = `600 12.5px ${getComputedStyle(document.body).getPropertyValue("--mono")}`;
  const lines = view.vertices.map((it) => [(SIGNS[it.tone] ?? "") + shortened(it.label), shortened(it.caption)]);
  const sizes = lines.map(([label, caption], index) => [
    Math.round(Math.max(pen.measureText(label).width, pen.measureText(caption).width * 0.88)) + 28,
    (view.vertices[index].kind === "data" ? 24 : 32) + (caption ? 13 : 0),
  ]);
  const numbers = new Map(view.vertices.map((it, index) => [it, index]));
  const edges = view.edges.map((ends) => ends.map((it) => numbers.get(it)));
  const layout = layOut(sizes, edges, screen.map((it) => it - 2 * MARGIN));

  const group = svgElement("g", {});
  const paths = layout.routes.map((route) => group.appendChild(svgElement("path", { class: "edge", d: pathOf(route, layout.sideways) })));
  const shapes = new Map(view.vertices.map((vertex, index) => {
    const box = layout.boxes[index];
    return [vertex, { box, element: group.appendChild(shapeOf(vertex, box, lines[index], view)) }];
  }));
  return { group, paths, shapes, bounds: [-MARGIN, -MARGIN, layout.width + 2 * MARGIN, layout.height + 2 * MARGIN] };
}

function shapeOf(vertex, [left, top, width, height], [label, caption], view) {
  const x = width / 2, y = height / 2 + (caption ? -2 : 4), rx = vertex.kind === "data" ? height / 2 : 6;
  return svgElement(
    "a",
    {
      class: `vertex ${vertex.kind} ${vertex.tone} ${vertex.dashed ? "dashed" : ""}`,
      href: hashOf(vertex.kind === "group" ? { view: vertex.name } : { view: view.name, pick: vertex.key }),
      tabindex: -1,
      transform: `translate(${Math.round(left)} ${Math.round(top)})`,
    },
    svgElement("title", {}, vertex.name),
    ...(vertex.stacked ? [8, 4, 0] : [0]).map((offset) => svgElement("rect", { x: offset, y: -offset * 0.75, width, height, rx })),
    svgElement("text", { x, y }, label),
    caption && svgElement("text", { class: "caption", x, y: y + 14 }, caption),
  );
}

function pathOf(route, sideways) {
  return route.map(([x1, y1], index) => {
    const [x0, y0] = route[index - 1] ?? [x1, y1], x = (x0 + x1) / 2, y = (y0 + y1) / 2;
    if (Math.abs(sideways ? y1 - y0 : x1 - x0) < 1) return `${index ? "L" : "M"}${Math.round(x1)} ${Math.round(y1)}`;
    return `C${[...(sideways ? [x, y0, x, y1] : [x0, y, x1, y]), x1, y1].map(Math.round).join(" ")}`;
  }).join("");
}

// Names differ most at their ends, so the middle goes.
function shortened(text) {
  const letters = [...text];
  return letters.length <= LONGEST_LABEL ? text : [...letters.slice(0, 13), "…", ...letters.slice(14 - LONGEST_LABEL)].join("");
}
