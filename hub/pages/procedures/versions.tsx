import type { Reply } from '../../../src/contract/operations/index.ts';
import { AsyncContent, Badge, PAGE_SIZE, PaginatedList, RelativeTime, Section } from '../../components/index.ts';
import { callOperation } from '../../lib/api.ts';
import { useOperation } from '../../lib/load.ts';
import { buildHrefWithQuery, route } from '../../lib/router.ts';
import { ChangeList } from './changes.tsx';
import { openProposal, type ProcedureRef } from './procedure-ref.ts';
import { ReasonButton } from './reason-button.tsx';

export type ListedVersion = Reply<'procedure.versions'>['versions'][number];

export const describeAuthors = ({ proposed_by, approved_by }: ListedVersion): string =>
  proposed_by && proposed_by === approved_by
    ? `proposed and approved by ${proposed_by}`
    : [proposed_by && `proposed by ${proposed_by}`, approved_by && `approved by ${approved_by}`]
        .filter(Boolean)
        .join(', ');

export function VersionDiff({ procedureRef, from, to }: { procedureRef: ProcedureRef; from: string; to: string }) {
  return (
    <AsyncContent state={useOperation('procedure.diff', { ...procedureRef, from, version: to }, { isLive: false })}>
      {({ changes }) =>
        changes.length > 0 ? <ChangeList changes={changes} /> : <p class="muted">The text is the same.</p>
      }
    </AsyncContent>
  );
}

interface VersionHistoryProps {
  procedureRef: ProcedureRef;
  selectedVersion: string;
  latestVersion: string;
  canEdit: boolean;
}

export function VersionHistory({ procedureRef, selectedVersion, latestVersion, canEdit }: VersionHistoryProps) {
  const { cursor } = route.value.query;
  const history = useOperation('procedure.versions', { ...procedureRef, cursor, limit: PAGE_SIZE });
  const { versions = [], next_cursor } = history.data ?? {};
  // The predecessor of the last row is on the next page.
  const nextPage = useOperation('procedure.versions', { ...procedureRef, cursor: next_cursor ?? cursor, limit: 1 });
  const selectedIndex = versions.findIndex(({ version }) => version === selectedVersion);
  const previous = versions[selectedIndex + 1] ?? (next_cursor ? nextPage.data?.versions[0] : undefined);
  const canDeprecate =
    versions[selectedIndex]?.deprecated === false &&
    (selectedVersion !== latestVersion || next_cursor || versions.filter(({ deprecated }) => !deprecated).length > 1);
  const actions = canEdit && (
    <>
      {canDeprecate && (
        <ReasonButton
          title={`Deprecate version ${selectedVersion}?`}
          consequence="Once this is approved, the version no longer counts as the latest."
          submitLabel="Propose"
          onSubmit={(intent) =>
            callOperation('procedure.deprecate', { ...procedureRef, version: selectedVersion, intent }).then(
              openProposal,
            )
          }
        >
          Deprecate {selectedVersion}
        </ReasonButton>
      )}
      <ReasonButton
        title={`Delete ${procedureRef.flow_id}?`}
        consequence="Once this is approved, every version is erased, its open runs are abandoned, and its id cannot be used again."
        submitLabel="Propose"
        onSubmit={(intent) => callOperation('procedure.delete', { ...procedureRef, intent }).then(openProposal)}
      >
        Delete the procedure
      </ReasonButton>
    </>
  );
  return (
    <AsyncContent state={history}>
      {() => (
        <>
          <Section title="Versions" actions={actions}>
            <PaginatedList cursor={next_cursor ?? null} empty={null}>
              {versions.map((row) => (
                <li aria-current={row.version === selectedVersion}>
                  <a class="grow" href={buildHrefWithQuery({ version: row.version, cursor })}>
                    {row.version} <span class="muted">{describeAuthors(row)}</span>
                  </a>
                  {row.version === latestVersion && <Badge tone="good">latest</Badge>}
                  {row.deprecated && <Badge tone="warn">deprecated</Badge>}
                  <span class="when">
                    <RelativeTime at={row.approved_at} />
                  </span>
                </li>
              ))}
            </PaginatedList>
          </Section>
          {selectedIndex >= 0 && previous && (
            <Section title={`From ${previous.version} to ${selectedVersion}`}>
              <VersionDiff procedureRef={procedureRef} from={previous.version} to={selectedVersion} />
            </Section>
          )}
        </>
      )}
    </AsyncContent>
  );
}
