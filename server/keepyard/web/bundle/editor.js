// CodeMirror, over a file's source. It mirrors its text into a textarea, which is what the form sends.
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { HighlightStyle, syntaxHighlighting, syntaxTree } from "@codemirror/language";
import { searchKeymap } from "@codemirror/search";
import { Compartment } from "@codemirror/state";
import { EditorView, keymap, placeholder } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { commands, formattingKeys } from "./editor/formatting.js";
import { links } from "./editor/links.js";
import { liveFormatting } from "./editor/live.js";
import { holdPlace, places } from "./editor/places.js";
import { language } from "./editor/syntax.js";

const LONG_TEXT = 100_000;
const MIRROR_MILLISECONDS = 1000;

const colours = HighlightStyle.define([
  { tag: [tags.heading, tags.strong], fontWeight: "700" },
  { tag: tags.emphasis, fontStyle: "italic" },
  { tag: tags.strikethrough, textDecoration: "line-through" },
  { tag: [tags.link, tags.url], color: "var(--accent)" },
  { tag: tags.monospace, color: "var(--agent)" },
  { tag: [tags.processingInstruction, tags.contentSeparator, tags.comment], color: "var(--muted)" },
]);

/** Copying a long text, and storing its draft, would slow each key. So that waits for a pause, or until it is needed. */
function mirror(textarea) {
  let waiting, timer;
  function flush() {
    if (!waiting) return;
    textarea.value = waiting.toString();
    waiting = null;
    textarea.dispatchEvent(new Event("input", { bubbles: true }));
  }
  for (const kind of ["submit", "focusout", "beforeunload", "pagehide", "visibilitychange"]) addEventListener(kind, flush, { capture: true });
  return EditorView.updateListener.of(({ docChanged, state }) => {
    if (!docChanged) return;
    waiting = state.doc;
    if (!timer || state.doc.length < LONG_TEXT) flush();
    clearTimeout(timer);
    timer = setTimeout(() => {
      timer = null;
      flush();
    }, MIRROR_MILLISECONDS);
  });
}

// Left to type over a selection, or to format one, Chromium writes `style` attributes, which the page's policy refuses.
const withoutBrowserStyles = EditorView.domEventHandlers({
  beforeinput({ inputType, data, cancelable }, view) {
    if (inputType.startsWith("format")) return true;
    if (inputType !== "insertText" || !data || !cancelable || view.composing || view.state.selection.main.empty) return false;
    view.dispatch(view.state.replaceSelection(data.replace(/\r\n?/g, "\n")), { userEvent: "input.type", scrollIntoView: true });
    return true;
  },
});

/** `mode` is "live", "source" or, for what is not markdown, "plain". `covered` gives the height of what lies over the top. */
export function attach(textarea, { nonce, mode, covered, ...options }) {
  const markdown = [language, links(options), keymap.of(formattingKeys), placeholder("Start writing…")];
  const modes = { live: [markdown, liveFormatting(options)], source: [markdown, syntaxHighlighting(colours)], plain: [] };
  const chosen = new Compartment();
  const extensionsOf = (name) => [
    modes[name],
    EditorView.editorAttributes.of({ class: name === "live" ? "live" : "raw" }),
    EditorView.contentAttributes.of(name === "plain" ? {} : { spellcheck: "true", autocorrect: "on", autocapitalize: "sentences" }),
  ];
  const view = new EditorView({
    doc: textarea.value,
    extensions: [
      history(),
      chosen.of(extensionsOf(mode)),
      keymap.of([...defaultKeymap.filter(({ key }) => key !== "Mod-Enter"), ...historyKeymap, ...searchKeymap]),
      places,
      withoutBrowserStyles,
      mirror(textarea),
      EditorView.lineWrapping,
      EditorView.cspNonce.of(nonce),
      EditorView.scrollMargins.of(() => ({ top: covered(), bottom: 24 })),
      EditorView.contentAttributes.of({ "aria-label": textarea.ariaLabel, "aria-describedby": "editor-help", tabindex: "0" }),
    ],
  });
  // What is typed at once belongs in the text, not in front of its properties.
  const first = syntaxTree(view.state).topNode.firstChild;
  if (first?.name === "Frontmatter") view.dispatch({ selection: { anchor: Math.min(first.to + 1, view.state.doc.length) } });
  textarea.after(view.dom);
  textarea.hidden = true;
  return {
    focus: () => view.focus(),
    set: (text) => view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: text } }),
    hold: (label, point) => holdPlace(view, label, point),
    run: (name) => commands[name](view),
    show(name) {
      if (name !== mode) view.dispatch({ effects: chosen.reconfigure(extensionsOf((mode = name))) });
    },
  };
}
