// A worker that lays a graph out, so that thousands of notes never freeze the page.
import { forceLink, forceManyBody, forceSimulation, forceX, forceY } from "d3-force";

onmessage = ({ data: { count, links } }) => {
  const nodes = Array.from({ length: count }, () => ({}));
  const large = count > 1500;
  const simulation = forceSimulation(nodes)
    .force("link", forceLink(links.map(([source, target]) => ({ source, target }))).distance(count < 60 ? 80 : 40))
    .force("charge", forceManyBody().strength(count < 60 ? -320 : -70).theta(large ? 1.5 : 0.9))
    .force("x", forceX().strength(0.06))
    .force("y", forceY().strength(0.06))
    .alphaDecay(large ? 0.06 : 0.025)
    .stop();
  for (let settled = false; !settled; ) {
    const until = performance.now() + 80;
    do simulation.tick();
    while (!(settled = simulation.alpha() < 0.005) && performance.now() < until);
    postMessage({ places: Float32Array.from(nodes.flatMap(({ x, y }) => [x, y])), settled });
  }
};
