import { Button, PAGE_SIZE, RelativeTime } from '../../../components/index.ts';
import { useOperation } from '../../../lib/load.ts';
import type { ProcedureRef } from '../procedure-ref.ts';
import { describeAuthors, VersionDiff } from '../versions.tsx';

interface OutdatedNoticeProps {
  procedureRef: ProcedureRef;
  baseVersion: string;
  latestVersion: string;
  onRebase: () => void;
}

/** Says who changed what since the draft's base. */
export function OutdatedNotice({ procedureRef, baseVersion, latestVersion, onRebase }: OutdatedNoticeProps) {
  const versions = useOperation('procedure.versions', { ...procedureRef, limit: PAGE_SIZE }).data?.versions ?? [];
  const baseIndex = versions.findIndex(({ version }) => version === baseVersion);
  return (
    <>
      <div class="callout warn editor-notice">
        <strong>The procedure has changed since you started from version {baseVersion}.</strong>
        <ul class="lines">
          {versions.slice(0, baseIndex < 0 ? undefined : baseIndex).map((row) => (
            <li>
              {[`Version ${row.version}`, describeAuthors(row)].filter(Boolean).join(', ')},{' '}
              <RelativeTime at={row.approved_at} />
            </li>
          ))}
          {versions[baseIndex]?.deprecated && <li>Version {baseVersion} was deprecated</li>}
        </ul>
        <Button variant="primary" onClick={() => Promise.resolve(onRebase())}>
          Carry my edit over to {latestVersion}
        </Button>
      </div>
      <VersionDiff procedureRef={procedureRef} from={baseVersion} to={latestVersion} />
    </>
  );
}
