import { BookOpen, Plus, SearchX, Upload } from 'lucide';
import { useState } from 'preact/hooks';
import { SCOPES } from '../../../src/contract/enums.ts';
import type { ProcedureRecord } from '../../../src/contract/procedure.ts';
import { escapeLine, formatCount, truncateText } from '../../../src/core/text.ts';
import {
  AsyncContent,
  Badge,
  EmptyState,
  Icon,
  Page,
  PAGE_SIZE,
  PaginatedList,
  QueryFilter,
  ScopeBadge,
  SearchInput,
  type SelectOption,
} from '../../components/index.ts';
import { useOperation } from '../../lib/load.ts';
import { buildHref, buildHrefWithQuery, type Query } from '../../lib/router.ts';
import { currentUser } from '../../lib/session.ts';
import { FilterNotice } from './filter-notice.tsx';
import { ImportDialog } from './import-dialog.tsx';
import { buildProcedureHref, canPropose, toProcedureRef } from './procedure-ref.ts';
import { useVault } from './vaults.tsx';

const MAX_SUMMARY_LENGTH = 300;

function ProcedureRow({ vaultId, flow, isHidden }: { vaultId: string; flow: ProcedureRecord; isHidden: boolean }) {
  return (
    <li class="procedure-row">
      <a class="grow" href={buildProcedureHref(toProcedureRef(vaultId, flow))}>
        {escapeLine(flow.title)}
        <small>{escapeLine(truncateText(flow.summary.replace(/\s+/g, ' '), MAX_SUMMARY_LENGTH))}</small>
      </a>
      {isHidden && <Badge tone="warn">hidden by a shared one</Badge>}
      <ScopeBadge scope={flow.scope} />
      <span class="when">{formatCount(flow.steps.length, 'step')}</span>
      <span class="when">{flow.version}</span>
    </li>
  );
}

export function ProcedureList({ query }: { query: Query }) {
  const { vaultId, picker } = useVault(query);
  const [isImporting, setIsImporting] = useState(false);
  const { q, tag, cursor } = query;
  const scopes = SCOPES.filter((name) => currentUser.value?.scopes.includes(name));
  const scope = scopes.find((name) => name === query['scope']);
  const list = useOperation(
    'procedure.list',
    { vault_id: vaultId, q, tag, scope, cursor, include_hidden: true, limit: PAGE_SIZE },
    { keepsPreviousData: true },
  );
  const actions = SCOPES.some(canPropose) && (
    <>
      <button type="button" onClick={() => setIsImporting(true)}>
        <Icon icon={Upload} size={14} />
        Import
      </button>
      <a class="button primary" href={buildHref(['procedures', vaultId, 'new'])}>
        <Icon icon={Plus} size={14} />
        New procedure
      </a>
    </>
  );
  const clearLink = (
    <a class="button" href={buildHref(['procedures'], { vault: query['vault'] })}>
      Clear the filters
    </a>
  );
  const empty =
    q || tag || scope ? (
      <EmptyState title="No procedure matches" icon={SearchX} actions={clearLink}>
        The search looks for the beginnings of words in titles, tags and steps.
      </EmptyState>
    ) : (
      <EmptyState title="No procedures yet" icon={BookOpen}>
        A procedure is a list of steps whose proofs Heed checks. Write one, or import a skill or a runbook.
      </EmptyState>
    );
  return (
    <Page title="Procedures" subtitle="The reviewed steps that agents follow." actions={actions}>
      <div class="inline">
        <SearchInput placeholder="Search titles, tags and steps" />
        {picker}
        <QueryFilter
          name="scope"
          label="Scope"
          options={[['', 'Every scope'], ...scopes.map((name): SelectOption => [name, name])]}
        />
      </div>
      {tag && <FilterNotice clearHref={buildHrefWithQuery({ tag: undefined })}>the tag {tag}</FilterNotice>}
      <AsyncContent state={list}>
        {({ flows, hidden_ids, vault_id, next_cursor }) => (
          <PaginatedList cursor={next_cursor} empty={empty}>
            {flows.map((flow) => (
              <ProcedureRow
                key={`${flow.flow_id} ${flow.scope}`}
                vaultId={vault_id}
                flow={flow}
                isHidden={flow.scope === 'personal' && hidden_ids?.includes(flow.flow_id) === true}
              />
            ))}
          </PaginatedList>
        )}
      </AsyncContent>
      {isImporting && <ImportDialog vaultId={vaultId} onClose={() => setIsImporting(false)} />}
    </Page>
  );
}
