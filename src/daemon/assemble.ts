import { join } from 'node:path';
import { Credentials } from '../access/credentials.ts';
import { createAccessHandlers } from '../access/handlers.ts';
import { pruneLogOwners } from '../access/prune-log-owners.ts';
import { Secrets } from '../access/secrets.ts';
import { createTokenHandlers } from '../access/token-handlers.ts';
import type { NatsSettings } from '../bus/nats-publisher.ts';
import { Notifier } from '../bus/notifier.ts';
import { Outbox, pruneOutbox } from '../bus/outbox.ts';
import { Home } from '../client/home.ts';
import type { Handlers } from '../contract/operations/index.ts';
import { createLocalCall } from '../contract/operations/invoke.ts';
import { Engine } from '../engine/engine.ts';
import type { EngineRegistry } from '../engine/registry.ts';
import { pruneEvents } from '../engine/events/subscriptions.ts';
import { pruneCheckHistory } from '../engine/checks/history.ts';
import type { NetSettings } from '../host/net/transport.ts';
import { WebClient } from '../host/net/web-client.ts';
import { Inbox } from '../inbox/inbox.ts';
import { pruneItems } from '../inbox/items.ts';
import { pruneSessions } from '../inbox/sessions.ts';
import { pruneTasks } from '../inbox/tasks.ts';
import { TaskService } from '../mcp/tasks/task-service.ts';
import { Candidates } from '../procedures/capture/candidates.ts';
import { createCaptureHandlers, recordSignOffRejection } from '../procedures/capture/handlers.ts';
import { pruneObservations } from '../procedures/capture/observations.ts';
import { deleteRenderCache, eraseDeletedProcedures } from '../procedures/erasure.ts';
import { CheckoutSync } from '../procedures/catalog/checkout-sync.ts';
import { createProcedureHandlers } from '../procedures/catalog/handlers.ts';
import { Mirrors } from '../procedures/mirror/mirrors.ts';
import { Proposals } from '../procedures/catalog/proposals.ts';
import { proposeStarterUpgrades } from '../procedures/catalog/starters/starter-updates.ts';
import { findRunWorktree } from '../procedures/runs/run-rows.ts';
import { createRunHandlers } from '../procedures/runs/handlers.ts';
import { Runs, type RunDependencies } from '../procedures/runs/runs.ts';
import { Worktrees } from '../procedures/runs/worktree/worktrees.ts';
import { createVaultHandlers } from '../procedures/catalog/vault-handlers.ts';
import type { Runtime } from '../store/runtime.ts';
import { Tray } from '../tray/tray.ts';
import { answerAgentQuery } from '../watches/answer-agent-query.ts';
import { createBoundsHandlers } from '../watches/bounds/bounds-handlers.ts';
import { BoundsService } from '../watches/bounds/bounds-service.ts';
import { DirectoryPolicies } from '../watches/bounds/directory-policies.ts';
import type { TemplateSource } from '../watches/templates/validate.ts';
import { Commands } from '../watches/commands/commands.ts';
import { createCredentialHandlers } from '../watches/credential-handlers.ts';
import { createDryRunHandlers } from '../watches/instances/dry-run.ts';
import { createEventHandlers } from '../watches/commands/handlers.ts';
import { ExpirySweeper } from '../watches/instances/expiry.ts';
import { createJobHandlers } from '../watches/jobs/handlers.ts';
import { WatchLifecycle } from '../watches/instances/lifecycle.ts';
import { createProofWatchService } from '../watches/instances/proof-watch-service.ts';
import { assertCanJoinWatches } from '../watches/sessions/assert-can-wait.ts';
import { notifySessionWatches } from '../watches/sessions/notify-session-watches.ts';
import { listSetMemberIds } from '../watches/sets/members.ts';
import { createTemplateHandlers } from '../watches/templates/handlers.ts';
import { ScriptCache } from '../watches/templates/script-cache.ts';
import { createWatchHandlers } from '../watches/instances/handlers.ts';
import { pruneEarlierWaits } from '../watches/instances/wait-history.ts';
import { ChangeFeed } from './change-feed.ts';
import { createLocalProber } from './create-local-prober.ts';
import { createRevocations } from './create-revocations.ts';
import { disposeAfterFailedStart, disposeConcurrently } from './disposal.ts';
import { createHarnessHandlers } from './harness-handlers.ts';
import { Housekeeping } from './housekeeping.ts';
import { createOverviewHandlers } from './overview/handlers.ts';
import { BoundsEnforcer } from './projects/bounds-enforcer.ts';
import { createProjectHandlers } from './projects/project-handlers.ts';
import { Statistics } from './statistics.ts';

