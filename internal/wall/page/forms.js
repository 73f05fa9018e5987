// Adding, changing and removing a camera.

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

// Has a form act when it is submitted, with any error in place, and calls done once that has worked.
export function submitWith(form, act, done) {
  const problem = form.querySelector(".problem");
  writeOrHide(problem, "");
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.ariaBusy === "true") return;
    form.ariaBusy = "true";
    writeOrHide(problem, "");
    try {
      const outcome = await act(form);
      done();
      announce(outcome);
      changed();
    } catch (error) {
      writeOrHide(problem, error instanceof Refusal ? error.message : "The service did not answer.");
      problem.scrollIntoView({ block: "nearest" });
    } finally {
      form.ariaBusy = "false";
    }
  };
}

function open(dialog, act) {
  submitWith(dialog.querySelector("form"), act, () => dialog.close());
  dialog.showModal();
}

function send(method, name, body) {
  const headers = { "Content-Type": "application/json" };
  return request(pathOf(name), { method, headers, body: JSON.stringify(body), patience });
}

export const change = (name, params) => send("PATCH", name, { params });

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
    await send("PUT", name, { url: url.trim(), params, ...access });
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
