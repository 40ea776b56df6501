import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { yamlFrontmatter } from '@codemirror/lang-yaml';
import { defineLanguageFacet, Language } from '@codemirror/language';
import { nextDiagnostic } from '@codemirror/lint';
import { searchKeymap } from '@codemirror/search';
import { Annotation } from '@codemirror/state';
import {
  EditorView,
  highlightActiveLine,
  highlightActiveLineGutter,
  highlightSpecialChars,
  keymap,
  lineNumbers,
} from '@codemirror/view';
import type { RefObject } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { markdownParser } from '../markdown.tsx';
import { inlineFaults, showFaults } from './inline-faults.ts';
import { editorTheme } from './theme.ts';
import type { Fault } from './validation.ts';

/** Marks a change that came from the `text` prop, and not from the user. */
const externalChange = Annotation.define<true>();

/** When Chromium itself replaces a highlighted selection, it adds inline styles, which the policy reports. */
const selectionReplacer = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    if (inputType !== 'insertText' || data === null || view.state.selection.main.empty) return false;
    view.dispatch(view.state.replaceSelection(data), { userEvent: 'input.type', scrollIntoView: true });
    return true;
  },
});

// Tab is not bound, so that it moves the focus.
const EXTENSIONS = [
  lineNumbers(),
  inlineFaults,
  highlightActiveLine(),
  highlightActiveLineGutter(),
  highlightSpecialChars(),
  history(),
  selectionReplacer,
  keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap, { key: 'F8', run: nextDiagnostic }]),
  yamlFrontmatter({ content: new Language(defineLanguageFacet(), markdownParser, [], 'markdown') }),
  EditorView.lineWrapping,
  EditorView.contentAttributes.of({ 'aria-label': 'The procedure, as Markdown', tabindex: '0' }),
  editorTheme,
];

export function focusLine(view: EditorView, line: number): void {
  const { from } = view.state.doc.line(Math.min(line, view.state.doc.lines));
  view.dispatch({ selection: { anchor: from }, effects: EditorView.scrollIntoView(from, { y: 'center' }) });
  view.focus();
}

interface CodeEditorProps {
  text: string;
  /** Undefined while `text` is being checked. The previous faults then move with the edits. */
  faults: Fault[] | undefined;
  onChange: (text: string) => void;
  viewRef: RefObject<EditorView | null>;
}

export function CodeEditor({ text, faults, onChange, viewRef }: CodeEditorProps) {
  const hostRef = useRef<HTMLDivElement>(null);
  const latestOnChange = useRef(onChange);
  latestOnChange.current = onChange;

  useLayoutEffect(() => {
    // In a shadow root CodeMirror adopts a constructed stylesheet. Elsewhere it injects a style element, which the
    // content security policy blocks.
    const root = hostRef.current?.attachShadow({ mode: 'open' });
    if (!root) return undefined;
    const changeListener = EditorView.updateListener.of(({ docChanged, transactions, state }) => {
      if (docChanged && !transactions.some((transaction) => transaction.annotation(externalChange)))
        latestOnChange.current(state.doc.toString());
    });
    const view = new EditorView({ doc: text, extensions: [EXTENSIONS, changeListener], parent: root, root });
    viewRef.current = view;
    return () => view.destroy();
  }, []);

  // A deferred effect could run after the next keystroke, and undo it.
  useLayoutEffect(() => {
    const view = viewRef.current;
    if (!view || view.state.doc.toString() === text) return;
    view.dispatch({
      changes: { from: 0, to: view.state.doc.length, insert: text },
      annotations: externalChange.of(true),
    });
  }, [text]);

  useLayoutEffect(() => {
    if (viewRef.current && faults) showFaults(viewRef.current, faults);
  }, [text, JSON.stringify(faults)]);

  return <div class="editor-host" ref={hostRef} />;
}
