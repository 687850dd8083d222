// A worker that lays a graph out, so that thousands of notes never freeze the page.
import { forceCollide, forceLink, forceManyBody, forceSimulation, forceX, forceY } from "d3-force";

onmessage = ({ data: { sizes, groups, links } }) => {
  const nodes = sizes.map(() => ({}));
  const count = nodes.length;
  const large = count > 1500;
  // Each folder pulls its notes towards a side of its own, so that those with no links still lie together.
  const sides = new Set(groups).size;
  const home = (along) => (_, place) => (sides > 1 ? 14 * Math.sqrt(count) * along((2 * Math.PI * groups[place]) / sides) : 0);
  const simulation = forceSimulation(nodes)
    .force("link", forceLink(links.map(([source, target]) => ({ source, target }))).distance(count < 60 ? 80 : 40))
    .force("charge", forceManyBody().strength(count < 60 ? -320 : -70).theta(large ? 1.5 : 0.9))
    .force("x", forceX(home(Math.cos)).strength(0.06))
    .force("y", forceY(home(Math.sin)).strength(0.08))
    .force("apart", large ? null : forceCollide((_, place) => sizes[place] + (count < 300 ? 16 : 4)))
    .alphaDecay(large ? 0.06 : 0.025)
    .stop();
  for (let settled = false; !settled; ) {
    const until = performance.now() + 80;
    do simulation.tick();
    while (!(settled = simulation.alpha() < 0.005) && performance.now() < until);
    postMessage({ places: Float32Array.from(nodes.flatMap(({ x, y }) => [x, y])), settled });
  }
};
