import type { Reply } from '../../../src/contract/operations/index.ts';
import { escapeControlCharacters } from '../../../src/core/text.ts';
import type { RunReference } from '../../../src/procedures/format/tray-items.ts';
import { LocalTime } from '../../components/index.ts';
import { buildHref } from '../../lib/router.ts';

type ItemState = Reply<'tray.get'>;

/** Returns a link to what the item was about. A rejected or withdrawn proposal may have created nothing. */
function findSubjectLink({ kind, subject, status }: ItemState): [label: string, href: string] | undefined {
  if (kind === 'step' || kind === 'abandoned_run') {
    const { vault_id, run_id } = subject as RunReference;
    return ['Open the run', buildHref(['runs', vault_id, run_id])];
  }
  if (kind !== 'procedure' || status !== 'approved') return undefined;
  const [change, otherChange] = (
    subject as { amendments: Record<'vault_id' | 'flow_id' | 'action' | 'owner_id', string>[] }
  ).amendments;
  if (!change || otherChange || change.action === 'delete') return undefined;
  return [
    'Open the procedure',
    buildHref(['procedures', change.vault_id, change.flow_id], change.owner_id ? { scope: 'personal' } : {}),
  ];
}

const UNATTRIBUTED_OUTCOMES = {
  approved: 'This was granted outside the tray, so it needs no decision.',
  rejected: 'Heed rejected this, because it could no longer be approved.',
  withdrawn: 'This was withdrawn without a decision, because what it was about changed or its requester was revoked.',
};

export function ClosedItem({ state }: { state: ItemState }) {
  const { kind, status, decision } = state;
  // Either decision on an abandoned run only removes its notice.
  const outcome = kind === 'abandoned_run' ? 'dismissed' : status;
  const link = findSubjectLink(state);
  if (status === 'pending') return null;
  return (
    <>
      <p class={`callout ${outcome === 'approved' ? 'good' : 'plain'}`}>
        {decision ? (
          <>
            {decision.actor} {outcome} this on <LocalTime at={decision.at} />.
          </>
        ) : (
          UNATTRIBUTED_OUTCOMES[status]
        )}
      </p>
      {decision?.reason && <p class="words">Reason: {escapeControlCharacters(decision.reason)}</p>}
      {link && (
        <div class="actions">
          <a class="button" href={link[1]}>
            {link[0]}
          </a>
        </div>
      )}
    </>
  );
}
