// What stands in for a piece of markdown. A note's text only ever becomes a text node or a plain attribute.
import { WidgetType } from "@codemirror/view";

const made = (tag, properties) => Object.assign(document.createElement(tag), properties);

export class Label extends WidgetType {
  constructor(className, textContent) {
    super();
    Object.assign(this, { className, textContent });
  }

  eq(other) {
    return other.className === this.className && other.textContent === this.textContent;
  }

  toDOM() {
    return made("span", { className: this.className, textContent: this.textContent });
  }

  ignoreEvent() {
    return false;
  }
}

/** Tick the task on the line at `position`, or clear it. Only the character between its brackets changes. */
export function tick(view, position) {
  const line = view.state.doc.lineAt(position);
  const found = /^([\s>]*(?:(?:[-*+]|\d+[.)])\s+)+\[)([ xX])\]/.exec(line.text);
  if (!found) return false;
  const from = line.from + found[1].length;
  view.dispatch({ changes: { from, to: from + 1, insert: found[2] === " " ? "x" : " " }, userEvent: "input.format" });
  return true;
}

export class Checkbox extends WidgetType {
  constructor(checked) {
    super();
    this.checked = checked;
  }

  eq(other) {
    return other.checked === this.checked;
  }

  toDOM(view) {
    // The cursor stays where it is, and a phone's keyboard stays shut.
    const holder = made("label", { className: "md-marker", onmousedown: (event) => event.preventDefault() });
    const onchange = () => tick(view, view.posAtDOM(holder));
    holder.append(made("input", { type: "checkbox", checked: this.checked, tabIndex: -1, ariaLabel: "Done", onchange }));
    holder.onclick = (event) => {
      if (event.target !== holder) return;
      event.preventDefault();
      onchange();
    };
    return holder;
  }
}

export class Picture extends WidgetType {
  constructor(src, alt, width) {
    super();
    Object.assign(this, { src, alt, width });
  }

  eq(other) {
    return other.src === this.src && other.alt === this.alt && other.width === this.width;
  }

  toDOM(view) {
    const holder = made("span", { className: "md-picture" });
    const image = made("img", { src: this.src, alt: this.alt, draggable: false, ...(this.width && { width: this.width }) });
    image.onload = () => view.requestMeasure();
    image.onerror = () => holder.replaceChildren(made("span", { className: "withheld", textContent: `Missing picture: ${this.alt}` }));
    holder.append(image);
    return holder;
  }

  ignoreEvent() {
    return false;
  }
}
