import { HighlightStyle, syntaxHighlighting } from '@codemirror/language';
import { EditorView } from '@codemirror/view';
import { tags } from '@lezer/highlight';

const mixColor = (color: string, percentage: number): string =>
  `color-mix(in srgb, var(--${color}) ${percentage}%, transparent)`;

const CONTROL_STYLE = { border: '1px solid var(--line)', borderRadius: '4px', background: 'var(--page)' };

// The page's custom properties reach into the shadow root, so one theme serves both colour schemes.
const baseTheme = EditorView.theme({
  '&': { height: '100%', fontSize: '12.5px' },
  '&.cm-focused': { outline: 'none' },
  '.cm-scroller': { fontFamily: "ui-monospace, 'SF Mono', Menlo, 'DejaVu Sans Mono', monospace", lineHeight: '1.6' },
  '.cm-content': { padding: '8px 0', caretColor: 'var(--text)' },
  '.cm-line': { padding: '0 12px 0 8px' },
  '.cm-gutters': { color: 'var(--muted)', background: 'var(--raised)', borderColor: 'var(--line)' },
  '.cm-activeLine, .cm-activeLineGutter': { background: mixColor('muted', 7) },
  '.cm-specialChar': { color: 'var(--bad)' },
  '.cm-searchMatch': { background: mixColor('warn', 25) },
  '.cm-panels, .cm-tooltip': { color: 'var(--text)', background: 'var(--raised)', borderColor: 'var(--line)' },
  '.cm-button, .cm-textfield': { ...CONTROL_STYLE, color: 'inherit', fontSize: '12px' },
  '.cm-panel.cm-search :is(label, [name=close])': { color: 'inherit', fontSize: '12px' },
  // The default markers are data: images, which the content security policy blocks.
  '.cm-lintRange-error': { backgroundImage: 'none', textDecoration: 'underline wavy var(--bad)' },
  '.cm-lint-marker-error': { content: 'normal', background: 'var(--bad)', borderRadius: '50%', scale: '0.7' },
  '.cm-inline-fault': {
    margin: '2px 12px 4px 8px',
    padding: '3px 8px',
    borderRadius: '4px',
    color: 'var(--bad)',
    background: mixColor('bad', 10),
    font: '12.5px/1.5 Inter, system-ui, sans-serif',
  },
});

const highlightStyle = HighlightStyle.define([
  { tag: tags.heading, color: 'var(--info)', fontWeight: '700' },
  { tag: tags.strong, fontWeight: '700' },
  { tag: tags.emphasis, fontStyle: 'italic' },
  { tag: tags.monospace, color: 'var(--good)' },
  { tag: [tags.propertyName, tags.url], color: 'var(--person)' },
  { tag: [tags.processingInstruction, tags.comment, tags.meta], color: 'var(--muted)' },
]);

export const editorTheme = [baseTheme, syntaxHighlighting(highlightStyle)];
