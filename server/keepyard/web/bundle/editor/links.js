// Completing a link to a note, and following a link.
import { autocompletion } from "@codemirror/autocomplete";
import { EditorView, keymap } from "@codemirror/view";
import { enclosing, isElsewhere, linkOf } from "./syntax.js";

/** After `[[`, a note's name. */
const wikilinks = (suggest) => async (context) => {
  const typed = context.matchBefore(/\[\[[^[\]|#^]*/);
  if (!typed) return null;
  const closed = context.state.sliceDoc(context.pos, context.pos + 2) === "]]";
  const found = await suggest(typed.text.slice(2));
  const options = found.map(({ link, path }) => ({ label: link, detail: path, apply: `${link}]]` }));
  return { from: typed.from + 2, to: context.pos + (closed ? 2 : 0), options, filter: false };
};

/** Between the round brackets that the toolbar's link leaves, a web address or a note's name. A note gets a wikilink. */
const addresses = (suggest) => async (context) => {
  const typed = context.matchBefore(/(?<![![])\[[^[\]|]*\]\([^():]*/);
  if (!typed || context.state.sliceDoc(context.pos, context.pos + 1) !== ")") return null;
  const [words, name] = typed.text.slice(1).split("](");
  if (!name) return null;
  const bar = enclosing(context.state, context.pos, /^Table$/) ? "\\|" : "|";
  const options = (await suggest(name)).map(({ link, path }) => {
    return { label: link, detail: path, apply: `[[${link}${words && words !== link ? bar + words : ""}]]` };
  });
  return { from: typed.from, to: context.pos + 1, options, filter: false };
};

export function links({ suggest, addressOf }) {
  // In another tab, so that the text being edited stays in view.
  function follow({ state }, position) {
    const node = enclosing(state, position, /^(Link|Image|Wikilink)$/) ?? enclosing(state, position, /^URL$/);
    const link = node && linkOf(state, node);
    if (!link?.address || (isElsewhere(link) && !/^(https?|mailto):/i.test(link.address))) return false;
    window.open(isElsewhere(link) ? link.address : addressOf(link), "_blank", "noopener,noreferrer");
    return true;
  }

  return [
    autocompletion({ override: [wikilinks(suggest), addresses(suggest)], icons: false }),
    keymap.of([{ key: "Alt-Enter", run: (view) => follow(view, view.state.selection.main.head) }]),
    EditorView.domEventHandlers({
      mousedown: (event, view) =>
        (event.ctrlKey || event.metaKey) && Boolean(event.target.closest(".md-link")) && follow(view, view.posAtDOM(event.target)),
    }),
  ];
}
