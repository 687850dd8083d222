// The markdown that the reading view knows: GitHub's, with Obsidian's additions. See formats/markdown.py.
import { markdown } from "@codemirror/lang-markdown";
import { syntaxTree } from "@codemirror/language";
import { tags } from "@lezer/highlight";
import { GFM } from "@lezer/markdown";

// Each pattern looks only this far ahead, so that a long line of opening marks stays quick.
const REACH = 2000;
const LONGEST_FRONTMATTER = 1 << 18;

const frontmatter = {
  defineNodes: [{ name: "Frontmatter", block: true }],
  parseBlock: [
    {
      name: "Frontmatter",
      before: "HorizontalRule",
      parse(context, line) {
        if (context.lineStart > 0 || !/^---[ \t]*$/.test(line.text)) return false;
        const start = context.input.read(0, Math.min(context.input.length, LONGEST_FRONTMATTER));
        const closing = /\n(---|\.\.\.)[ \t]*$/m.exec(start);
        if (!closing) return false;
        const end = closing.index + closing[0].length;
        while (context.lineStart < end && context.nextLine());
        context.addElement(context.elt("Frontmatter", 0, end));
        return true;
      },
    },
  ],
};

/** A node with no markdown inside it. `pattern` is tried wherever one of the characters in `starts` stands. */
function literal(name, style, starts, pattern, mayFollow = /^/) {
  const codes = [...starts].map((character) => character.charCodeAt(0));
  function parse(context, next, at) {
    if (!codes.includes(next) || !mayFollow.test(at > context.offset ? context.slice(at - 1, at) : " ")) return -1;
    const found = pattern.exec(context.slice(at, Math.min(context.end, at + REACH)));
    return found ? context.addElement(context.elt(name, at, at + found[0].length)) : -1;
  }
  return { defineNodes: [{ name, style }], parseInline: [{ name, before: "Link", parse }] };
}

const HIGHLIGHT = { resolve: "Highlight", mark: "HighlightMark" };
const highlight = {
  defineNodes: ["Highlight", { name: "HighlightMark", style: tags.processingInstruction }],
  parseInline: [
    {
      name: "Highlight",
      after: "Emphasis",
      parse(context, next, at) {
        if (next !== 61 || context.char(at + 1) !== 61 || context.char(at + 2) === 61) return -1;
        const [opens, closes] = [context.slice(at + 2, at + 3), context.slice(at - 1, at)].map((each) => /\S/.test(each));
        return context.addDelimiter(HIGHLIGHT, at, at + 2, opens, closes);
      },
    },
  ],
};

export const language = markdown({
  completeHTMLTags: false,
  addKeymap: false,
  extensions: [
    GFM,
    frontmatter,
    highlight,
    literal("Wikilink", tags.link, "![", /^!?\[\[(?:[^[\]\n]|\[[^[\]\n]*\])+\]\]/),
    literal("Hashtag", tags.link, "#", /^#(?=\d*[\p{L}\p{So}_/-])[\p{L}\p{N}\p{M}\p{So}\u200d_/-]+/u, /[\s*~>|（，。、；]/),
    literal("Remark", tags.comment, "%", /^%%[^]*?%%/),
    literal("Formula", tags.monospace, "$", /^\$\$[^]+?\$\$|^\$(?!\s)[^$\n]+(?<!\s)\$(?!\d)/),
  ],
});

/** The innermost node around a position, or at either side of it, whose name matches. */
export function enclosing(state, position, names) {
  for (const side of [-1, 1]) {
    for (let node = syntaxTree(state).resolveInner(position, side); node; node = node.parent) {
      if (names.test(node.name)) return node;
    }
  }
  return null;
}

/** Where a link or an embed leads, and which range of the text is its label. Null for brackets that are no link. */
export function linkOf(state, node) {
  const text = state.sliceDoc(node.from, node.to);
  if (node.name === "Wikilink") {
    const [, opening, address, bar = ""] = /^(!?\[\[)(.*?)(?:(\\?\|).*)?\]\]$/s.exec(text);
    const [start, to] = [node.from + opening.length, node.to - 2];
    const alias = start + address.length + bar.length;
    const label = alias < to ? { from: alias, to } : { from: start, to: start + address.length };
    return { kind: "wiki", embed: opening.length > 2, address: address.trim(), ...label };
  }
  if (node.name === "URL") return { kind: "markdown", address: text.replace(/^www\./, "https://www."), from: node.from, to: node.to };
  const [opening, closing, bracket] = node.getChildren("LinkMark");
  if (!bracket) return null;
  const target = node.getChildren("URL").find(({ from }) => from >= bracket.to);
  const address = target ? state.sliceDoc(target.from, target.to).replace(/^<(.*)>$/, "$1") : "";
  return { kind: "markdown", embed: node.name === "Image", address, from: opening.to, to: closing.from };
}

export const isElsewhere = ({ kind, address }) => kind === "markdown" && /^([a-z][a-z0-9+.-]*:|[/\\]{2})/i.test(address);
