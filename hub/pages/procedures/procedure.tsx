import { FileJson, Pencil } from 'lucide';
import { PROJECTION_FORMATS } from '../../../src/contract/enums.ts';
import { escapeLine } from '../../../src/core/text.ts';
import { serializeBundle } from '../../../src/procedures/format/bundle.ts';
import {
  AsyncContent,
  CodeBlock,
  CopyButton,
  Icon,
  Page,
  QueryFilter,
  ScopeBadge,
  Tabs,
} from '../../components/index.ts';
import { callOperation } from '../../lib/api.ts';
import { useLoad, useOperation } from '../../lib/load.ts';
import { buildHref, buildHrefWithQuery, type Query } from '../../lib/router.ts';
import { DownloadButton } from './download-button.tsx';
import { ProcedureContent } from './procedure-content.tsx';
import { buildProcedureHref, canPropose, toProcedureRef, type ProcedureRef } from './procedure-ref.ts';
import { VersionHistory } from './versions.tsx';

type VersionRef = ProcedureRef & { version: string | undefined };

const PROJECTION_EXTENSIONS: Record<string, string> = { cursor_rule: 'mdc', agent_bundle: 'json' };

function ProjectionPreview({ versionRef, query }: { versionRef: VersionRef; query: Query }) {
  const harness = PROJECTION_FORMATS.find((format) => format === query['harness']) ?? PROJECTION_FORMATS[0];
  const state = useOperation('procedure.project', { ...versionRef, harness }, { isLive: false });
  const text = state.data?.projection.rendered;
  return (
    <>
      <div class="actions">
        <QueryFilter name="harness" label="Format" options={PROJECTION_FORMATS.map((format) => [format, format])} />
        {text && <CopyButton text={text}>Copy the projection</CopyButton>}
        {text && (
          <DownloadButton
            fileName={`${versionRef.flow_id}.${harness}.${PROJECTION_EXTENSIONS[harness] ?? 'md'}`}
            loadText={() => text}
          >
            Download the projection
          </DownloadButton>
        )}
      </div>
      <AsyncContent state={state}>
        {({ projection: { rendered, fidelity } }) => (
          <>
            <p class="callout info">
              {fidelity?.dropped_fields.length
                ? `This format leaves out: ${fidelity.dropped_fields.join(', ')}.`
                : 'This format keeps every field.'}
            </p>
            <CodeBlock text={rendered} />
          </>
        )}
      </AsyncContent>
    </>
  );
}

async function loadProcedure({ version, ...procedureRef }: VersionRef) {
  const [procedure, source, latest, unscoped] = await Promise.all([
    callOperation('procedure.get', { ...procedureRef, version }),
    callOperation('procedure.source', { ...procedureRef, version, format: 'markdown' }),
    version ? callOperation('procedure.get', procedureRef) : undefined,
    procedureRef.scope && callOperation('procedure.get', { ...procedureRef, scope: undefined }),
  ]);
  const isHidden = unscoped !== undefined && unscoped.flow.scope !== 'personal';
  return { ...procedure, markdown: source.text, latest: (latest ?? procedure).flow, isHidden };
}

function ProcedureDetail({
  vaultId,
  query,
  procedure,
}: {
  vaultId: string;
  query: Query;
  procedure: Awaited<ReturnType<typeof loadProcedure>>;
}) {
  const { flow, steps, markdown, latest, isHidden } = procedure;
  const { flow_id, version } = flow;
  const procedureRef = toProcedureRef(vaultId, flow);
  const versionRef = { ...procedureRef, version };
  const { tab } = query;
  const canEdit = canPropose(latest.scope);
  const subtitle = (
    <>
      <ScopeBadge scope={flow.scope} /> <code>{flow_id}</code> · version {version} ·{' '}
      <a class="link" href={buildHref(['runs'], { vault: vaultId, flow: flow_id })}>
        its runs
      </a>
      {flow.tags.map((tag) => (
        <a class="badge plain procedure-tag" href={buildHref(['procedures'], { vault: vaultId, tag })}>
          {escapeLine(tag)}
        </a>
      ))}
    </>
  );
  const actions = (
    <>
      <CopyButton text={markdown} />
      <DownloadButton fileName={`${flow_id}.md`} loadText={() => markdown} />
      <DownloadButton
        fileName={`${flow_id}.json`}
        icon={FileJson}
        loadText={() => callOperation('procedure.export', versionRef).then(serializeBundle)}
      >
        Export
      </DownloadButton>
      {canPropose('personal') && (
        <a class="button" href={buildProcedureHref(procedureRef, { mode: 'duplicate' })}>
          Duplicate
        </a>
      )}
      {canEdit && (
        <a class="button primary" href={buildProcedureHref(procedureRef, { mode: 'edit' })}>
          <Icon icon={Pencil} size={14} />
          {version === latest.version ? 'Edit' : 'Edit the latest'}
        </a>
      )}
    </>
  );
  return (
    <Page
      title={escapeLine(flow.title)}
      breadcrumb={['Procedures', buildHref(['procedures'], { vault: vaultId })]}
      subtitle={subtitle}
      actions={actions}
    >
      {version !== latest.version && (
        <p class="callout warn">
          This is version {version}, which new runs do not use.{' '}
          <a class="link" href={buildHrefWithQuery({ version: undefined })}>
            Open the latest, {latest.version}
          </a>
        </p>
      )}
      {isHidden && (
        <p class="callout warn">
          A shared procedure has this id too, so agents use yours only with <code>--scope personal</code>.{' '}
          <a class="link" href={buildProcedureHref({ ...procedureRef, scope: undefined })}>
            Open the shared one
          </a>
        </p>
      )}
      <Tabs
        name="tab"
        options={[
          ['', 'Steps'],
          ['history', 'History'],
          ['projections', 'Projections'],
        ]}
      />
      {tab === 'history' ? (
        <VersionHistory
          procedureRef={procedureRef}
          selectedVersion={version}
          latestVersion={latest.version}
          canEdit={canEdit}
        />
      ) : tab === 'projections' ? (
        <ProjectionPreview versionRef={versionRef} query={query} />
      ) : (
        <ProcedureContent flow={flow} steps={steps} />
      )}
    </Page>
  );
}

export function ProcedurePage({ procedureRef, query }: { procedureRef: ProcedureRef; query: Query }) {
  const versionRef = { ...procedureRef, version: query['version'] };
  const state = useLoad(versionRef, () => loadProcedure(versionRef), { keepsPreviousData: true });
  if (state.data) return <ProcedureDetail vaultId={procedureRef.vault_id} query={query} procedure={state.data} />;
  return (
    <Page title="Procedure" breadcrumb={['Procedures', buildHref(['procedures'])]}>
      <AsyncContent state={state}>{() => null}</AsyncContent>
    </Page>
  );
}