export interface HeedOptions {
  /** Directories that no grant can access. */
  forbidden: readonly string[];
  bundledTemplates: TemplateSource[];
  /** Holds the key to the secrets, and the mirrors of personal procedures. */
  homeDirectory: string;
  /** The home at the path that harnesses' settings name, if that is a link to `homeDirectory`. */
  home?: Home;
  /** The resolved directory of `heed exec` logs. */
  logsRoot: string;
  net: NetSettings;
  nats?: NatsSettings | undefined;
  /** Applies the reports that hooks have queued in the home. */
  flushReports?: () => Promise<void>;
}

/** The running components between the store and the HTTP server. */
export interface HeedInstance extends AsyncDisposable {
  handlers: Handlers;
}

export async function startHeed(runtime: Runtime, options: HeedOptions): Promise<HeedInstance> {
  const { forbidden, nats } = options;
  const publisher = nats && new (await import('../bus/nats-publisher.ts')).NatsPublisher(runtime, nats);
  const secrets = new Secrets(join(options.homeDirectory, 'secrets.key'));
  const credentials = new Credentials(runtime.store, secrets, options.net.env);
  const web = new WebClient(runtime.clock, options.net, (name, host, path) => credentials.findSecret(name, host, path));
  const notifier = new Notifier(runtime, secrets, listSetMemberIds, async (url, headers, body) =>
    (await web.loadTransport()).send(url, 'POST', headers, body),
  );
  const inbox: Inbox = new Inbox(runtime, {
    onJoining: (tx, agentId, session, watchIds) =>
      assertCanJoinWatches(tx, agentId, session, watchIds, runtime.clock.now()),
    onDelivered: (tx, items) => notifier.handleDeliveredItems(tx, items),
    onSessionResumed: (agent_id, session) => tasks.restoreHolds({ agent_id, session }),
    onSessionStopped: notifySessionWatches,
    findRunWorktree,
  });
  const tasks = new TaskService(runtime, inbox, (caller) => createLocalCall(handlers, caller));
  const tray = new Tray(runtime, inbox, notifier);
  const scripts = new ScriptCache();
  const statistics = new Statistics();
  const policies = new DirectoryPolicies(options.logsRoot);
  const registry: EngineRegistry = {
    loadDirectoryBounds: (tx, ownerIds) => policies.loadSerialized(tx, ownerIds),
    loadScript: (tx, name, version) => scripts.loadScript(tx, name, version),
    handleCommittedChecks(tx, checks) {
      statistics.countChecks(tx, checks);
      return lifecycle.handleCommittedChecks(tx, checks);
    },
    handleQueueOverflow: (tx, watchIds) => lifecycle.handleQueueOverflow(tx, watchIds),
    async answerAgentQuery(watchId, query) {
      // A session whose prompt is still queued would appear idle.
      if (query.kind === 'session') await options.flushReports?.();
      return answerAgentQuery(runtime, watchId, query);
    },
  };
  const localProber = createLocalProber(runtime.store, policies, options.homeDirectory);
  const engine = new Engine(runtime, inbox, registry, web, localProber, forbidden);
  const lifecycle: WatchLifecycle = new WatchLifecycle(
    engine,
    inbox,
    new Outbox(runtime.clock, publisher),
    { handleWatchOutcomes: (tx, outcomes) => runs.handleWatchOutcomes(tx, outcomes) },
    runtime,
  );
  const expiry = new ExpirySweeper(runtime, lifecycle);
  const dependencies = { ...runtime, engine, lifecycle, expiry, tray, policies, forbidden };
  const bounds = new BoundsService(dependencies, options.bundledTemplates);
  const boundsEnforcer = new BoundsEnforcer(dependencies);
  const commands = new Commands(dependencies);
  const proposals: Proposals = new Proposals(tray, {
    handleChange: (tx, change, previousRow) => mirrors.handleChange(tx, change, previousRow),
    async handleDeletions(tx) {
      await mirrors.handleDeletions(tx);
      tx.afterCommit(() => deleteRenderCache(options.homeDirectory, runtime.log));
      await eraseDeletedProcedures(tx, { proposals, runs, candidates });
    },
  });
  const mirrors = new Mirrors(runtime, proposals, join(options.homeDirectory, 'mirrors'));
  const checkoutSync = new CheckoutSync(runtime, proposals);
  const candidates = new Candidates(tray, proposals);
  const runDependencies: RunDependencies = {
    ...dependencies,
    proofWatches: createProofWatchService(dependencies),
    proposals,
    checkoutSync,
    inbox,
    worktrees: new Worktrees(runtime.store, policies, forbidden, join(options.homeDirectory, 'file-hashes')),
    onSignOffRejected: (tx, runStep, now) => recordSignOffRejection(tx, candidates, runStep, now),
  };
  const runs = new Runs(runDependencies);
  const revocations = createRevocations({ lifecycle, inbox, proposals }, runs, candidates);
  const changeFeed = new ChangeFeed(runtime.store);
  const housekeeping = new Housekeeping(runtime, [
    pruneItems,
    pruneTasks,
    pruneSessions,
    pruneCheckHistory,
    pruneEvents,
    pruneOutbox,
    pruneObservations,
    pruneLogOwners,
    pruneEarlierWaits,
  ]);

  const inboxHandlers = inbox.createHandlers();
  const handlers: Handlers = {
    ...createWatchHandlers(dependencies, bounds),
    ...createTemplateHandlers(dependencies),
    ...createJobHandlers(dependencies),
    ...createDryRunHandlers(dependencies),
    ...createEventHandlers(dependencies, commands),
    ...createBoundsHandlers(dependencies, bounds),
    ...createProjectHandlers(dependencies, bounds, revocations),
    ...createProcedureHandlers(runtime, proposals, mirrors, checkoutSync),
    ...createRunHandlers(runDependencies, runs),
    ...createCaptureHandlers(runtime, candidates),
    ...createVaultHandlers(runtime, tray, forbidden),
    ...createCredentialHandlers(dependencies, credentials, bounds),
    ...createOverviewHandlers(runtime),
    ...createHarnessHandlers(runtime.store, options.home ?? new Home(options.homeDirectory)),
    ...notifier.createHandlers(),
    ...inboxHandlers,
    async 'inbox.reserve'(input, context) {
      // A queued report may acknowledge these items, or resume the session that they belong to.
      await options.flushReports?.().catch(() => undefined);
      return inboxHandlers['inbox.reserve'](input, context);
    },
    ...tasks.createHandlers(),
    ...tray.createHandlers(),
    ...createAccessHandlers(runtime),
    ...createTokenHandlers(runtime, revocations),
    ...changeFeed.createHandlers(),
    ...statistics.createHandlers(runtime),
  };

  // Disposed in reverse order: commands, runs, then the rest concurrently. Closing `web` aborts the request that the
  // notifier may be waiting for, and the engine must already have stopped committing the checks that this fails.
  const resources = new AsyncDisposableStack();
  resources.defer(() =>
    disposeConcurrently([housekeeping, boundsEnforcer, mirrors, expiry, engine, publisher, notifier, web]),
  );
  resources.use(runs);
  resources.use(commands);
  try {
    credentials.start();
    inbox.start();
    await tasks.restoreHolds();
    changeFeed.start();
    checkoutSync.start();
    engine.subscribeToSignals();
    publisher?.start();
    housekeeping.start();
    await runtime.store.write((tx) => bounds.proposeUpgrade(tx));
    await boundsEnforcer.start();
    await runtime.store.write((tx) => eraseDeletedProcedures(tx, { proposals, runs, candidates }));
    await proposeStarterUpgrades(runtime.store, proposals);
    await commands.start();
    await runs.start();
    engine.start();
    expiry.start();
    mirrors.start();
    notifier.start();
  } catch (error) {
    await disposeAfterFailedStart(resources, runtime.log);
    throw error;
  }
  return { handlers, [Symbol.asyncDispose]: () => resources.disposeAsync() };
}
