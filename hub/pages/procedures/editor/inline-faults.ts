import { forEachDiagnostic, lintGutter, setDiagnostics, setDiagnosticsEffect } from '@codemirror/lint';
import { StateField, type Range } from '@codemirror/state';
import { Decoration, EditorView, WidgetType } from '@codemirror/view';
import type { Fault } from './validation.ts';

class MessageWidget extends WidgetType {
  readonly message: string;

  constructor(message: string) {
    super();
    this.message = message;
  }

  override eq(other: MessageWidget): boolean {
    return other.message === this.message;
  }

  toDOM(): HTMLElement {
    // The list of errors has the same text, and is not read as part of the document.
    const properties = { className: 'cm-inline-fault', textContent: this.message, ariaHidden: 'true' };
    return Object.assign(document.createElement('div'), properties);
  }
}

/** Shows each diagnostic below its line, because a tooltip needs a pointer. */
const messagesField = StateField.define({
  create: () => Decoration.none,
  update(decorations, { effects, changes, state }) {
    if (!effects.some((effect) => effect.is(setDiagnosticsEffect))) return decorations.map(changes);
    const widgets: Range<Decoration>[] = [];
    forEachDiagnostic(state, ({ message }, _from, to) => {
      widgets.push(Decoration.widget({ widget: new MessageWidget(message), block: true, side: 1 }).range(to));
    });
    return Decoration.set(widgets, true);
  },
  provide: (field) => EditorView.decorations.from(field),
});

export const inlineFaults = [lintGutter(), messagesField];

export function showFaults(view: EditorView, faults: Fault[]): void {
  const { doc } = view.state;
  const diagnostics = faults.flatMap(({ line, message }) => {
    if (line === null) return [];
    const { from, to } = doc.line(Math.min(line, doc.lines));
    return { from, to, message, severity: 'error' as const };
  });
  view.dispatch(setDiagnostics(view.state, diagnostics));
}
