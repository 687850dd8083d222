// Draws the graph on a canvas. A worker lays it out; without the bundle, notes stand on a spiral.
import { element, escapePath, request, vault } from "./common.js";
import { groupByFolder } from "./graph-folders.js";
import { placeLabels } from "./graph-labels.js";

const canvas = document.getElementById("graph");
const status = document.getElementById("graph-status");
const filter = document.getElementById("graph-filter");
const pen = canvas.getContext("2d");
const { nodes, links } = await (await request(location.href)).json().catch((error) => {
  status.textContent = error.message;
  throw error;
});

const pageOf = (node) => `${vault}/notes/${escapePath(node.path)}`;
for (const node of nodes) node.near = new Set();
for (const [from, to] of links) {
  nodes[from].near.add(nodes[to]);
  nodes[to].near.add(nodes[from]);
}
const centre = nodes.find((node) => node.path === canvas.dataset.around);
const ranked = nodes.toSorted((a, b) => (b === centre) - (a === centre) || b.near.size - a.near.size);
ranked.forEach((node, place) => {
  node.x = 45 * Math.sqrt(place) * Math.cos(place * 2.4);
  node.y = 45 * Math.sqrt(place) * Math.sin(place * 2.4);
  node.size = Math.min(4 + Math.sqrt(node.near.size), 22);
});

const groups = groupByFolder(nodes);
const view = { x: 0, y: 0, scale: 1, moved: false };
let hovered = null;
let matching = null;
let chosen = null;
let queued = false;

const placeOf = (node) => [canvas.clientWidth / 2 + (node.x + view.x) * view.scale, canvas.clientHeight / 2 + (node.y + view.y) * view.scale];
const radiusOf = (node) => Math.max(1.6, node.size * Math.min(view.scale, 1.2));

function colour(name) {
  canvas.style.color = `var(--${name})`;
  return getComputedStyle(canvas).color;
}

function fit() {
  if (view.moved || !nodes.length) return;
  const span = (key) => nodes.reduce(([low, high], node) => [Math.min(low, node[key]), Math.max(high, node[key])], [Infinity, -Infinity]);
  const [[left, right], [top, bottom]] = [span("x"), span("y")];
  view.scale = Math.min(1.6, (canvas.clientWidth - 120) / (right - left + 1), (canvas.clientHeight - 100) / (bottom - top + 1));
  Object.assign(view, { x: -(left + right) / 2, y: -(top + bottom) / 2 });
}

function draw() {
  queued = false;
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  pen.scale(devicePixelRatio, devicePixelRatio);
  for (const node of nodes) [node.left, node.top] = placeOf(node);
  const onScreen = (node) => node.left > -20 && node.left < width + 20 && node.top > -20 && node.top < height + 20;
  const isLit = (node) => (hovered ? node === hovered || hovered.near.has(node) : (matching?.has(node) ?? true));
  const [muted, accent, ink] = ["muted", "accent", "text"].map(colour);
  const fills = new Map(groups.map((group) => [group, colour(group.colour)]));

  // Hairlines, stroked one by one, take the canvas's fast path even with tens of thousands of links.
  const line = (from, to) => {
    pen.beginPath();
    pen.moveTo(from.left, from.top);
    pen.lineTo(to.left, to.top);
    pen.stroke();
  };
  Object.assign(pen, { strokeStyle: muted, lineWidth: 1 / devicePixelRatio, globalAlpha: links.length > 3000 ? Math.min(0.25, 0.008 + view.scale / 12) : 0.4 });
  for (const [from, to] of links) if (onScreen(nodes[from]) || onScreen(nodes[to])) line(nodes[from], nodes[to]);
  Object.assign(pen, { strokeStyle: accent, globalAlpha: hovered?.near.size > 200 ? 0.2 : 0.9 });
  for (const other of hovered?.near ?? []) line(hovered, other);

  const visible = ranked.filter(onScreen);
  Object.assign(pen, { strokeStyle: ink, lineWidth: 2 });
  for (const node of visible.toReversed()) {
    pen.globalAlpha = isLit(node) ? 1 : 0.15;
    pen.fillStyle = fills.get(node.group);
    pen.beginPath();
    pen.arc(node.left, node.top, (node.radius = radiusOf(node)), 0, 7);
    pen.fill();
    if (node === centre || node === hovered) pen.stroke();
  }

  pen.font = "12px system-ui, sans-serif";
  const lit = visible.filter(isLit);
  const most = view.scale < 0.4 && !hovered && !matching ? 40 : 200;
  const wanted = [...new Set([...(hovered ? [hovered] : []), ...lit.slice(0, most)])];
  const labels = placeLabels(wanted, { width, height, measure: (text) => pen.measureText(text).width });
  Object.assign(pen, { globalAlpha: 0.85, fillStyle: colour("side") });
  for (const label of labels) pen.fillRect(label.x - 2, label.y - 7, label.width - 2, 14);
  Object.assign(pen, { globalAlpha: 1, textBaseline: "middle", fillStyle: ink });
  for (const { text, x, y } of labels) pen.fillText(text, x, y);
}

