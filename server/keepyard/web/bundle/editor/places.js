// Places that are held for text to come, such as the link to a file that is still uploading. They move with edits.
import { isolateHistory } from "@codemirror/commands";
import { StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView } from "@codemirror/view";
import { Label } from "./widgets.js";

const held = StateEffect.define();

export const places = StateField.define({
  create: () => [],
  update: (all, { changes, effects }) =>
    effects.find((effect) => effect.is(held))?.value ?? all.map(({ widget, at }) => ({ widget, at: changes.mapPos(at) })),
  provide: (field) =>
    EditorView.decorations.from(field, (all) => Decoration.set(all.map(({ widget, at }) => Decoration.widget({ widget, side: -1 }).range(at)), true)),
});

/** Show `label` at the cursor, or at a point of the window. Returns a function that puts a text there instead. */
export function holdPlace(view, label, point) {
  const widget = new Label("withheld", label);
  const at = (point && view.posAtCoords(point)) ?? view.state.selection.main.to;
  view.dispatch({ effects: held.of([...view.state.field(places), { widget, at }]) });
  return (insert) => {
    const all = view.state.field(places);
    const changes = view.state.changes({ from: all.find((place) => place.widget === widget).at, insert });
    const others = all.filter((place) => place.widget !== widget).map((place) => ({ ...place, at: changes.mapPos(place.at, 1) }));
    const selection = view.state.selection.map(changes, 1);
    view.dispatch({ changes, selection, effects: held.of(others), annotations: isolateHistory.of("full") });
  };
}
