// The events of rules, each with its snapshot, and the dialog that plays its clip.

import { hasToken, pause, Refusal, request } from "./api.js";
import { byId, element, stampOf, write, writeOrHide } from "./dom.js";
import { describe } from "./screen.js";

const mostShown = 100;
const thumbWidth = 240;
const unplayable = "This browser cannot play the clip, which is in the camera's own codec. Download it instead.";
const verbs = { cross: "crossed", enter: "entered", leave: "left", dwell: "is still in" };

const pathOf = (event, file) => `api/events/${encodeURIComponent(event.id)}/${file}`;
const sentence = (error) =>
  error instanceof Refusal ? `${error.message.replace(/^./, (c) => c.toUpperCase())}.` : "The service did not answer.";

function headline({ kind, rule, direction, object, duration }) {
  const what = object ? [`${describe(object)} ${verbs[kind] ?? kind} `] : [];
  const how = direction ? `, going ${direction}` : duration ? ` after ${Math.round(duration)} s` : "";
  return [...what, element("bdi", "", rule), how];
}

// Snapshots are whole frames, so only those that can be seen are fetched, and only a small copy is kept.
const eventOf = new WeakMap();
const sight = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    sight.unobserve(target);
    showThumb(target).catch((error) => Object.assign(target, { title: sentence(error) }));
  }
});

async function showThumb(canvas) {
  const response = await request(pathOf(eventOf.get(canvas), "snapshot"), { priority: "low" });
  const bitmap = await createImageBitmap(await response.blob(), { resizeWidth: thumbWidth, resizeQuality: "medium" });
  Object.assign(canvas, { width: bitmap.width, height: bitmap.height });
  canvas.getContext("bitmaprenderer").transferFromImageBitmap(bitmap);
  canvas.classList.add("shown");
}

export function addSighting({ time, event }) {
  const where = element("span", "detail", element("bdi", "", event.source), " · ", stampOf(time));
  const row = element(
    event.snapshot || event.clip ? "button" : "div",
    "",
    element("span", "", ...headline(event)),
    where,
  );
  if (event.snapshot || event.clip) {
    const canvas = element("canvas");
    eventOf.set(canvas, event);
    if (event.snapshot) sight.observe(canvas);
    row.prepend(element("span", event.clip ? "thumb playable" : "thumb", canvas));
    row.onclick = () => play(event, time);
  }
  const list = byId("sightings");
  list.prepend(element("li", "", row));
  const oldest = list.children[mostShown];
  for (const canvas of oldest?.querySelectorAll("canvas") ?? []) sight.unobserve(canvas);
  oldest?.remove();
  byId("seen").hidden = false;
}

function play(event, time) {
  const dialog = byId("playing");
  const [video, image, link] = ["video", "img", "a"].map((tag) => dialog.querySelector(tag));
  const closed = new AbortController();
  const { signal } = closed;
  const say = (text) => signal.aborted || writeOrHide(byId("clip-note"), text);
  const hold = async (response) => {
    const url = URL.createObjectURL(await response.blob());
    signal.addEventListener("abort", () => URL.revokeObjectURL(url));
    return url;
  };
  const offer = (href, file) => {
    Object.assign(link, { href, download: event[file].split("/").pop(), hidden: false });
    write(link, `Download the ${file}`);
  };

  async function showSnapshot() {
    image.src = await hold(await request(pathOf(event, "snapshot"), { signal }));
    image.hidden = false;
    if (link.hidden) offer(image.src, "snapshot");
  }

  async function load(growing) {
    // A video element cannot send the token, and takes a file that changes for a broken one.
    const url =
      growing || hasToken() ? await hold(await request(pathOf(event, "clip"), { signal })) : pathOf(event, "clip");
    offer(url, "clip");
    const reached = video.currentTime;
    video.onloadeddata = video.onerror = () => {
      // With sound that it knows, a browser plays a clip whose pictures it cannot show.
      video.hidden = Boolean(video.error) || !video.videoWidth;
      if (!growing) say(video.hidden ? unplayable : "");
    };
    video.src = url;
    video.currentTime = reached;
  }

  async function showClip() {
    const probe = () => request(pathOf(event, "clip"), { signal, headers: { Range: "bytes=0-0" } });
    const growing = async () => (await probe()).headers.has("Frameloom-Growing");
    say("Loading the clip…");
    if (await growing()) {
      await load(true);
      say("The clip is still being written. This is what there is so far.");
      while (await growing()) await pause(1000);
    }
    await load(false);
  }

  video.hidden = image.hidden = link.hidden = true;
  say("");
  byId("playing-title").replaceChildren(...headline(event));
  byId("playing-where").replaceChildren(element("bdi", "", event.source), " · ", stampOf(time));
  dialog.onclose = () => {
    closed.abort();
    video.onloadeddata = video.onerror = null;
    video.removeAttribute("src");
    video.load();
  };
  dialog.showModal();
  if (event.snapshot) showSnapshot().catch((error) => event.clip || say(sentence(error)));
  if (event.clip) showClip().catch((error) => say(sentence(error)));
}
