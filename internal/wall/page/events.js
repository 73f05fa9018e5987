// Recent events. They are read with fetch, since an EventSource cannot send the token.

import { repeat, request } from "./api.js";
import { byId, element, stampOf } from "./dom.js";
import { addSighting } from "./sightings.js";

const mostShown = 100;
const phrases = {
  added: "was added",
  changed: "was changed",
  removed: "was removed",
  up: "is up",
  down: "is down",
  error: "had an error",
};
const headlines = { reloaded: "The graph was reloaded", error: "Error" };

let lastId = "";

export function followEvents(signal) {
  repeat(signal, 2000, async () => {
    const response = await request("api/events", { signal, headers: { "Last-Event-ID": lastId } });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const lines = (rest + chunk.value).split("\n");
      rest = lines.pop();
      for (const line of lines) if (line.startsWith("data: ")) add(JSON.parse(line.slice(6)));
    }
  });
}

function add({ id, time, kind, source, message, worker, event }) {
  lastId = String(id);
  if (event) return addSighting({ time, event });
  const headline = source
    ? element("p", "", element("bdi", "", source), ` ${phrases[kind] ?? kind}`)
    : element("p", "", headlines[kind] ?? kind);
  if (worker) headline.append(element("span", "detail", " · ", worker));
  const item = element("li", "", headline, stampOf(time));
  item.dataset.kind = kind;
  // "camera added" says no more than the headline.
  if (message && !message.endsWith(` ${kind}`)) item.append(element("p", "detail", message));
  const list = byId("events");
  list.prepend(item);
  list.children[mostShown]?.remove();
  byId("no-events").hidden = true;
}
