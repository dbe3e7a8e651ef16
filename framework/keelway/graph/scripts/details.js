// The lists of vertices, and the panel that describes the selected one.

const MOST_LISTED = 200;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

// A long name wraps between its words.
const breakable = (name) => name.split(/(?<=[._/])/).flatMap((part) => [part, element("wbr", {})]);

// `linkTo` gives the address that shows a vertex. A long list ends in a button that adds the next ones.
function entries(vertices, linkTo, most = MOST_LISTED) {
  const links = vertices.slice(0, most).map((it) => element(
    "a",
    { className: "entry", href: linkTo(it) },
    element("i", { className: `dot ${it.tone || (it.kind === "data" ? "" : "info")}` }),
    element("span", { className: "name" }, ...breakable(it.name), it.note && element("small", {}, it.note)),
  ));
  if (vertices.length <= most) return links;
  const more = element("button", { className: "entry more" }, `and ${vertices.length - most} more`);
  more.onclick = () => {
    const next = entries(vertices.slice(most), linkTo);
    more.replaceWith(...next);
    next[0].focus();
  };
  return [...links, more];
}

// `inView` says whether the drawing has a vertex.
function describe(vertex, { upstream, downstream }, inView, linkTo) {
  const section = (title, className, ...content) => element("div", { className }, element("h4", {}, title), ...content);
  const list = (title, vertices, className = "") => vertices.length && section(`${title} (${vertices.length})`, className, ...entries(vertices, linkTo, 5));
  const having = (vertices, status) => [...vertices].filter((it) => it.status === status);
  const facts = Object.entries(vertex.facts).map(([title, text]) => section(title, title === "Error" ? "error" : "", element("p", {}, text)));
  const traced = (title, vertices, className) => {
    const steps = [...vertices].filter((it) => it.kind === "step"), outside = steps.filter((it) => !inView(it)).length;
    const made = list(title, steps, className);
    if (outside) made.firstChild.after(element("p", { className: "faint" }, `${outside} ${outside === 1 ? "is" : "are"} outside this view.`));
    return made;
  };
  const [before, after] = vertex.kind === "data" ? ["Written by", "Read by"] : ["Reads", "Writes"];
  // What happened and where come first. The other facts follow the links.
  const leading = "Error" in vertex.facts ? 2 : 1;
  return [
    element("header", {}, element("h3", { tabIndex: -1 }, ...breakable(vertex.name)), element("a", { className: "close", href: "#pick=", ariaLabel: "Close" }, "✕")),
    ...facts.slice(0, leading),
    vertex.link && element("a", { className: "entry more", href: hashOf({ open: vertex.link }) }, "Its findings, and what to do"),
    vertex.status === "failed" && list("Blocked", having(downstream, "not run"), "blocked"),
    vertex.status === "not run" && list("Blocked by", having(upstream, "failed"), "blocked"),
    list(before, vertex.sources),
    list(after, vertex.targets),
    ...facts.slice(leading),
    traced("All downstream", downstream, "downstream"),
    traced("All upstream", upstream, "upstream"),
    element("a", { className: "entry more", href: hashOf({ view: `trace:${vertex.key}` }) }, "Draw the whole trace"),
  ].filter(Boolean);
}
