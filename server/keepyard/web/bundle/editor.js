// CodeMirror, set up for markdown source. It mirrors its text into a textarea, which is what the form sends.
import { autocompletion } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { markdown, markdownLanguage } from "@codemirror/lang-markdown";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { searchKeymap } from "@codemirror/search";
import { EditorView, keymap } from "@codemirror/view";
import { tags } from "@lezer/highlight";

const colours = HighlightStyle.define([
  { tag: [tags.heading, tags.strong], fontWeight: "700" },
  { tag: tags.emphasis, fontStyle: "italic" },
  { tag: tags.strikethrough, textDecoration: "line-through" },
  { tag: [tags.link, tags.url], color: "var(--accent)" },
  { tag: tags.monospace, color: "var(--agent)" },
  { tag: [tags.processingInstruction, tags.contentSeparator, tags.comment], color: "var(--muted)" },
]);

const linkCompletion = (suggest) => async (context) => {
  const typed = context.matchBefore(/\[\[[^\[\]|#^]*/);
  if (!typed) return null;
  const closed = context.state.sliceDoc(context.pos, context.pos + 2) === "]]";
  const found = await suggest(typed.text.slice(2));
  const options = found.map(({ link, path }) => ({ label: link, detail: path, apply: `${link}]]` }));
  return { from: typed.from + 2, to: context.pos + (closed ? 2 : 0), options, filter: false };
};

export function attach(textarea, { nonce, suggest, isMarkdown }) {
  const view = new EditorView({
    doc: textarea.value,
    extensions: [
      history(),
      isMarkdown ? [markdown({ base: markdownLanguage, completeHTMLTags: false }), syntaxHighlighting(colours)] : [],
      isMarkdown ? autocompletion({ override: [linkCompletion(suggest)], icons: false }) : [],
      keymap.of([...defaultKeymap.filter(({ key }) => key !== "Mod-Enter"), ...historyKeymap, ...searchKeymap]),
      EditorView.lineWrapping,
      EditorView.cspNonce.of(nonce),
      EditorView.contentAttributes.of({ "aria-label": textarea.ariaLabel, spellcheck: String(isMarkdown), tabindex: "0" }),
      EditorView.updateListener.of(({ docChanged, state }) => {
        if (!docChanged) return;
        textarea.value = state.doc.toString();
        textarea.dispatchEvent(new Event("input", { bubbles: true }));
      }),
    ],
  });
  textarea.after(view.dom);
  textarea.hidden = true;
  return {
    focus: () => view.focus(),
    set: (text) => view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: text } }),
    insert: (text) => view.dispatch(view.state.replaceSelection(text)),
  };
}
