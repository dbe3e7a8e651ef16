// Gives every vertex a box and every edge a route, in the direction that suits the screen.

// The smallest scale at which names are easy to read.
const READABLE = 0.8;
const BOX_GAP = 18, WAYPOINT_GAP = 9, PART_GAP = 44, LANE_GAP = 7;
// An edge ends in a straight piece this long, so that its arrowhead meets the box squarely.
const ARROW = 7;
const ROUNDS = 24;
// A graph continues in a further column only if so few lines have to follow it there.
const MOST_LANES = 6;

// `sizes` has each vertex's [width, height]. Boxes come in its order, and routes in that of `edges`.
function layOut(sizes, edges, screen) {
  const parts = connectedParts(sizes.length, edges);
  const scale = (it) => Math.min(screen[0] / it.width, screen[1] / it.height);
  const best = (wraps) => {
    const [down, across] = [false, true].map((sideways) => {
      const longest = wraps ? screen[sideways ? 0 : 1] / READABLE - 70 : Infinity;
      return { sideways, ...packed(parts, parts.map((it) => placed(it, sizes, sideways, longest)), screen) };
    });
    return scale(down) >= Math.min(scale(across), 1) ? down : across;
  };
  const straight = best(false);
  // No screen holds more boxes than this at a readable size.
  if (scale(straight) >= READABLE || sizes.length > 200) return straight;
  const wrapped = best(true);
  return scale(wrapped) >= READABLE ? wrapped : straight;
}

function connectedParts(count, edges) {
  const { above, below } = neighbours(count, edges), parts = [], homes = listOf(count, () => null);
  for (let start = 0; start < count; start++) {
    if (homes[start]) continue;
    const found = new Set([start]), part = { vertices: [], edges: [] };
    for (const vertex of found) {
      homes[vertex] = { part, number: part.vertices.push(vertex) - 1 };
      for (const other of [...above[vertex], ...below[vertex]]) found.add(other);
    }
    parts.push(part);
  }
  edges.forEach(([a], index) => homes[a].part.edges.push(index));
  return parts.map((part) => {
    const inner = part.edges.map((index) => edges[index].map((end) => homes[end].number));
    return { ...part, inner, layers: layered(part.vertices.length, inner) };
  });
}

// Works across and along the flow, and turns that into x and y at the end.
function placed({ vertices, inner, layers }, sizes, sideways, longest) {
  const turned = ([across, along]) => (sideways ? [along, across] : [across, along]);
  const extents = layers.above.map((_, vertex) => turned(sizes[vertices[vertex]] ?? [0, 0]));
  const middle = spread(layers, extents.map(([breadth]) => breadth));
  const { bands, breadth, length } = inColumns(layers, extents, middle, sideways ? 46 : 29, longest);
  const side = (vertex, sign) => (bands[vertex].start + bands[vertex].end + sign * extents[vertex][1]) / 2;

  const boxes = vertices.map((it, vertex) => [...turned([middle[vertex] - extents[vertex][0] / 2, side(vertex, -1)]), ...sizes[it]]);
  const routes = layers.routes.map((route, index) => {
    const points = route.flatMap((vertex, step) => {
      const { start, end, column } = bands[vertex], next = route[step + 1];
      const through = [step ? start : side(vertex, 1), next === undefined ? side(vertex, -1) : end].map((it) => [middle[vertex], it]);
      if (next === undefined || bands[next].column === column) return through;
      const lane = 12 + LANE_GAP * Math.max(column.lanes.indexOf(vertex), 0);
      const [x, y, top] = [column.right + lane, end + lane, bands[next].start - lane - ARROW];
      return [...through, [middle[vertex], y], [x, y], [x, top], [middle[next], top]];
    });
    const isDownward = route[0] === inner[index][0];
    if (!isDownward) points.reverse();
    const [across, along] = points.at(-1);
    if (Math.abs(along - points.at(-2)[1]) < ARROW) points.splice(-2, 1);
    points.splice(-1, 0, [across, along + (isDownward ? -ARROW : ARROW)]);
    return points.map(turned);
  });
  const [width, height] = turned([breadth, length]);
  return { width, height, boxes, routes };
}

