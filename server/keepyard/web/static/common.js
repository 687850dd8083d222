// What the app's scripts share. Text from the server goes into the page as text, or as HTML that the server escaped.
export const { csrf, vault, user, nonce } = document.body.dataset;

/** Whether keys act without Ctrl. Speech input and tremors press them by accident, so they can be turned off. */
export const singleKeysAct = () => localStorage.getItem("single-keys") !== "off";

export const escapePath = (path) => path.split("/").map(encodeURIComponent).join("/");

/** The boxes that were ticked or cleared while the page was showing, but before the caller was there to hear of it. */
export const tickedEarly = (selector) => [...document.querySelectorAll(selector)].filter((box) => box.checked !== box.defaultChecked);

/** Fetch from this server as the signed-in person. A failure throws an Error with the server's `body`. */
export async function request(url, { json, ...options } = {}) {
  const headers = { "X-Requested-With": "fetch", "X-CSRF-Token": csrf };
  if (json) Object.assign(options, { method: "POST", body: JSON.stringify(json) });
  let response;
  try {
    response = await fetch(url, { ...options, headers });
  } catch (error) {
    throw error.name === "AbortError" ? error : new Error("The server cannot be reached. Check your connection.");
  }
  if (response.ok) return response;
  const body = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  throw Object.assign(new Error(body.error), { body });
}

/** Make a function whose calls wait for a pause in typing, and cancel the one before. */
export function latest(work, delay = 90) {
  let timer, running;
  return () => {
    clearTimeout(timer);
    running?.abort();
    timer = setTimeout(() => work((running = new AbortController()).signal).catch(report), delay);
  };
}

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function icon(name) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  made.setAttribute("class", "icon");
  made.setAttribute("aria-hidden", "true");
  made.appendChild(document.createElementNS(made.namespaceURI, "use")).setAttribute("href", `${document.body.dataset.icons}#${name}`);
  return made;
}

let fading;
export function toast(message) {
  const box = document.getElementById("toast");
  if (message) box.replaceChildren(element("p", {}, message));
  clearTimeout(fading);
  fading = setTimeout(() => box.replaceChildren(), 3000 + box.textContent.length * 50);
}

export function report(error) {
  if (error.name !== "AbortError") toast(error.message);
}

const STEPS = [["day", 86400], ["hour", 3600], ["minute", 60]];

export function showTimes(root = document) {
  for (const time of root.querySelectorAll("time[datetime*='T']")) {
    const at = new Date(time.dateTime);
    const seconds = (at - Date.now()) / 1000;
    const [unit, size] = STEPS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
    time.title = at.toLocaleString();
    if (Math.abs(seconds) > 14 * 86400) time.textContent = at.toLocaleDateString([], { dateStyle: "medium" });
    else if (unit) time.textContent = new Intl.RelativeTimeFormat("en").format(Math.round(seconds / size), unit);
    else time.textContent = seconds > 5 ? "in under a minute" : "just now";
  }
}
