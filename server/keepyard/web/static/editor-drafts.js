// Each open editor keeps a draft of its own. Any other draft is offered, and never takes its place unasked.
import { element, escapePath, showTimes, vault } from "./common.js";
import { allDrafts, newDraftKey, randomId, readDraft, storeDraft } from "./drafts.js";
import { place } from "./editor-naming.js";

export function keepDrafts(form, setText) {
  const { text, hash, commit } = form.elements;
  const state = () => ({ text: text.value, path: place.path, hash: hash.value, commit: commit.value });
  const loaded = state();
  const cameBack = "unsaved" in form.dataset;
  const isBlank = !cameBack && location.pathname === `${vault}/edit`;
  const notice = document.getElementById("draft-notice");
  const others = document.getElementById("other-drafts");
  // A duplicated tab inherits `tab` and the draft's key, but not `writer`.
  const [tab, writer] = [(sessionStorage.tab ??= randomId()), randomId()];
  let key;

  function use(chosen) {
    key = chosen;
    history.replaceState({ draft: key }, "");
  }

  function keep() {
    try {
      if ((readDraft(key)?.writer ?? writer) !== writer) use(newDraftKey());
      if (text.value === loaded.text && !cameBack) localStorage.removeItem(key);
      else storeDraft(key, { ...state(), tab, writer, at: Date.now() });
      window.onbeforeunload = null;
    } catch {
      // The draft cannot be kept, so leaving the page would lose it.
      window.onbeforeunload = (event) => event.preventDefault();
    }
  }

  // A draft keeps the version that it was based on, so one that is older than the note is merged when it is saved.
  function load(saved) {
    hash.value = saved.hash;
    commit.value = saved.commit;
    place.path = saved.path;
    setText(saved.text);
    keep();
  }

  function take(draft) {
    use(draft.key);
    try {
      storeDraft(key, { ...readDraft(key), writer });
    } catch {
      // There is no room, so the draft stays as it is, and `keep` warns before the page is left.
    }
    notice.hidden = draft.text === loaded.text;
    load(notice.hidden ? loaded : draft);
  }

  const fits = (draft) => (draft.hash ? draft.path === loaded.path : !loaded.hash || draft.path === loaded.path);

  function offer(draft) {
    const button = (label, onclick) => element("button", { type: "button", className: "small", onclick }, label);
    const base = fits(draft) && loaded.hash ? new Set(loaded.text.split("\n")) : new Set();
    const words = draft.text.split("\n").filter((line) => !base.has(line)).join(" ").trim();
    const time = draft.at ? element("time", { className: "muted", dateTime: new Date(draft.at).toISOString() }) : "";
    const summary = `${draft.path.replace(/\.md$/, "").replace(/(^|\/)$/, "$1No name")}: ${words.slice(0, 80)}${words.length > 80 ? "…" : ""} `;
    const resume = () => {
      const latest = readDraft(draft.key);
      if (latest) take({ ...latest, key: draft.key });
      showOthers();
    };
    const discard = () => {
      if (confirm("Discard this unsaved text? It cannot be brought back.")) localStorage.removeItem(draft.key);
      showOthers();
    };
    const open = element("a", { className: "button small", href: `${vault}/edit/${escapePath(draft.path)}` }, "Open");
    const about = element("span", { className: "grow" }, summary, time);
    return element("li", { className: "row" }, about, fits(draft) ? button("Continue it here", resume) : open, button("Discard", discard));
  }

  // The page for a new note lists every draft, so that one of a note that has since been moved can still be found.
  function showOthers() {
    const isSaved = (draft) => loaded.hash && draft.text === loaded.text;
    const drafts = allDrafts().filter((draft) => draft.key !== key && (isBlank || fits(draft)) && !isSaved(draft));
    others.querySelector("ul").replaceChildren(...drafts.map(offer));
    others.hidden = cameBack || !drafts.length;
    showTimes(others);
  }

  const drafts = allDrafts();
  const reloaded = drafts.find((draft) => draft.key === history.state?.draft);
  const sent = cameBack && drafts.find((draft) => draft.key === sessionStorage.saving);
  const left = !cameBack && !isBlank && drafts.find((draft) => draft.tab === tab && draft.path === loaded.path);
  const own = reloaded || (sent && { ...loaded, key: sent.key }) || left;
  if (own) take(own);
  else {
    use(newDraftKey());
    keep();
  }
  showOthers();

  form.addEventListener("input", keep);
  form.addEventListener("submit", () => {
    keep();
    window.onbeforeunload = null;
    sessionStorage.saving = key;
  });
  document.getElementById("discard-draft").addEventListener("click", () => {
    load(loaded);
    notice.hidden = true;
  });
  // Another tab has taken this draft, so this one goes on with a copy.
  addEventListener("storage", (event) => {
    if (event.key === key && event.newValue && JSON.parse(event.newValue).writer !== writer) keep();
  });
}
