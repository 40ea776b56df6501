import { useState } from 'preact/hooks';
import type { DryRunCheck } from '../../../src/contract/operations/dry-run.ts';
import type { Reply } from '../../../src/contract/operations/index.ts';
import { escapeLine } from '../../../src/core/text.ts';
import { AsyncContent, Button, LocalTime, Page, RelativeTime, Section } from '../../components/index.ts';
import { callOperation } from '../../lib/api.ts';
import { useOperation } from '../../lib/load.ts';
import { buildHref } from '../../lib/router.ts';
import { CheckDetails } from './check-details.tsx';
import { CommandLog, type CommandRef } from './command-log.tsx';
import { buildCommandHref, StopButton } from './commands.tsx';
import { Fact } from './fact.tsx';
import { formatParamLabel, formatWatchText, listAgentNotes } from './format.ts';
import { InboxItemCard } from './inbox.tsx';
import { findPrincipalName, usePrincipals, useTemplates } from './load.ts';
import { WaitBadge } from './status.tsx';

type Watch = Reply<'flow.get'>;

function WatchActions({ watch, onDryRun }: { watch: Watch; onDryRun: (check: DryRunCheck | undefined) => void }) {
  const { flow_id, state, kind } = watch;
  async function requestDryRun(): Promise<void> {
    const { summary } = await callOperation('flow.dry_run', {
      flow_id,
      trigger: { kind: 'schedule', due: Date.now() },
    });
    onDryRun(summary.runs[0]);
  }
  const createActionProps = (
    operation: 'flow.check' | 'flow.disable' | 'flow.enable' | 'flow.instance.end',
    successMessage: string,
  ) => ({ operation, onClick: () => callOperation(operation, { flow_id }).then(() => successMessage) });
  return (
    <>
      <Button operation="flow.dry_run" onClick={requestDryRun}>
        Dry run
      </Button>
      {state === 'enabled' && (
        <>
          <Button {...createActionProps('flow.check', 'Checked.')}>Check now</Button>
          <Button {...createActionProps('flow.disable', 'Disabled.')}>Disable</Button>
        </>
      )}
      {state === 'disabled' && <Button {...createActionProps('flow.enable', 'Enabled.')}>Enable</Button>}
      {watch.closed_at === null && kind === 'watch' && (
        <Button
          variant="danger"
          confirmMessage="End this watch?"
          confirmDetail="Its agent is woken and told that it has ended."
          {...createActionProps('flow.instance.end', 'Ended.')}
        >
          End
        </Button>
      )}
    </>
  );
}

function WatchFacts({ watch }: { watch: Watch }) {
  const { flow_id, package: template, version, params, status, notes, sessions, closed_at } = watch;
  const declarations = useTemplates().data?.find((listed) => listed.package === template)?.params ?? {};
  const values = { ...params };
  const paramNames = Object.keys({ ...declarations, ...values }).filter(
    (name) =>
      (values[name] ?? '') !== '' && !(declarations[name]?.internal && declarations[name].default === values[name]),
  );
  return (
    <div class="watch-facts">
      <dl class="card">
        <Fact label="Status">{status && formatWatchText(status)}</Fact>
        <Fact label="Note">{listAgentNotes(notes).join('\n')}</Fact>
        <Fact label="Set">
          <LocalTime at={watch.opened_at} />
        </Fact>
        <Fact label="Finished">{closed_at && <LocalTime at={closed_at} />}</Fact>
        <Fact label="Next check">{watch.next_fire_at_ms && <RelativeTime at={watch.next_fire_at_ms} />}</Fact>
        <Fact label="Expires">{closed_at === null && watch.expires_at && <RelativeTime at={watch.expires_at} />}</Fact>
        <Fact label="Conversation">{sessions.map(escapeLine).join('\n')}</Fact>
        <Fact label="Template">
          <a class="link" href={buildHref(['templates', template, String(version)])}>
            {template}, version {version}
          </a>
        </Fact>
        <Fact label="Id">
          <code>{flow_id}</code>
        </Fact>
      </dl>
      {paramNames.length > 0 && (
        <dl class="card">
          {paramNames.map((name) => (
            <Fact label={formatParamLabel(name)}>
              {String(values[name]).split('\n').map(formatWatchText).join('\n')}
            </Fact>
          ))}
        </dl>
      )}
    </div>
  );
}

/** Renders nothing if the execution has been pruned, or if the watch is not bound to one. */
function WatchedCommand(commandRef: CommandRef) {
  const execution = useOperation('command.get', commandRef).data;
  if (!execution) return null;
  return (
    <>
      <CommandLog execution={execution} />
      <div class="actions">
        <a class="button" href={buildCommandHref(execution)}>
          Open the command
        </a>
        <StopButton execution={execution} />
      </div>
    </>
  );
}

const RecentChecks = ({ flow_id }: { flow_id: string }) => (
  <Section title="Recent checks">
    <AsyncContent state={useOperation('flow.history', { flow_id })}>
      {({ runs }) =>
        runs.length === 0 ? (
          <p class="muted">It has not been checked yet.</p>
        ) : (
          <div class="rows">
            {runs.map((run) => (
              <CheckDetails key={run.run_id} check={run} at={run.ended_at} />
            ))}
          </div>
        )
      }
    </AsyncContent>
  </Section>
);

export function WatchPage({ flow_id }: { flow_id: string }) {
  const state = useOperation('flow.get', { flow_id });
  const principals = usePrincipals().data;
  const [dryRunCheck, setDryRunCheck] = useState<DryRunCheck>();
  const loadedWatch = state.data;
  return (
    <Page
      title={loadedWatch ? formatWatchText(loadedWatch.summary) : 'Watch'}
      breadcrumb={['Watches', buildHref(['watches'])]}
      subtitle={
        loadedWatch && (
          <>
            <WaitBadge status={loadedWatch.wait_status} /> {findPrincipalName(principals, loadedWatch.agent_id)}
          </>
        )
      }
      actions={loadedWatch && <WatchActions watch={loadedWatch} onDryRun={setDryRunCheck} />}
    >
      <AsyncContent state={state}>
        {(watch) => (
          <>
            {watch.wait_status === 'failing' && (
              <p class="callout warn">Its checks are failing: {escapeLine(watch.last_run?.error ?? '')}</p>
            )}
            {dryRunCheck && (
              <Section title="Dry run: allowed calls are captured, not made">
                <div class="rows">
                  <CheckDetails check={dryRunCheck} open />
                </div>
              </Section>
            )}
            {watch.last_item && (
              <Section title="Last notice">
                <InboxItemCard item={{ ...watch.last_item, flow_id: null }} />
              </Section>
            )}
            <WatchFacts watch={watch} />
            {watch.package === 'command' && typeof watch.params?.['run'] === 'string' && (
              <WatchedCommand agent_id={watch.agent_id} run={watch.params['run']} />
            )}
            <RecentChecks flow_id={flow_id} />
          </>
        )}
      </AsyncContent>
    </Page>
  );
}
