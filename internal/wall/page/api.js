// Calls to the service, and the token that they may need.

import { byId } from "./dom.js";

// An answer that says no, as against no answer at all.
export class Refusal extends Error {}

let token = sessionStorage.getItem("token");
let asking = null;

export const hasToken = () => Boolean(token);

function askForToken() {
  asking ??= new Promise((resolve) => {
    const dialog = byId("asking");
    const form = dialog.querySelector("form");
    form.reset();
    form.querySelector(".problem").hidden = !token;
    dialog.onclose = () => asking && !dialog.open && dialog.showModal();
    form.onsubmit = (event) => {
      event.preventDefault();
      token = form.elements.token.value.trim();
      sessionStorage.setItem("token", token);
      asking = null;
      dialog.close();
      resolve();
    };
    dialog.showModal();
  });
  return asking;
}

// Returns a response that is OK, or throws. The patience, in milliseconds, covers the body too.
export async function request(path, { signal, patience, headers, ...options } = {}) {
  for (;;) {
    await asking;
    const sent = token;
    const response = await fetch(path, {
      ...options,
      headers: sent ? { ...headers, Authorization: `Bearer ${sent}` } : headers,
      signal: AbortSignal.any([signal, patience && AbortSignal.timeout(patience)].filter(Boolean)),
    });
    if (response.ok) return response;
    const body = await response.json().catch(() => ({}));
    if (response.status !== 401) throw new Refusal(body.error ?? `the service answered ${response.status}`);
    if (sent === token) await askForToken();
  }
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// Calls step again and again, until the signal is aborted. After a failure it waits longer.
export async function repeat(signal, gap, step, failed = () => {}) {
  while (!signal.aborted) {
    try {
      await step();
      await pause(gap);
    } catch (error) {
      if (!signal.aborted) failed(error);
      await pause(2000);
    }
  }
}
