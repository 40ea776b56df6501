import { Eye, Plus, SearchX } from 'lucide';
import { useState } from 'preact/hooks';
import type { WatchGroup } from '../../../src/contract/operations/watches.ts';
import { EmptyState, Icon, Page, QueryFilter, SearchInput, Tabs, type SelectOption } from '../../components/index.ts';
import { buildHref, type PageProps, type Query } from '../../lib/router.ts';
import { canCall } from '../../lib/session.ts';
import { CommandList, CommandPage } from './commands.tsx';
import { InboxList } from './inbox.tsx';
import { usePrincipals, useTemplates } from './load.ts';
import { NewWatchPage } from './new-watch.tsx';
import { WatchList } from './watch-list.tsx';
import { WatchPage } from './watch.tsx';

const STATUS_OPTIONS: [WatchGroup, string][] = [
  ['problems', 'Problems'],
  ['live', 'Live'],
  ['met', 'Met'],
  ['failed', 'Failed'],
  ['unresolved', 'Expired or ended'],
];

const TAB_OPTIONS: SelectOption[] = [
  ['', 'Watches'],
  ['commands', 'Commands'],
  ['inbox', 'Inbox'],
];

/** A person has an inbox too, for the watches that notify them. */
function AgentFilter({ includesPeople, hasValue }: { includesPeople: boolean; hasValue: boolean }) {
  // A thousand options take longer to load and lay out than the list itself.
  const [isInUse, setIsInUse] = useState(false);
  const options = (usePrincipals({ isPartial: !isInUse && !hasValue }).data ?? [])
    .filter(({ role }) => role === 'agent' || (includesPeople && role !== 'core'))
    .map(({ id, name }): SelectOption => [id, name]);
  return (
    <QueryFilter
      name="agent"
      label="Agent"
      options={[['', 'Every agent'], ...options]}
      onHoverOrFocus={() => setIsInUse(true)}
    />
  );
}

function TemplateFilter() {
  const options = (useTemplates().data ?? []).map(({ package: name }): SelectOption => [name, name]);
  return <QueryFilter name="template" label="Template" options={[['', 'Any template'], ...options]} />;
}

function WatchSearchResults({ query: { q, agent, template, status: statusText, cursor } }: { query: Query }) {
  const status = STATUS_OPTIONS.find(([value]) => value === statusText)?.[0];
  const clearLink = (
    <a class="button" href={buildHref(['watches'])}>
      Clear the filters
    </a>
  );
  const empty = [q, agent, template, status].some(Boolean) ? (
    <EmptyState title="No watch matches" icon={SearchX} actions={clearLink}>
      The search covers each watch's description, values, notes, id and agent.
    </EmptyState>
  ) : (
    <EmptyState title="Nothing is being watched" icon={Eye}>
      An agent sets a watch with a command such as <code>heed watch github-ci</code>.
      {!canCall('flow.check') && ' You see the watches of your own agents.'}
    </EmptyState>
  );
  const request = { q, status, agent_id: agent || undefined, template: template || undefined, cursor };
  return <WatchList request={request} empty={empty} />;
}

export default function WatchesPage({ segments: [id, agentId, commandId], query }: PageProps) {
  if (id === 'commands' && agentId && commandId) return <CommandPage agent_id={agentId} run={commandId} />;
  if (id === 'new') return <NewWatchPage query={query} />;
  if (id) return <WatchPage key={id} flow_id={id} />;
  const { show: tab, agent, cursor } = query;
  const isWatchTab = tab !== 'inbox' && tab !== 'commands';
  const newWatchLink = canCall('flow.instantiate') && (
    <a class="button primary" href={buildHref(['watches', 'new'])}>
      <Icon icon={Plus} size={14} /> New watch
    </a>
  );
  return (
    <Page title="Watches" subtitle="What each agent is waiting for, and what it was told." actions={newWatchLink}>
      <Tabs name="show" options={TAB_OPTIONS} />
      <div class="watch-filters">
        {isWatchTab && (
          <>
            <SearchInput placeholder="Search watches" />
            <QueryFilter name="status" label="Status" options={[['', 'Any status'], ...STATUS_OPTIONS]} />
            <TemplateFilter />
          </>
        )}
        {tab === 'commands' && (
          <QueryFilter
            name="phase"
            label="State"
            options={[
              ['', 'Any state'],
              ['running', 'Running'],
            ]}
          />
        )}
        <AgentFilter includesPeople={tab === 'inbox'} hasValue={Boolean(agent)} />
      </div>
      {isWatchTab && <WatchSearchResults query={query} />}
      {tab === 'commands' && <CommandList query={query} />}
      {tab === 'inbox' && <InboxList agent_id={agent || undefined} cursor={cursor} />}
    </Page>
  );
}
