// Keeps an open page up to date. The socket says only which topics have changed. The page then fetches itself again,
// and updates each element whose `data-live` names such a topic. Those elements need an id, and must not nest.
import { csrf, element, report, showTimes, toast, vault } from "./common.js";
import { swapper } from "./swap.js";

const SIGNED_OUT = 4401;
const NO_VAULT = 4404;
const TOO_MANY = 4429;
const LEAST_PAUSE = 1000;
const LONGEST_PAUSE = 30_000;
const FAILURES_BEFORE_SAYING = 4;
const DOWN = "This page is not updating, because its connection to the server is down. Trying again…";
const KNOWN_DOWN = "live-is-down";

const notice = document.getElementById("live");
const versionsIn = (page) => JSON.parse(page.getElementById("live").dataset.seen);
const regions = [...document.querySelectorAll("[id][data-live]:not([data-live=''])")].map((node) => ({
  node,
  swap: swapper(node),
  isInFrame: !node.closest("main"),
}));
const topicsOf = ({ node }) => node.dataset.live.split(" ");
const isInVault = vault && `${location.pathname}/`.startsWith(`${vault}/`);

const followers = [];
const changed = new Set();
let versions = versionsIn(document);
let commit = versions.files ?? "";
let place = { vault: decodeURIComponent(vault.slice("/v/".length)) || null, path: versions.note ? notice.dataset.path : null };
let socket, hasEnded, isRefreshing, reconnection;
let failures = 0;

// Of the messages that hold, the first is shown.
const messages = { ended: null, connection: null, gone: null, waiting: null };
let said;

function say(kind, text, ...link) {
  messages[kind] = text && [text, ...link];
  const [shown, label, href] = Object.values(messages).find(Boolean) ?? [];
  if (shown === said) return;
  said = shown;
  if (!shown) return notice.replaceChildren();
  const words = element("span", {}, shown, ...(href ? [" ", element("a", { href }, label)] : []));
  const onclick = () => {
    notice.replaceChildren();
    // Behind a proxy that lets no socket through, every page would say it again.
    if (shown === DOWN) sessionStorage.setItem(KNOWN_DOWN, "yes");
  };
  const dismiss = element("button", { type: "button", className: "small", onclick }, "Dismiss");
  notice.replaceChildren(element("p", { className: "notice warn" }, words, dismiss));
}

function end(...message) {
  hasEnded = true;
  socket.close();
  say("ended", ...message);
  document.dispatchEvent(new Event("live-ended"));
}

function tellServer() {
  const topics = [...regions.flatMap(topicsOf), ...followers.flatMap((each) => each.topics)].filter((topic) => !changed.has(topic));
  const seen = Object.fromEntries(topics.map((topic) => [topic, versions[topic] ?? ""]));
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ csrf, ...place, seen }));
}

/**
 * Have a script follow topics for itself. `refresh` is called when one has changed, and may return their `versions` and
 * the `path` of the open note. `where` says which note this page has open.
 */
export function follow(topics, refresh, where = {}) {
  followers.push({ topics, refresh });
  place = { ...place, ...where };
  tellServer();
}

function connect() {
  clearTimeout(reconnection);
  if (hasEnded || socket?.readyState <= WebSocket.OPEN) return;
  const opened = (socket = new WebSocket(`${location.origin.replace("http", "ws")}/live`));
  let proof;
  opened.onopen = () => {
    tellServer();
    // The server opens a socket even to refuse it.
    proof = setTimeout(() => {
      failures = 0;
      sessionStorage.removeItem(KNOWN_DOWN);
      say("connection", null);
    }, LEAST_PAUSE);
  };
  opened.onmessage = ({ data }) => {
    for (const topic of JSON.parse(data).changed) changed.add(topic);
    catchUp();
  };
  opened.onclose = ({ code }) => {
    clearTimeout(proof);
    if (hasEnded || opened !== socket) return;
    if (code === SIGNED_OUT) {
      const next = new URLSearchParams({ next: location.pathname + location.search });
      return end("You were signed out, so this page no longer updates.", "Sign in", `/login?${next}`);
    }
    if (code === NO_VAULT && isInVault) {
      return end("This page no longer updates. Your access to this vault has ended, or it was renamed or deleted.", "Your vaults", "/vaults");
    }
    if (code === NO_VAULT) place.vault = null;
    if (code === TOO_MANY) say("connection", "This page is not updating, because you have too many open. Close some.");
    else if (failures >= FAILURES_BEFORE_SAYING && !sessionStorage.getItem(KNOWN_DOWN)) say("connection", DOWN);
    reconnection = setTimeout(connect, backOff(failures++));
  };
}

// The chance spreads out the pages that a restart has cut off together.
const backOff = (count) => Math.min(LONGEST_PAUSE, 500 * 2 ** count) * (0.5 + Math.random() / 2);
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// A click, a drag or a form on its way must find the page as the person saw it.
let handsOffUntil = 0;
for (const [kinds, milliseconds] of [["pointerdown drag", 1000], ["submit", 3000], ["pointerup dragend", 50]]) {
  for (const kind of kinds.split(" ")) addEventListener(kind, () => (handsOffUntil = performance.now() + milliseconds), { capture: true });
}

