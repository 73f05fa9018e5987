// Text reaches the page only through textContent and attributes, so none of it can become markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

// Leaves equal text alone, so that a selection lasts and a screen reader does not say it again.
export function write(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

export function writeOrHide(target, text) {
  write(target, text);
  target.hidden = !text;
}

export const announce = (text) => write(byId("announcer"), text);

export const counted = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;

export const figure = (n) => n.toFixed(n >= 100 ? 0 : 1);

export function clock(time) {
  const today = time.toDateString() === new Date().toDateString();
  return time.toLocaleString(undefined, today ? { timeStyle: "medium" } : { dateStyle: "short", timeStyle: "short" });
}

export const stampOf = (time) => Object.assign(element("time", "", clock(new Date(time))), { dateTime: time });
