import type { TrayItem } from '../../../src/contract/operations/tray.ts';
import { escapeLine } from '../../../src/core/text.ts';
import { RelativeTime, Section } from '../../components/index.ts';
import { buildHref } from '../../lib/router.ts';
import { KindBadge } from '../tray/kind-badge.tsx';

export const Decisions = ({ items, total }: { items: TrayItem[]; total: number }) => (
  <Section title={`Decisions (${total.toLocaleString('en')})`}>
    <ul class="rows">
      {items.map(({ id, kind, title, requested_by, created_at }) => (
        <li key={id} class="entry">
          <div class="entry-text">
            <a class="entry-link" href={buildHref(['tray', id])} title={title}>
              {escapeLine(title)}
            </a>
            <p>
              <KindBadge kind={kind} /> {requested_by?.name ?? 'Heed'} · <RelativeTime at={created_at} />
            </p>
          </div>
        </li>
      ))}
    </ul>
    {total > items.length && (
      <p class="muted">
        These are the oldest {items.length}.{' '}
        <a class="link" href={buildHref(['tray'])}>
          Open the tray
        </a>
      </p>
    )}
  </Section>
);
