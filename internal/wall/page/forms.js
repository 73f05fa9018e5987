// Adding and removing a camera.

import { Refusal, request } from "./api.js";
import { announce, byId, element, write, writeOrHide } from "./dom.js";

const pathOf = (name) => `api/sources/${encodeURIComponent(name)}`;
const patience = 60000;
let changed;

// listing gives the latest answer about sources, and onChange is called after each change.
export function setUpForms(listing, onChange) {
  changed = onChange;
  byId("add").onclick = () => openAdding(listing);
  byId("add-first").onclick = () => openAdding(listing);
  for (const button of document.querySelectorAll("[data-close]")) {
    button.onclick = () => button.closest("dialog").close();
  }
  // No password stays in the page.
  byId("adding").addEventListener("close", (event) => event.target.querySelector("form").reset());
}

// Shows a dialog until its action has worked, with any error in place.
function open(dialog, act) {
  const form = dialog.querySelector("form");
  const problem = form.querySelector(".problem");
  writeOrHide(problem, "");
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.ariaBusy === "true") return;
    form.ariaBusy = "true";
    writeOrHide(problem, "");
    try {
      const outcome = await act(form);
      dialog.close();
      announce(outcome);
      changed();
    } catch (error) {
      writeOrHide(problem, error instanceof Refusal ? error.message : "The service did not answer.");
      problem.scrollIntoView({ block: "nearest" });
    } finally {
      form.ariaBusy = "false";
    }
  };
  dialog.showModal();
}

function paramField(param) {
  const input = element("input");
  input.dataset.param = param.name;
  input.placeholder = param.default ?? "";
  return element("label", "", `${param.name} `, element("small", "", param.help || "optional"), input);
}

function openAdding(listing) {
  byId("params").replaceChildren(...(listing().params ?? []).map(paramField));
  open(byId("adding"), async (form) => {
    const { name: typed, url, ...access } = Object.fromEntries(new FormData(form));
    const name = typed.trim();
    // The service would take it as a change to that camera.
    if (listing().sources?.some((source) => source.name === name)) {
      throw new Refusal(`There is a camera called ${name} already. Choose another name, or remove that one first.`);
    }
    const given = [...form.querySelectorAll("[data-param]")].filter((input) => input.value.trim());
    const params = Object.fromEntries(given.map((input) => [input.dataset.param, input.value.trim()]));
    const body = JSON.stringify({ url: url.trim(), params, ...access });
    await request(pathOf(name), { method: "PUT", headers: { "Content-Type": "application/json" }, body, patience });
    return `${name} was added.`;
  });
}

export function confirmRemoval(name) {
  write(byId("removing").querySelector(".name"), name);
  open(byId("removing"), async () => {
    await request(pathOf(name), { method: "DELETE", patience });
    return `${name} was removed.`;
  });
}
