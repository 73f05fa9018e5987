// The graph as the service has laid it out, with each node's figures written into it.

import { request } from "./api.js";
import { byId, element, figure, write } from "./dom.js";

let drawn = "";
// The parts of each node's box: its shape, its name, and two lines for figures.
let boxes = new Map();

export async function refreshGraph(signal) {
  const response = await request(`api/graph?${new URLSearchParams({ drawn })}`, { signal, patience: 5000 });
  const { id, svg, nodes } = await response.json();
  if (svg) {
    const picture = new DOMParser().parseFromString(svg, "image/svg+xml").documentElement;
    // A wide graph scrolls, rather than shrink until it cannot be read.
    picture.style.minWidth = `${0.7 * picture.getAttribute("width")}px`;
    byId("drawing").replaceChildren(picture);
    boxes = Map.groupBy(picture.querySelectorAll("[data-step]"), (part) => part.dataset.step);
    drawn = id;
  }
  for (const node of nodes) {
    const [shape, , flow, time] = boxes.get(node.name) ?? [];
    if (!shape) continue;
    shape.classList.toggle("bottleneck", node.bottleneck);
    write(flow, `${node.device} · ${figure(node.rate)}/s · queue ${node.queued}`);
    write(time, node.rate ? `${duration(node.seconds)} · ${node.waits ? "waits" : load(node)}` : "idle");
  }
  const worst = nodes.find((node) => node.busiest);
  byId("bottleneck").classList.toggle("marked", Boolean(worst?.bottleneck));
  write(byId("bottleneck"), worst ? `${worst.bottleneck ? "Bottleneck" : "Busiest"}: ${worst.name}` : "Little load");
  byId("nodes").replaceChildren(...nodes.map(row));
}

function row(node) {
  const cells = [node.device, `${figure(node.rate)}/s`, node.queued, node.rate ? duration(node.seconds) : "idle"];
  return element("tr", "", element("th", "", node.name), ...cells.map((text) => element("td", "", text)));
}

const load = (node) => `${Math.round(node.cores * 100)}% of a core`;

function duration(seconds) {
  if (seconds >= 1) return `${figure(seconds)} s`;
  return seconds >= 0.001 ? `${figure(seconds * 1e3)} ms` : `${Math.round(seconds * 1e6)} µs`;
}