// Gives each row its band along the flow. Past `longest`, the rows go on in a column beside, and `middle` is moved to suit.
function inColumns(layers, extents, middle, gap, longest) {
  const bands = [], columns = [];
  let start = 0, lanes = [];
  for (const row of layers.rows) {
    const depth = largest(row, (it) => extents[it][1], 0);
    if (!columns.length || (start + depth > longest && lanes.length <= MOST_LANES)) {
      start = longest === Infinity ? 0 : 20 + LANE_GAP * lanes.length;
      columns.push({ members: [] });
    }
    const column = columns.at(-1), band = { start, end: start + depth, column };
    for (const vertex of row) {
      bands[vertex] = band;
      column.members.push(vertex);
    }
    column.lanes = lanes = row.filter((it) => layers.below[it].length);
    column.length = band.end + (lanes.length && 12 + LANE_GAP * lanes.length);
    // Edges that travel far sideways need room to be told apart.
    const reach = largest(row, (a) => largest(layers.below[a], (b) => Math.abs(middle[a] - middle[b])), 0);
    start = band.end + gap + Math.min(reach / 14, 170);
  }
  let left = 0;
  for (const column of columns) {
    const shift = left - smallest(column.members, (it) => middle[it] - extents[it][0] / 2);
    for (const vertex of column.members) middle[vertex] += shift;
    column.right = largest(column.members, (it) => middle[it] + extents[it][0] / 2);
    left = column.right + 20 + LANE_GAP * column.lanes.length;
  }
  return { bands, breadth: columns.at(-1).right, length: largest(columns, (it) => it.length) };
}

// Each vertex's middle: as near to its neighbours' as the others in its row allow.
function spread({ rows, above, below }, breadths) {
  const middle = breadths.map(() => 0), offset = [...middle];
  for (const row of rows) {
    row.slice(1).forEach((b, index) => {
      const a = row[index];
      offset[b] = offset[a] + (breadths[a] + breadths[b]) / 2 + (breadths[a] || breadths[b] ? BOX_GAP : WAYPOINT_GAP);
    });
    for (const vertex of row) middle[vertex] = offset[vertex] - offset[row.at(-1)] / 2;
  }
  for (let turn = 0; turn < ROUNDS; turn++) {
    const [sequence, near, far] = turn % 2 ? [rows.toReversed(), below, above] : [rows, above, below];
    for (const row of sequence) {
      const wishes = row.map((vertex) => {
        const pulls = [near[vertex], far[vertex], [vertex]].find((it) => it.length).map((it) => middle[it]).sort((a, b) => a - b);
        const median = (pulls[pulls.length >> 1] + pulls[(pulls.length - 1) >> 1]) / 2;
        // Waypoints weigh more, which keeps long edges straight.
        return [median - offset[vertex], breadths[vertex] ? 1 : 3];
      });
      ascending(wishes).forEach((base, index) => (middle[row[index]] = base + offset[row[index]]));
    }
  }
  return middle;
}

// The non-decreasing values nearest to weighted wishes (pool adjacent violators).
function ascending(wishes) {
  const pools = [], values = [];
  for (let [value, weight] of wishes) {
    let count = 1;
    while (pools.at(-1)?.value > value) {
      const other = pools.pop();
      value = (value * weight + other.value * other.weight) / (weight + other.weight);
      weight += other.weight;
      count += other.count;
    }
    pools.push({ value, weight, count });
  }
  for (let { value, count } of pools) while (count--) values.push(value);
  return values;
}

// Unconnected parts go in rows, tallest first, in about the shape of the screen.
function packed(parts, layouts, screen) {
  const area = layouts.reduce((sum, it) => sum + (it.width + PART_GAP) * (it.height + PART_GAP), 0);
  const limit = largest(layouts, (it) => it.width, Math.max(Math.sqrt((area * screen[0]) / screen[1]), screen[0]));
  const whole = { width: 0, height: 0, boxes: [], routes: [] };
  let left = 0, top = 0;
  for (const index of [...parts.keys()].sort((a, b) => layouts[b].height - layouts[a].height)) {
    const { width, height, boxes, routes } = layouts[index];
    if (left && left + width > limit) [left, top] = [0, whole.height + PART_GAP];
    const moved = ([x, y, ...size]) => [x + left, y + top, ...size];
    parts[index].vertices.forEach((vertex, at) => (whole.boxes[vertex] = moved(boxes[at])));
    parts[index].edges.forEach((edge, at) => (whole.routes[edge] = routes[at].map(moved)));
    whole.width = Math.max(whole.width, left + width);
    whole.height = Math.max(whole.height, top + height);
    left += width + PART_GAP;
  }
  return whole;
}
