// Where the nodes of a graph go: in columns, so that values flow from left to right.

export const NODE = { width: 184, height: 58 };
const GAP = { x: 84, y: 18 };
const LANE = 10;
const MARGIN = 18;
const SWEEPS = 4;

/** By name, the length of the longest path that leads to it. A cycle is broken where it is met. */
function depths(names, edges) {
  const sources = Map.groupBy(edges, (edge) => edge.to);
  const found = new Map();
  const depth = (name) => {
    if (!found.has(name)) {
      found.set(name, -1);
      found.set(name, Math.max(-1, ...(sources.get(name) ?? []).map((edge) => depth(edge.from))) + 1);
    }
    return found.get(name);
  };
  names.forEach(depth);
  return found;
}

/** An edge that skips a column gets a lane of its own there, so that it passes behind no node. */
function routed(edge, slots, columns) {
  const [from, to] = [slots.get(edge.from), slots.get(edge.to)];
  const way = [from];
  const step = Math.sign(to.column - from.column);
  for (let column = from.column + step; column !== to.column; column += step) {
    way.push({ column, height: LANE, neighbours: [] });
    columns[column].push(way.at(-1));
  }
  way.push(to);
  way.slice(1).forEach((slot, index) => {
    slot.neighbours.push(way[index]);
    way[index].neighbours.push(slot);
  });
  return { ...edge, way };
}

function heightOf(column) {
  return column.reduce((sum, slot) => sum + slot.height + GAP.y, -GAP.y);
}

function stack(column, height) {
  let top = MARGIN + (height - heightOf(column)) / 2;
  for (const slot of column) {
    slot.y = top + slot.height / 2;
    top += slot.height + GAP.y;
  }
}

/** The mean height of a slot's neighbours on one side. With none there, it stays where it is. */
function pull(slot, side) {
  const near = slot.neighbours.filter((each) => each.column === slot.column + side);
  return near.length ? near.reduce((sum, each) => sum + each.y, 0) / near.length : slot.y;
}

/** Ordering each column by the one beside it, to and fro, undoes most crossings. */
function untangle(columns, height) {
  columns.forEach((column) => stack(column, height));
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    const side = sweep % 2 ? 1 : -1;
    for (const column of side > 0 ? columns.toReversed() : columns) {
      stack(
        column.sort((a, b) => pull(a, side) - pull(b, side)),
        height,
      );
    }
  }
}

function left(slot) {
  return MARGIN + slot.column * (NODE.width + GAP.x);
}

function curve(way) {
  const forward = way[0].column < way.at(-1).column;
  const entry = (slot) => left(slot) + (forward ? 0 : NODE.width);
  const exit = (slot) => left(slot) + (forward ? NODE.width : 0);
  const bends = way.slice(1).map((slot, index) => {
    const middle = (exit(way[index]) + entry(slot)) / 2;
    return `H${exit(way[index])}C${middle} ${way[index].y} ${middle} ${slot.y} ${entry(slot)} ${slot.y}`;
  });
  return `M${exit(way[0])} ${way[0].y}${bends.join("")}`;
}

/** Gives the size, each node's top left corner, and the edges, each with its path as `d`. */
export function layOut(names, edges) {
  const depth = depths(names, edges);
  const slots = new Map(names.map((name) => [name, { column: depth.get(name), height: NODE.height, neighbours: [] }]));
  const columns = Array.from({ length: Math.max(...depth.values()) + 1 }, () => []);
  slots.forEach((slot) => columns[slot.column].push(slot));
  const ways = edges.map((edge) => routed(edge, slots, columns));
  const height = Math.max(...columns.map(heightOf));
  untangle(columns, height);
  return {
    width: 2 * MARGIN + columns.length * (NODE.width + GAP.x) - GAP.x,
    height: 2 * MARGIN + height,
    corners: new Map([...slots].map(([name, slot]) => [name, { x: left(slot), y: slot.y - NODE.height / 2 }])),
    edges: ways.map(({ way, ...edge }) => ({ ...edge, d: curve(way) })),
  };
}
