// Where the graph's labels go.
const HEIGHT = 16;
const LONGEST = 28;

const overlap = (one, other) => one.x < other.x + other.width && other.x < one.x + one.width && Math.abs(one.y - other.y) < (one.height + other.height) / 2;

function shortened(title) {
  const letters = [...title];
  return letters.length > LONGEST ? `${letters.slice(0, LONGEST - 1).join("")}…` : title;
}

/**
 * Put each node's label below, above or beside it, the first nodes first. A label never covers another or leaves the
 * view: one with no room is left out until the reader zooms in. Where it can, it also keeps off the other nodes.
 */
export function placeLabels(nodes, { width, height, measure }) {
  const dots = nodes.map(({ left, top, radius }) => ({ x: left - radius, y: top, width: 2 * radius, height: 2 * radius }));
  const placed = [];
  nodes.forEach(({ title, left, top, radius }, rank) => {
    const text = shortened(title);
    const length = measure(text) + 6;
    const middle = Math.max(4, Math.min(left - length / 2 + 3, width - length));
    const away = radius + HEIGHT / 2 + 1;
    const free = [[middle, top + away], [middle, top - away], [left + radius + 4, top], [left - radius - length, top]]
      .map(([x, y]) => ({ text, x, y, width: length, height: HEIGHT }))
      .filter((box) => box.x >= 0 && box.x + length <= width && box.y >= HEIGHT / 2 && box.y <= height - HEIGHT / 2)
      .filter((box) => !placed.some((other) => overlap(box, other)));
    const clearOf = (some) => free.find((box) => !some.some((dot) => overlap(box, dot)));
    const best = clearOf(dots) ?? clearOf(dots.slice(0, rank));
    if (best) placed.push(best);
  });
  return placed;
}
