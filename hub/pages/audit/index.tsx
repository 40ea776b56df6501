import { ScrollText } from 'lucide';
import { escapeControlCharacters, escapeLine } from '../../../src/core/text.ts';
import { AsyncContent, EmptyState, LocalTime, Page, PAGE_SIZE, PaginatedList } from '../../components/index.ts';
import { useOperation } from '../../lib/load.ts';
import type { PageProps } from '../../lib/router.ts';
import { currentUser } from '../../lib/session.ts';
import type { Vault } from '../../lib/vault-labels.ts';
import { describeAuditEntry, type AuditEntry } from './describe-entry.ts';

function AuditRow({ entry, vaults }: { entry: AuditEntry; vaults: Vault[] }) {
  const { reason } = (entry.detail ?? {}) as { reason?: string | null };
  return (
    <li class="detail-row audit-row">
      <div class="detail-text">
        <p>
          <strong>{entry.actor}</strong>{' '}
          {describeAuditEntry(entry, vaults).map((part) =>
            typeof part === 'string' ? (
              escapeLine(part)
            ) : (
              <a class="link" href={part.href}>
                {escapeLine(part.text)}
              </a>
            ),
          )}
        </p>
        {reason && <blockquote class="words">{escapeControlCharacters(reason)}</blockquote>}
      </div>
      <span class="when">
        <LocalTime at={entry.at} />
      </span>
    </li>
  );
}

export default function AuditPage({ query: { cursor } }: PageProps) {
  const vaults = useOperation('vault.list', {}).data?.vaults ?? [];
  const emptyState = (
    <EmptyState title="No decisions yet" icon={ScrollText}>
      What you approve or reject in the tray is recorded here.
    </EmptyState>
  );
  return (
    <Page
      title="Audit"
      subtitle={
        currentUser.value?.role === 'operator'
          ? 'Every decision and change of settings, newest first.'
          : "Your own decisions, newest first. An operator sees everyone's."
      }
    >
      <AsyncContent state={useOperation('audit.list', { limit: PAGE_SIZE, cursor })}>
        {({ entries, next_cursor }) => (
          <PaginatedList cursor={next_cursor} empty={emptyState}>
            {entries.map((entry) => (
              <AuditRow entry={entry} vaults={vaults} />
            ))}
          </PaginatedList>
        )}
      </AsyncContent>
    </Page>
  );
}
