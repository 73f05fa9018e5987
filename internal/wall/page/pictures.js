// One request at a time brings the pictures of all visible tiles, since a browser allows few connections.

import { Refusal, repeat, request } from "./api.js";
import { byId, writeOrHide } from "./dom.js";

const mostSources = 256;

export function followPictures(signal, wall) {
  let after = "0";
  const problem = (text) => writeOrHide(byId("wall-problem"), text);

  async function step() {
    const { names, large } = wall.watched();
    if (!names.length) return;
    const query = new URLSearchParams(names.slice(0, mostSources).map((name) => ["source", name]));
    query.set("after", after);
    if (large) query.set("large", large);
    const response = await request(`api/wall?${query}`, { signal, patience: 30000 });
    problem("");
    if (response.status === 204) return;
    const form = await response.formData();
    after = form.get("after");
    const files = form.getAll("picture");
    const rules = form.getAll("rules");
    const shown = form.getAll("boxes").map(async (text, i) => {
      const bitmap = await createImageBitmap(files[i]);
      wall.show({ found: JSON.parse(text), rules: JSON.parse(rules[i]) ?? [], bitmap });
    });
    await Promise.all(shown);
  }

  repeat(signal, 40, step, (error) => problem(error instanceof Refusal ? `No pictures: ${error.message}.` : ""));
}
