// The page's data, and the questions that the viewer asks of it.

const byName = ((collator) => (a, b) => collator.compare(a.name, b.name))(new Intl.Collator("en", { numeric: true }));

class Graph {
  constructor({ vertices, views }) {
    const objects = vertices.map((it) => ({ ...it, sources: [], targets: [] }));
    const named = (numbers) => numbers.map((it) => objects[it]);
    this.vertices = new Map(objects.map((it) => [it.key, it]));
    this.views = new Map(views.map((it) => [it.name, { name: it.name, vertices: named(it.vertices), edges: it.edges.map(named) }]));
    this.whole = this.views.get("*");
    for (const [a, b] of this.whole.edges) {
      a.targets.push(b);
      b.sources.push(a);
    }
  }

  // Besides the page's own views, each vertex has one of its trace.
  view(name = "") {
    const start = name.startsWith("trace:") && this.vertices.get(name.slice("trace:".length));
    if (start && !this.views.has(name)) {
      const { upstream, downstream } = this.trace(start), all = new Set([...upstream, start, ...downstream]);
      this.views.set(name, { name, vertices: [...all], edges: this.whole.edges.filter(([a, b]) => all.has(a) && all.has(b)) });
    }
    return this.views.get(name);
  }

  // The smallest view that has a vertex is the one in which it is easiest to read.
  home(vertex) {
    if (!this.homes) {
      const own = [...this.views.values()].filter((it) => !it.name.startsWith("trace:"));
      own.sort((a, b) => b.vertices.length - a.vertices.length);
      this.homes = new Map(own.flatMap((view) => view.vertices.map((it) => [it, view])));
    }
    return this.homes.get(vertex);
  }

  // Follows the whole graph, whichever view is shown. The nearest come first.
  trace(start) {
    const [upstream, downstream] = ["sources", "targets"].map((side) => {
      const reached = new Set([start]);
      for (const vertex of reached) for (const other of vertex[side]) reached.add(other);
      reached.delete(start);
      return reached;
    });
    return { upstream, downstream };
  }

  // The exact name comes first, then names that hold the text, then what has it among its facts.
  search(text) {
    const wanted = text.trim().toLowerCase(), words = wanted.split(/\s+/), ranks = listOf(5, () => []);
    for (const vertex of this.vertices.values()) {
      const name = vertex.name.toLowerCase(), all = [name, ...Object.values(vertex.facts)].join("\n").toLowerCase();
      if (!words.every((word) => all.includes(word))) continue;
      const isLastPart = name.endsWith(`.${wanted}`) || name.endsWith(`/${wanted}`);
      ranks[[vertex.name === text.trim(), name === wanted, isLastPart, name.includes(wanted), true].indexOf(true)].push(vertex);
    }
    return ranks.flatMap((it) => it.sort(byName));
  }
}
