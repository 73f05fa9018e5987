// Keeps the page current while its tab is visible. A hidden tab asks for nothing.

import { Refusal, repeat, request } from "./api.js";
import { byId, clock, counted, figure, write, writeOrHide } from "./dom.js";
import { followEvents } from "./events.js";
import { confirmRemoval, setUpForms } from "./forms.js";
import { refreshGraph } from "./graph.js";
import { followPictures } from "./pictures.js";
import { Wall } from "./tiles.js";
import { followWorkers } from "./workers.js";

const wall = new Wall(confirmRemoval);
let listing = { sources: [], params: [] };
let lastHeard = null;
let session = null;

async function refreshSources(signal) {
  const response = await request("api/sources", { signal, patience: 5000 });
  listing = await response.json();
  const sources = listing.sources ?? [];
  // The service's clock, since the times that it gives are on that.
  wall.update(sources, listing.params, Date.parse(response.headers.get("Date")) || Date.now());
  const up = sources.filter((source) => source.state === "up").length;
  const rate = figure(sources.reduce((sum, source) => sum + source.rate, 0));
  const summary = `${up} of ${counted(sources.length, "camera")} up · ${rate} frames a second analysed`;
  write(byId("summary"), sources.length ? summary : "");
}

function showContact(error) {
  const wasOffline = document.body.classList.contains("offline");
  document.body.classList.toggle("offline", Boolean(error));
  byId("add").disabled = Boolean(error);
  if (!error) {
    lastHeard = new Date();
    document.querySelector("main").hidden = false;
    writeOrHide(byId("offline"), "");
    if (wasOffline) restart(); // a stream may have died unnoticed
    return;
  }
  const cause = error instanceof Refusal ? `The service says: ${error.message}.` : "The service cannot be reached.";
  const age = lastHeard ? ` What you see is from ${clock(lastHeard)}.` : "";
  writeOrHide(byId("offline"), `${cause}${age} Trying again…`);
}

function restart() {
  session?.abort();
  if (document.hidden) return;
  session = new AbortController();
  const { signal } = session;
  repeat(signal, 1000, () => refreshSources(signal).then(() => showContact(null)), showContact);
  repeat(signal, 1000, () => refreshGraph(signal));
  followWorkers(signal);
  followEvents(signal);
  followPictures(signal, wall);
}

setUpForms(() => listing, restart);
document.addEventListener("visibilitychange", restart);
restart();
