// The workers of a fleet. A lone service has none, and is asked only once.

import { repeat, request } from "./api.js";
import { byId, element, write } from "./dom.js";

export function followWorkers(session) {
  const alone = new AbortController();
  const signal = AbortSignal.any([session, alone.signal]);
  let shown = "";
  repeat(signal, 2000, async () => {
    const text = await (await request("api/workers", { signal, patience: 5000 })).text();
    if (text === shown) return;
    shown = text;
    const { workers } = JSON.parse(text);
    if (!workers.length) alone.abort();
    byId("fleet").hidden = !workers.length;
    byId("workers").replaceChildren(...workers.map(row));
    const self = workers.find((worker) => worker.self);
    write(byId("graph-title"), self ? `Graph on ${self.name}` : "Graph");
  });
}

function row({ name, self, devices, cameras, capacity, state, problem }) {
  const about = element("span", "detail", ` · ${[...devices, ...(self ? ["serves this page"] : [])].join(", ")}`);
  const load = element("span", "", `${cameras} of ${capacity}`, element("span", "unseen", " cameras"));
  const item = element("li", "", element("p", "", element("bdi", "", name), about), load);
  item.dataset.kind = state;
  if (problem) item.append(element("p", "detail", problem));
  return item;
}
