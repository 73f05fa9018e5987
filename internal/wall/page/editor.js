// Edits a camera's lines and zones in the large view. Nothing reaches the service until they are saved.

import { announce, byId, write } from "./dom.js";
import { change, submitWith } from "./forms.js";
import { fewestCorners, format, paramOf, parse } from "./ruletext.js";
import { Surface } from "./surface.js";

const hints = {
  line: "Drag across the picture, or press where the line starts and where it ends.",
  zone: "Press at each corner, and at the first again to close the zone.",
  chosen: "Drag a corner, or move it with the arrow keys. A line's arrow points the way that counts as in.",
  none: "Add a line to count what crosses it, or a zone to see what is inside. Press one to change it.",
};
// Where a rule starts for those who have no pointer to draw it with.
const starts = { line: "a = 0.25,0.5 0.75,0.5", zone: "a = 0.3,0.3 0.7,0.3 0.7,0.7 0.3,0.7" };

export class Editor {
  // The rules are null while nothing is edited. The chosen one is still getting its corners while drawing is true.
  rules = null;
  chosen = null;
  drawing = false;
  #form = byId("editor");
  #dialog = byId("large");
  #surface = new Surface(this);
  #rows = new Map();
  #repaint;

  constructor(repaint) {
    this.#repaint = repaint;
    for (const button of this.#form.querySelectorAll("[data-add]")) {
      button.onclick = (event) => this.#add(button.dataset.add, event.detail === 0);
    }
    byId("stop-editing").onclick = () => this.close();
    // Escape gives up a rule that is half drawn, and never a whole drawing.
    this.#dialog.addEventListener("keydown", (event) => {
      if (event.key !== "Escape" || !this.rules) return;
      event.preventDefault();
      if (this.drawing) this.#remove(this.chosen);
    });
    this.#dialog.addEventListener("close", () => this.#dialog.open || this.close());
  }

  // The kinds of rule that a camera can be given.
  static kinds(source, params) {
    return Object.keys(paramOf).filter((kind) => !source.fixed && params.some(({ name }) => name === paramOf[kind]));
  }

  open(source, params) {
    const kinds = Editor.kinds(source, params);
    const given = (param) => source.params[param] ?? params.find(({ name }) => name === param).default;
    const texts = () => kinds.map((kind) => [paramOf[kind], format(this.rules.filter((rule) => rule.kind === kind))]);
    this.rules = kinds.flatMap((kind) => parse(kind, given(paramOf[kind])));
    const before = new Map(texts());
    for (const rule of this.rules) this.#addRow(rule);
    for (const button of this.#form.querySelectorAll("[data-add]")) button.hidden = !kinds.includes(button.dataset.add);
    const save = async () => {
      this.finish();
      // What has not changed is not sent, so that it goes on following the graph's default.
      await change(source.name, Object.fromEntries(texts().filter(([param, text]) => text !== before.get(param))));
      return `The lines and zones of ${source.name} were saved.`;
    };
    submitWith(this.#form, save, () => this.close());
    this.#dialog.classList.add("editing");
    this.#form.querySelector("[data-add]:not([hidden])").focus();
    this.#render();
  }

  close() {
    if (!this.rules) return;
    Object.assign(this, { rules: null, chosen: null, drawing: false });
    this.#rows.clear();
    byId("rule-rows").replaceChildren();
    this.#dialog.classList.remove("editing");
    byId("edit").focus();
    this.#repaint();
  }

  // The rules as they are to be drawn, or undefined while nothing is edited.
  get shapes() {
    return this.rules
      ?.filter((rule) => rule.corners?.length)
      .map((rule) => ({ ...rule, chosen: rule === this.chosen }));
  }

  place(area) {
    this.#surface.place(area);
  }

  choose(rule) {
    if (rule === this.chosen) return;
    this.finish();
    this.chosen = rule;
    // Rows must not move under a press on one of them.
    if (!byId("rule-rows").matches(":focus-within")) this.#rows.get(rule)?.scrollIntoView({ block: "nearest" });
    this.#render();
  }

  changed(rule = this.chosen) {
    delete rule.text;
    this.#render();
  }

  // Ends the drawing of a rule, which is dropped if it has too few corners.
  finish() {
    if (!this.drawing) return;
    this.drawing = false;
    if (this.chosen.corners.length < fewestCorners[this.chosen.kind]) return this.#remove(this.chosen);
    announce(`${this.chosen.name} was drawn.`);
    this.#render();
  }

  #add(kind, byKeyboard) {
    this.finish();
    let number = 1;
    while (this.rules.some(({ name }) => name === `${kind} ${number}`)) number++;
    const corners = byKeyboard ? parse(kind, starts[kind])[0].corners : [];
    this.chosen = { kind, name: `${kind} ${number}`, corners, options: new Map() };
    this.drawing = !byKeyboard;
    this.rules.push(this.chosen);
    this.#addRow(this.chosen);
    byId("rule-rows").scrollTop = byId("rule-rows").scrollHeight;
    this.#render();
    this.#surface.focus(0);
  }

  #remove(rule) {
    const row = this.#rows.get(rule);
    if (row.contains(document.activeElement)) this.#form.querySelector("[data-add]:not([hidden])").focus();
    row.remove();
    this.#rows.delete(rule);
    this.rules = this.rules.filter((other) => other !== rule);
    if (rule === this.chosen) Object.assign(this, { chosen: null, drawing: false });
    this.#render();
  }

  #addRow(rule) {
    const row = byId("rule-row").content.firstElementChild.cloneNode(true);
    row.dataset.kind = rule.kind;
    const shape = rule.corners ? rule.kind : "text";
    for (const part of row.querySelectorAll("[data-for]")) if (!part.dataset.for.includes(shape)) part.remove();
    for (const input of row.querySelectorAll("input")) {
      const field = input.name;
      input.value = rule[field] ?? rule.options.get(field) ?? "";
      input.oninput = () => {
        const value = input.value.trim();
        if (field === "text") return Object.assign(rule, { text: value });
        if (field === "name") rule.name = value;
        else rule.options.set(field, tidy[field](value));
        this.changed(rule);
      };
    }
    row.addEventListener("focusin", () => this.choose(rule));
    row.querySelector(".delete").onclick = () => this.#remove(rule);
    row.querySelector(".flip")?.addEventListener("click", () => {
      rule.corners.reverse();
      this.changed(rule);
    });
    this.#rows.set(rule, row);
    byId("rule-rows").append(row);
  }

  #render() {
    for (const [rule, row] of this.#rows) row.classList.toggle("chosen", rule === this.chosen);
    write(byId("hint"), this.drawing ? hints[this.chosen.kind] : this.chosen?.corners ? hints.chosen : hints.none);
    this.#surface.render();
    this.#repaint();
  }
}

// Options as people type them: "person, car" and "60".
const tidy = {
  classes: (text) => text.replace(/\s*,\s*/g, ",").replace(/^,+|,+$/g, ""),
  dwell: (text) => text.replace(/\s+/g, "").replace(/^[\d.]+$/, "$&s"),
};
