// What lies over the picture while it is edited: it takes new corners, and has a handle for each of a rule's own.

import { byId, element } from "./dom.js";
import { fewestCorners } from "./ruletext.js";

const steps = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
// How far apart, in CSS pixels, two places must be to differ, and how near to a rule a press chooses it.
const near = 12;

const clamp = (n) => Math.min(1, Math.max(0, n));
const percent = (n) => `${(100 * n).toFixed(1)}%`;

export class Surface {
  #view = byId("surface");
  #editor;
  // The corner that a pointer holds: its number, and whether that press began the rule.
  #held = null;

  // The editor has rules, chosen and drawing, and is told with choose, changed and finish.
  constructor(editor) {
    this.#editor = editor;
    this.#view.onpointerdown = (event) => event.isPrimary && event.button === 0 && this.#press(event);
    this.#view.onpointermove = (event) => event.isPrimary && this.#drag(event);
    this.#view.onlostpointercapture = () => this.#release();
    this.#view.onkeydown = (event) => this.#key(event);
    // A click with no pointer is the keyboard's.
    this.#view.onclick = ({ target, detail }) => {
      if (detail === 0 && target.dataset.after) this.focus(this.#split(Number(target.dataset.after)));
    };
  }

  place(area) {
    for (const [side, pixels] of Object.entries(area)) this.#view.style[side] = `${pixels}px`;
  }

  focus(corner) {
    this.#view.querySelector(`[data-corner="${corner}"]`)?.focus({ preventScroll: true });
  }

  render() {
    const { chosen, drawing } = this.#editor;
    const corners = chosen?.corners ?? [];
    const handles = corners.map((at, i) => ({ at, key: "corner", i, label: `Corner ${i + 1}` }));
    if (chosen?.kind === "zone" && !drawing) {
      handles.push(...corners.map((_, i) => ({ at: this.#middle(i), key: "after", i, label: "Add a corner" })));
    }
    // Handles that stay keep the focus.
    if (this.#view.children.length !== handles.length)
      this.#view.replaceChildren(...handles.map(() => element("button")));
    handles.forEach(({ at: [x, y], key, i, label }, n) => {
      const handle = this.#view.children[n];
      delete handle.dataset.corner;
      delete handle.dataset.after;
      handle.dataset[key] = i;
      handle.ariaLabel = `${label}, ${percent(x)} across, ${percent(y)} down`;
      Object.assign(handle.style, { left: `${100 * x}%`, top: `${100 * y}%` });
    });
    this.#view.classList.toggle("drawing", drawing);
  }

  #at({ clientX, clientY }) {
    const { left, top, width, height } = this.#view.getBoundingClientRect();
    return [clamp((clientX - left) / width), clamp((clientY - top) / height)];
  }

  #pixels([x, y]) {
    return [x * this.#view.clientWidth, y * this.#view.clientHeight];
  }

  #close(a, b) {
    return Math.hypot(...this.#pixels([a[0] - b[0], a[1] - b[1]])) < near;
  }

  #middle(i) {
    const { corners } = this.#editor.chosen;
    return corners[i].map((n, axis) => (n + corners[(i + 1) % corners.length][axis]) / 2);
  }

  #split(i) {
    this.#editor.chosen.corners.splice(i + 1, 0, this.#middle(i));
    this.#editor.changed();
    return i + 1;
  }

  #press(event) {
    event.preventDefault(); // or the browser would move the focus, and start to select
    const editor = this.#editor;
    const at = this.#at(event);
    const { corner, after } = event.target.dataset;
    if (editor.drawing) {
      const { corners, kind } = editor.chosen;
      const again = [corners[0], corners.at(-1)].some((other) => other && this.#close(at, other));
      if (again) return corners.length >= fewestCorners[kind] && editor.finish();
      this.#held = { corner: corners.push(at) - 1 };
      editor.changed();
    } else if (corner || after) {
      this.#held = { corner: corner ? Number(corner) : this.#split(Number(after)) };
      this.focus(this.#held.corner);
    } else {
      return editor.choose(editor.rules.findLast((rule) => this.#touches(rule, at)));
    }
    this.#view.setPointerCapture(event.pointerId);
  }

  #drag(event) {
    if (!this.#held) return;
    const { chosen, drawing } = this.#editor;
    const at = this.#at(event);
    // A line can also be drawn in one stroke.
    if (drawing && chosen.kind === "line" && this.#held.corner === 0) {
      if (this.#close(at, chosen.corners[0])) return;
      this.#held.corner = 1;
    }
    chosen.corners[this.#held.corner] = at;
    this.#editor.changed();
  }

  #release() {
    const { chosen, drawing } = this.#editor;
    this.#held = null;
    if (drawing && chosen.kind === "line" && chosen.corners.length === 2) this.#editor.finish();
  }

  #key(event) {
    const { chosen } = this.#editor;
    const { corner } = event.target.dataset;
    if (!corner) return;
    if (steps[event.key]) {
      const stride = event.shiftKey ? 0.05 : 0.005;
      chosen.corners[corner] = chosen.corners[corner].map((n, axis) => clamp(n + stride * steps[event.key][axis]));
    } else if (["Delete", "Backspace"].includes(event.key) && chosen.corners.length > fewestCorners[chosen.kind]) {
      chosen.corners.splice(corner, 1);
    } else {
      return;
    }
    event.preventDefault();
    this.#editor.changed();
    this.focus(Math.min(corner, chosen.corners.length - 1));
  }

  #touches({ corners }, at) {
    if (!corners) return false;
    const path = new Path2D();
    for (const corner of corners) path.lineTo(...this.#pixels(corner));
    const pen = new OffscreenCanvas(1, 1).getContext("2d");
    pen.lineWidth = 2 * near;
    return pen.isPointInStroke(path, ...this.#pixels(at)) || pen.isPointInPath(path, ...this.#pixels(at));
  }
}
