// Sorts a connected graph into layers, and orders each layer so that few edges cross.

const SWEEPS = 12;
// Routing every long edge could take quadratic time. Past this budget the longest go straight.
const WAYPOINTS_PER_ELEMENT = 12;

const listOf = (length, make) => Array.from({ length }, (_, index) => make(index));
const largest = (items, value, least = -Infinity) => items.reduce((most, it) => Math.max(most, value(it)), least);
const smallest = (items, value) => -largest(items, (it) => -value(it));

// Vertices are numbers. Those from `count` upwards are waypoints: where a long edge crosses a layer.
// An edge's route runs from its upper end to its lower one, so that of a cycle's last edge is reversed.
function layered(count, edges) {
  const order = topological(count, edges), place = [];
  order.forEach((vertex, index) => (place[vertex] = index));
  const downward = edges.map(([a, b]) => (place[a] < place[b] ? [a, b] : [b, a]));
  const layers = withWaypoints(ranked(order, downward), downward);
  untangle(layers);
  return layers;
}

function neighbours(count, edges) {
  const above = listOf(count, () => []), below = listOf(count, () => []);
  for (const [a, b] of edges) {
    below[a].push(b);
    above[b].push(a);
  }
  return { above, below };
}

// An order that only edges which close a cycle run against.
function topological(count, edges) {
  const { above, below } = neighbours(count, edges), finished = [], seen = new Set();
  const stack = listOf(count, (vertex) => [vertex, false]).sort(([a], [b]) => !above[a].length - !above[b].length);
  while (stack.length) {
    const [vertex, isDone] = stack.pop();
    if (isDone) finished.push(vertex);
    else if (!seen.has(vertex)) {
      seen.add(vertex);
      stack.push([vertex, true]);
      for (const child of below[vertex]) stack.push([child, false]);
    }
  }
  return finished.reverse();
}

function ranked(order, edges) {
  const { above, below } = neighbours(order.length, edges), ranks = order.map(() => 0);
  for (const vertex of order) ranks[vertex] = largest(above[vertex], (it) => ranks[it] + 1, 0);
  // Moving a vertex down to its first reader shortens more edges than it stretches.
  for (const vertex of order.toReversed()) {
    if (below[vertex].length >= Math.max(above[vertex].length, 1)) ranks[vertex] = smallest(below[vertex], (it) => ranks[it]) - 1;
  }
  return ranks;
}

// The edges that leave one vertex share their waypoints.
function withWaypoints(ranks, edges) {
  let budget = WAYPOINTS_PER_ELEMENT * (ranks.length + edges.length);
  const spans = edges.map(([a, b]) => ranks[b] - ranks[a]), trunks = ranks.map((_, vertex) => [vertex]);
  const routes = [...edges], links = [];
  for (const index of [...edges.keys()].sort((a, b) => spans[a] - spans[b])) {
    const [a, b] = edges[index], span = spans[index], trunk = trunks[a];
    if (span > budget) continue;
    budget -= span - 1;
    while (trunk.length < span) {
      links.push([trunk.at(-1), ranks.length]);
      trunk.push(ranks.length);
      ranks.push(ranks[a] + trunk.length - 1);
    }
    links.push([trunk[span - 1], b]);
    routes[index] = [...trunk.slice(0, span), b];
  }

  const { above, below } = neighbours(ranks.length, links), rows = listOf(largest(ranks, (it) => it) + 1, () => []);
  // A depth-first walk puts the vertices of one branch side by side to begin with.
  const seen = new Set(), stack = [...ranks.keys()].sort((a, b) => ranks[b] - ranks[a] || b - a);
  while (stack.length) {
    const vertex = stack.pop();
    if (seen.has(vertex)) continue;
    seen.add(vertex);
    rows[ranks[vertex]].push(vertex);
    for (const other of [...above[vertex], ...below[vertex]].reverse()) stack.push(other);
  }
  return { rows, above, below, routes };
}

// Sweeps down and up, sorting by the mean place of neighbours, and keeps the best result.
function untangle(layers) {
  const rows = structuredClone(layers.rows), place = layers.above.map(() => 0);
  const number = (row) => row.forEach((vertex, index) => (place[vertex] = index));
  rows.forEach(number);
  let fewest = crossings(rows, layers.below, place);
  for (let sweep = 0; sweep < SWEEPS && fewest; sweep++) {
    const [sequence, near] = sweep % 2 ? [rows.toReversed(), layers.below] : [rows, layers.above];
    for (const row of sequence) {
      const mean = (vertex) => near[vertex].reduce((sum, it) => sum + place[it], 0) / near[vertex].length;
      const moving = row.filter((it) => near[it].length).map((it) => [mean(it), it]).sort((a, b) => a[0] - b[0]).values();
      // A vertex with no neighbour on that side keeps its slot.
      row.forEach((vertex, index) => (row[index] = near[vertex].length ? moving.next().value[1] : vertex));
      number(row);
    }
    const count = crossings(rows, layers.below, place);
    if (count < fewest) [layers.rows, fewest] = [structuredClone(rows), count];
  }
}

function crossings(rows, below, place) {
  let total = 0;
  rows.slice(1).forEach((next, index) => {
    // A Fenwick tree counts the edges so far that end further right.
    const tree = new Uint32Array(next.length + 1);
    for (const vertex of rows[index]) {
      const ends = below[vertex].map((it) => next.length - place[it]);
      for (const end of ends) for (let at = end - 1; at > 0; at -= at & -at) total += tree[at];
      for (const end of ends) for (let at = end; at < tree.length; at += at & -at) tree[at]++;
    }
  });
  return total;
}
