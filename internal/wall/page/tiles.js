// The wall of cameras, and the one that is opened large.

import { announce, byId, clock, element, figure, write, writeOrHide } from "./dom.js";
import { Editor } from "./editor.js";
import { countsOf, paramOf } from "./ruletext.js";
import { draw, fit, tally } from "./screen.js";

// How long a camera may be up, in milliseconds, before it is stale for having no results.
const grace = 8000;
const healthWords = { connecting: "Connecting", up: "Up", down: "Down", stale: "Stale" };

function healthOf(source, now) {
  return source.state === "up" && !source.rate && now - Date.parse(source.since) > grace ? "stale" : source.state;
}

// Fills in a tile, or the large view, which has the same parts.
function describe(view, { source, health, found, rules = [] }) {
  const part = (name) => view.querySelector(`.${name}`);
  const veils = {
    connecting: "Connecting…",
    down: source.error || "The camera cannot be reached.",
    stale: "Connected, but no frame has been analysed lately.",
    up: found ? "" : "Waiting for a picture…",
  };
  view.dataset.health = health;
  write(part("name"), source.name);
  write(part("health"), healthWords[health]);
  write(part("veil"), veils[health]);
  write(part("rate"), health === "up" ? `${figure(source.rate)} fps` : "");
  write(part("about"), health === "up" && found ? tally(found.objects) || "Nothing found" : source.address);
  part("counts").replaceChildren(...rules.map(count));
}

function count(rule) {
  const item = element("li", "", element("bdi", "", rule.name), ` ${countsOf(rule)}`);
  item.dataset.kind = rule.kind;
  return item;
}

function facts({ source, health }) {
  return [
    ["Address", source.address],
    ...(source.hides ? [["Hides a stored camera", source.hides]] : []),
    ...(source.worker ? [["Worker", source.worker]] : []),
    ["Video", source.width ? `${source.codec} ${source.width}×${source.height}` : "not known"],
    [`${healthWords[health === "stale" ? "up" : health]} since`, clock(new Date(source.since))],
    ["Frames", source.frames.toLocaleString()],
    ["Dropped", source.dropped.toLocaleString()],
    ["Reconnects", source.reconnects.toLocaleString()],
    ...Object.entries(source.params).filter(([name]) => !Object.values(paramOf).includes(name)),
  ];
}

export class Wall {
  #tiles = new Map();
  #tileOf = new WeakMap();
  #large = null;
  #dialog = byId("large");
  #remove;
  #params = [];
  #editor = new Editor(() => this.#paint(this.#large));
  #sight = new IntersectionObserver((entries) => {
    for (const entry of entries) this.#tileOf.get(entry.target).visible = entry.isIntersecting;
  });
  #sizes = new ResizeObserver((entries) => {
    for (const entry of entries) this.#paint(this.#tileOf.get(entry.target) ?? this.#large);
  });

  constructor(remove) {
    this.#remove = remove;
    this.#sizes.observe(this.#dialog.querySelector(".screen"));
    byId("edit").onclick = () => this.#editor.open(this.#large.source, this.#params);
    this.#dialog.addEventListener("close", () => {
      if (!this.#dialog.open) this.#large = null;
    });
    this.#dialog.addEventListener("click", ({ target }) => {
      if (target === this.#dialog && !this.#editor.rules) this.#dialog.close();
    });
  }

  update(sources, params, now) {
    this.#params = params;
    const names = new Set(sources.map((source) => source.name));
    for (const [name, tile] of this.#tiles) if (!names.has(name)) this.#drop(name, tile);
    const list = byId("tiles");
    const sorted = sources.toSorted((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }));
    sorted.forEach((source, i) => {
      const tile = this.#tiles.get(source.name) ?? this.#add(source.name);
      const health = healthOf(source, now);
      if (tile.health && tile.health !== health) announce(`${source.name}: ${healthWords[health]}`);
      Object.assign(tile, { source, health });
      writeOrHide(tile.view.querySelector(".worker"), source.worker ?? "");
      tile.view.querySelector(".remove").hidden = source.fixed;
      // Moving a tile that is in its place would lose the focus.
      if (list.children[i] !== tile.view) list.insertBefore(tile.view, list.children[i] ?? null);
      this.#describe(tile);
      if (tile === this.#large) this.#listFacts(tile);
    });
    list.dataset.size = sources.length <= 4 ? "large" : sources.length <= 12 ? "medium" : "small";
    byId("empty").hidden = sources.length > 0;
  }

  // The cameras whose pictures can be seen.
  watched() {
    if (this.#large) return { names: [this.#large.source.name], large: this.#large.source.name };
    const visible = [...this.#tiles.values()].filter((tile) => tile.visible);
    const names = visible.map((tile) => tile.source.name);
    return { names, large: names.length === 1 && visible[0].view.clientWidth > 640 ? names[0] : null };
  }

  // Takes a picture, with what was found in it and the camera's rules.
  show({ found, rules, bitmap }) {
    const tile = this.#tiles.get(found.source);
    if (!tile) return bitmap.close();
    tile.bitmap?.close();
    Object.assign(tile, { found, rules, bitmap });
    tile.view.dataset.frame = found.frame;
    this.#describe(tile);
    this.#paint(tile);
  }

  #add(name) {
    const view = byId("tile").content.firstElementChild.cloneNode(true);
    const tile = { view };
    const [screen, remove] = view.querySelectorAll("button");
    screen.prepend(element("span", "unseen", `Open ${name} large. `));
    screen.onclick = () => this.#open(tile);
    remove.ariaLabel = `Remove ${name}`;
    remove.onclick = () => this.#remove(name);
    view.querySelector(".name").title = name;
    this.#tiles.set(name, tile);
    this.#tileOf.set(view, tile);
    this.#sight.observe(view);
    this.#sizes.observe(view);
    return tile;
  }

  #drop(name, tile) {
    if (tile === this.#large) this.#dialog.close();
    if (tile.view.contains(document.activeElement)) byId("add").focus();
    this.#sight.unobserve(tile.view);
    this.#sizes.unobserve(tile.view);
    tile.view.remove();
    tile.bitmap?.close();
    tile.bitmap = null;
    this.#tiles.delete(name);
  }

  #open(tile) {
    this.#large = tile;
    this.#describe(tile);
    this.#listFacts(tile);
    this.#dialog.showModal();
    this.#paint(tile);
  }

  #describe(tile) {
    describe(tile.view, tile);
    if (tile !== this.#large) return;
    describe(this.#dialog, tile);
    const shape = tile.bitmap ? tile.bitmap.width / tile.bitmap.height : 16 / 9;
    this.#dialog.style.setProperty("--shape", shape);
    byId("edit").hidden = !Editor.kinds(tile.source, this.#params).length;
    byId("edit").disabled = !tile.bitmap;
  }

  #listFacts(tile) {
    const rows = facts(tile).map(([name, value]) =>
      element("div", "", element("dt", "", name), element("dd", "", value)),
    );
    byId("facts").replaceChildren(...rows);
  }

  #paint(tile) {
    if (!tile) return;
    draw(tile.view.querySelector("canvas"), tile, false);
    if (tile !== this.#large) return;
    const canvas = this.#dialog.querySelector("canvas");
    draw(canvas, { ...tile, rules: this.#editor.shapes ?? tile.rules }, true);
    if (tile.bitmap) this.#editor.place(fit(canvas, tile.bitmap));
  }
}
