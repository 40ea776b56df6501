import type { IconNode } from 'lucide';
import { h, type ComponentChildren } from 'preact';
import type { Scope } from '../../src/contract/enums.ts';
import { escapeControlCharacters, escapeLine } from '../../src/core/text.ts';

export type Tone = 'good' | 'bad' | 'warn' | 'info' | 'person' | 'plain';
export type ChildrenProps = { children?: ComponentChildren };

/** A decorative icon. The text beside it must give its meaning. */
export const Icon = ({ icon, size = 16 }: { icon: IconNode; size?: number }) => (
  <svg
    class="icon"
    aria-hidden="true"
    width={size}
    height={size}
    viewBox="0 0 24 24"
    fill="none"
    stroke="currentColor"
    stroke-width="2"
    stroke-linecap="round"
    stroke-linejoin="round"
  >
    {icon.map(([tag, attributes]) => h(tag, attributes))}
  </svg>
);

export const Badge = ({ tone = 'plain', children }: { tone?: Tone | undefined } & ChildrenProps) => (
  <span class={`badge ${tone}`}>{children}</span>
);

const SCOPE_TONES = { personal: 'person', project: 'info', org: 'warn' } as const;

export const ScopeBadge = ({ scope }: { scope: Scope }) => <Badge tone={SCOPE_TONES[scope]}>{scope}</Badge>;

/** `tabIndex` enables keyboard scrolling. Bidirectional controls are escaped, so they cannot reorder `text`. */
export const CodeBlock = ({ text }: { text: string }) => <pre tabIndex={0}>{escapeControlCharacters(text)}</pre>;

/** One line of text, in which each span between backticks is shown as code. */
export const InlineText = ({ text }: { text: string }) => (
  <>
    {escapeLine(text)
      .split(/`([^`]+)`/)
      .map((part, index) => (index % 2 ? <code>{part}</code> : part))}
  </>
);