/** Refresh until nothing is left to, resting in between. A hidden page waits until it is looked at. */
async function catchUp() {
  if (isRefreshing) return;
  isRefreshing = true;
  for (let failed = 0; changed.size && !hasEnded && !document.hidden; ) {
    const [topics, started] = [[...changed], performance.now()];
    try {
      await refresh(topics);
      for (const topic of topics) changed.delete(topic);
      tellServer();
      failed = 0;
      await pause(Math.max(LEAST_PAUSE - (performance.now() - started), Math.min(performance.now() - started, 5 * LEAST_PAUSE)));
    } catch {
      // If access has ended, the socket is about to say so.
      await pause(backOff(++failed));
    }
  }
  isRefreshing = false;
}

async function refresh(topics) {
  const isDue = (wanted) => wanted.some((topic) => topics.includes(topic));
  const due = regions.filter((region) => isDue(topicsOf(region)));
  const fresh = {};
  if (due.length || topics.includes("files")) {
    const isWhole = due.some(({ isInFrame }) => !isInFrame);
    const response = await fetch(isWhole ? location.href : `${place.vault ? vault : ""}/frame`, {
      headers: { "X-Requested-With": "fetch", "Keepyard-Refresh": commit || "none" },
      signal: AbortSignal.timeout(2 * LONGEST_PAUSE),
    });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (hasEnded) return;
    if (page.body.dataset.csrf !== csrf || !(response.ok || response.status === 404)) throw new Error("That is not this page.");
    if (!page.querySelector(`script[src="${new URL(import.meta.url).pathname}"]`)) {
      return end("Keepyard was upgraded, so this page no longer updates.", "Reload", location.pathname + location.search);
    }
    const sent = versionsIn(page);
    for (const topic of topics) if (topic in sent) fresh[topic] = sent[topic];
    // A missing note's page, like one with a table in it, may follow the whole vault.
    if (isWhole) Object.assign(fresh, { note: sent.note, vault: sent.vault });
    const isGone = isWhole && !response.ok;
    if (isGone) say("gone", place.path ? "This note was deleted. You are seeing its last version." : "This no longer exists.", "Deleted notes", `${vault}/activity/deleted`);
    else if (isWhole) arrive(page, response, sent);
    for (const region of regions) {
      // Outside a vault the sidebar shows the last one visited, which another tab may have changed.
      const fits = region.isInFrame ? page.body.dataset.vault === vault || region.node.dataset.live === "approvals" : isWhole && !isGone;
      if (fits) region.next = page.getElementById(region.node.id);
    }
    show();
  }
  for (const follower of followers.filter((each) => isDue(each.topics))) {
    const { versions: told, ...where } = (await follower.refresh()) ?? {};
    Object.assign(fresh, told);
    Object.assign(place, where);
  }
  versions = { ...versions, ...fresh };
}

/** Take on what belongs to the whole page: its title, its address if the note has moved, and the scripts that it needs. */
function arrive(page, response, sent) {
  say("gone", null);
  commit = sent.files ?? "";
  document.title = page.title;
  if (response.redirected && place.path) {
    place.path = page.getElementById("live").dataset.path;
    history.replaceState(null, "", response.url + location.hash);
    document.querySelector("[data-tree]")?.setAttribute("data-current", place.path);
    toast(`This note was moved to ${place.path}.`);
  }
  for (const script of page.querySelectorAll("script[type=module][src]")) import(script.getAttribute("src")).catch(report);
  for (const sheet of page.querySelectorAll("link[rel=stylesheet]")) {
    if (!document.querySelector(`link[href="${sheet.getAttribute("href")}"]`)) document.body.append(document.importNode(sheet));
  }
}

let retry;

/** Show what has been fetched, or as soon as that disturbs nothing. */
function show() {
  clearTimeout(retry);
  if (hasEnded) return;
  const isHandsOff = performance.now() < handsOffUntil;
  for (const region of isHandsOff ? [] : regions) {
    const topics = region.node.dataset.live;
    if (!region.next || !region.swap(region.next)) continue;
    region.next = null;
    showTimes(region.node);
    if (region.node.dataset.live !== topics) tellServer();
  }
  const isWaiting = regions.some(({ next }) => next);
  if (!isHandsOff) say("waiting", isWaiting && "This has changed meanwhile. It will update when you have finished here.");
  if (isWaiting) retry = setTimeout(show, 300);
}

// A connection that died while the computer slept is found out only by using it.
function wake() {
  connect();
  tellServer();
  catchUp();
}

document.addEventListener("visibilitychange", () => document.hidden || wake());
addEventListener("online", wake);
addEventListener("pageshow", ({ persisted }) => persisted && wake());
addEventListener("pagehide", () => {
  socket.onclose = null;
  socket.close();
});
connect();