function redraw() {
  if (!queued) requestAnimationFrame(draw);
  queued = true;
}

function zoom(factor, x = 0, y = 0) {
  const scale = Math.min(6, Math.max(0.01, view.scale * factor));
  view.x += x / scale - x / view.scale;
  view.y += y / scale - y / view.scale;
  Object.assign(view, { scale, moved: true });
  redraw();
}

function pan(x, y) {
  Object.assign(view, { x: view.x + x / view.scale, y: view.y + y / view.scale, moved: true });
  redraw();
}

function nodeAt({ offsetX, offsetY }) {
  const gap = (node) => Math.hypot(node.left - offsetX, node.top - offsetY) - radiusOf(node);
  return nodes.reduce((best, node) => (gap(node) < (best ? gap(best) : 6) ? node : best), null);
}

const fingers = new Map();
let travelled = 0;
canvas.addEventListener("pointerdown", (event) => {
  canvas.setPointerCapture(event.pointerId);
  fingers.set(event.pointerId, event);
  travelled = 0;
});
canvas.addEventListener("pointermove", (event) => {
  const before = fingers.get(event.pointerId);
  if (!before) {
    const under = nodeAt(event);
    if (under !== hovered) redraw();
    hovered = under;
    canvas.style.cursor = under ? "pointer" : "";
    return;
  }
  const other = [...fingers.values()].find((finger) => finger !== before);
  const apart = (finger) => Math.hypot(finger.clientX - other.clientX, finger.clientY - other.clientY) || 1;
  travelled += Math.hypot(event.clientX - before.clientX, event.clientY - before.clientY);
  if (other) zoom(apart(event) / apart(before));
  else pan(event.clientX - before.clientX, event.clientY - before.clientY);
  fingers.set(event.pointerId, event);
});
canvas.addEventListener("pointercancel", (event) => fingers.delete(event.pointerId));
canvas.addEventListener("pointerup", (event) => {
  const tapped = fingers.delete(event.pointerId) && travelled < 5 && nodeAt(event);
  if (tapped) location.href = pageOf(tapped);
});
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoom(Math.exp(-event.deltaY / 400), event.offsetX - canvas.clientWidth / 2, event.offsetY - canvas.clientHeight / 2);
}, { passive: false });
canvas.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[event.key];
  const factor = { "+": 1.3, "=": 1.3, "-": 1 / 1.3 }[event.key];
  if (step) pan(...step);
  else if (factor && !event.ctrlKey && !event.metaKey) zoom(factor);
  else return;
  event.preventDefault();
});

function list() {
  const wanted = filter.value.trim().toLowerCase();
  const found = ranked.filter((node) => node.title.toLowerCase().includes(wanted) && (!chosen || node.group === chosen));
  matching = wanted || chosen ? new Set(found) : null;
  const rows = found.slice(0, 200).map((node) => element("li", {}, element("a", { href: pageOf(node) }, node.title), ` · ${node.near.size} linked`));
  if (found.length > rows.length) rows.push(element("li", {}, `And ${found.length - rows.length} more. Type above to narrow the list.`));
  document.getElementById("graph-list").replaceChildren(...rows);
  redraw();
}

const legend = document.getElementById("graph-legend");
for (const group of groups) {
  const swatch = element("span", { className: "swatch" });
  swatch.style.background = `var(--${group.colour})`;
  const button = element("button", { type: "button", className: "quiet small", ariaPressed: "false" }, swatch, element("span", {}, group.name));
  button.addEventListener("click", () => {
    chosen = chosen === group ? null : group;
    for (const each of legend.children) each.ariaPressed = String(each === button && chosen === group);
    list();
  });
  legend.append(button);
}

for (const button of document.querySelectorAll("[data-zoom]")) button.addEventListener("click", () => zoom(Number(button.dataset.zoom)));

function settle() {
  status.textContent = `${nodes.length.toLocaleString()} notes, ${links.length.toLocaleString()} links`;
}

filter.addEventListener("input", list);
filter.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
new MutationObserver(redraw).observe(document.documentElement, { attributes: true });
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
new ResizeObserver(() => {
  fit();
  redraw();
}).observe(canvas);
list();

if (canvas.dataset.layout && nodes.length) {
  const worker = new Worker(canvas.dataset.layout, { type: "module" });
  status.textContent = "Laying out…";
  worker.onmessage = ({ data: { places, settled } }) => {
    if (!settled && matchMedia("(prefers-reduced-motion: reduce)").matches) return;
    nodes.forEach((node, place) => Object.assign(node, { x: places[2 * place], y: places[2 * place + 1] }));
    fit();
    redraw();
    if (!settled) return;
    worker.terminate();
    settle();
  };
  worker.postMessage({ sizes: nodes.map((node) => node.size), groups: nodes.map((node) => groups.indexOf(node.group)), links });
} else settle();
