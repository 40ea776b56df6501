import { writeFileSync } from 'node:fs';
import type { Connection } from '../../client/connection.ts';
import type { ConfigScope } from '../../client/conversations.ts';
import { releaseItems } from '../../client/reservation.ts';
import type { Harness } from '../../contract/enums.ts';
import { toJson } from '../../core/json.ts';
import { ADAPTERS } from '../adapters/index.ts';
import { toStringOrEmpty } from '../adapters/shared.ts';
import type { HookRole } from '../harness.ts';
import { createConversationContext, type HookContext } from './hook-context.ts';
import { prepareContext } from './prepare-context.ts';
import { runQueueWaiter } from './queue-waiter.ts';
import { readHookPayload } from './read-input.ts';
import { deliverReports } from './reporter.ts';
import { HOOK_HANDLERS, type HookReply } from './roles.ts';
import { isUserHookSuperseded } from './scope-precedence.ts';

/** Claude Code starts a turn on this exit status, so no other code path may use it. */
const WAKE_EXIT_CODE = 2;

const TIMEOUT_MS_BY_ROLE: Partial<Record<HookRole, number>> = {
  start: 8000,
  stop: 5000,
  hold: 5000,
  wake: 5000,
  end: 1000,
};
const DEFAULT_TIMEOUT_MS = 2000;

/**
 * Writes the reply and exits. A harness discards the output of a hook that is killed, so the reply counts as delivered
 * only at exit, and queueing the acknowledgement is this process's last act.
 */
async function exitWithReply(hook: HookContext, { kind, text, reservation }: HookReply): Promise<never> {
  const { adapter, call, conversation, input, reporter } = hook;
  const output = {
    wake: () => text,
    continuation: () => toJson(adapter.formatContinueReply(text)),
    context: () => toJson(adapter.formatContextReply(text, input.eventName)),
  }[kind]();
  try {
    writeFileSync(kind === 'wake' ? 2 : 1, `${output}\n`);
  } catch {
    if (reservation) await releaseItems(call, reservation);
    return process.exit(0);
  }
  const body = { session: conversation.session, seqs: reservation?.seqs ?? [] };
  if (body.seqs.length > 0 && !reporter.add(conversation, { name: 'inbox.ack', body })) await reporter.sendRemaining();
  return process.exit(kind === 'wake' ? WAKE_EXIT_CODE : 0);
}

async function runDetachedWaiter(connection: Connection, harness: Harness): Promise<void> {
  const adapter = ADAPTERS[harness];
  const record = connection.conversations.findBySession(toStringOrEmpty((await readHookPayload())?.['session']));
  if (record && adapter.wakeMethod.kind === 'queue')
    await runQueueWaiter(createConversationContext(connection, harness, adapter, record), adapter.wakeMethod);
}

/** On any error or timeout, exits with status 0 and an empty reply, so that the harness continues unaffected. */
export async function runHook(
  commandConnection: Connection,
  harness: Harness,
  role: HookRole,
  scope: ConfigScope,
): Promise<never> {
  const adapter = ADAPTERS[harness];
  // Nothing wakes a conversation after its hold hook, so only that hook repeats a start that has just failed.
  const connection = role === 'hold' ? commandConnection : commandConnection.withStartPolicy('unless-failed');
  const exitWithoutReply = (): never => {
    try {
      writeFileSync(1, adapter.emptyReply);
    } catch {
      // The harness has closed stdout.
    }
    return process.exit(0);
  };
  try {
    if (role === 'locate' || role === 'bridge') {
      await (await import('../plugin/roles.ts')).PLUGIN_HANDLERS[role](connection, harness);
      return exitWithoutReply();
    }
    if (role === 'queue' || role === 'report') {
      await (role === 'queue' ? runDetachedWaiter(connection, harness) : deliverReports(connection));
      return exitWithoutReply();
    }
    const timer = setTimeout(exitWithoutReply, TIMEOUT_MS_BY_ROLE[role] ?? DEFAULT_TIMEOUT_MS);
    const payload = await readHookPayload();
    const input = payload && adapter.parseHookInput(payload, process.env);
    if (!input?.session) return exitWithoutReply();
    if (scope === 'user' && (await isUserHookSuperseded(connection, harness, role, input))) return exitWithoutReply();
    const hook = prepareContext(
      connection,
      harness,
      role,
      { ...input, scope },
      {
        startedAt: performance.timeOrigin,
        cancelTimeout: () => clearTimeout(timer),
        defer: (cleanUp) => void process.prependOnceListener('exit', cleanUp),
      },
    );
    if (!hook) return exitWithoutReply();
    const reply = await HOOK_HANDLERS[role](hook);
    if (reply) return await exitWithReply(hook, reply);
    await hook.reporter.sendRemaining();
    return exitWithoutReply();
  } catch {
    return exitWithoutReply();
  }
}
