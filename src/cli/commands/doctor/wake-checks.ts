// `heed doctor --wake`: follows a test notice from a file write to its acknowledgement by a conversation's waiter.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection } from '../../../client/connection.ts';
import { SECOND } from '../../../core/duration.ts';
import { getErrorMessage } from '../../../core/errors.ts';
import { ADAPTERS } from '../../../harnesses/adapters/index.ts';
import { QUEUE_TIMEOUT_MS } from '../../../harnesses/harness.ts';
import { interceptStopSignals } from '../../stop-signals.ts';
import { formatConversationLabel, type LiveConversation } from './conversation-checks.ts';
import { createFaultFinding, type Finding, type Verdict } from '../../../harnesses/health/finding.ts';
import { WakeProbe } from './wake-probe.ts';

const FINDING_NAME = 'wake';
const POLL_MS = 10;
const LINK_TIMEOUT_MS = 10 * SECOND;
/** For a conversation whose record already shows why no waiter will reserve the item. */
const SHORT_TIMEOUT_MS = 2 * SECOND;

const LINK_LABELS = {
  watch: 'watch set',
  write: 'file written',
  check: 'check ran',
  store: 'item stored',
  reserve: 'reserved by a waiter',
  acknowledge: 'acknowledged',
};
type LinkName = keyof typeof LINK_LABELS;

/** Resolves to undefined once the link has completed, or to the reason why it has not. */
type LinkCheck = () => Promise<Verdict | undefined>;

interface LinkFinding extends Finding {
  session: string;
  link: LinkName;
  /** When this command observed the link, from the start of the write. Null before the write, or if the link failed. */
  elapsed_ms: number | null;
}

const createFault = (detail: string): Verdict => ({ state: 'fault', detail });

/** Resolves to whether `isMet` returned true within `timeoutMs`. */
async function waitUntil(isMet: () => Promise<boolean>, timeoutMs: number, signal: AbortSignal): Promise<boolean> {
  const deadline = performance.now() + timeoutMs;
  while (!(await isMet())) {
    signal.throwIfAborted();
    if (performance.now() > deadline) return false;
    await sleep(POLL_MS);
  }
  return true;
}

/** Returns the reason that the record gives for which no waiter would reserve an item now, if it gives any. */
function findReservationObstacle({ record, isCurrent, isIdle, waiterPid, verdict }: LiveConversation) {
  if (isIdle && waiterPid !== undefined) return undefined;
  if (!record.canWake || verdict.state === 'fault') return createFault(verdict.detail);
  let detail = 'It has no waiter, because its stop hook waits only for watches that are live when its turn ends.';
  if (!isIdle) detail = 'It is in a turn, or has not had one. Repeat this command after a turn has ended.';
  if (isCurrent)
    detail =
      'This command is part of its turn, and its hooks deliver only after a command has exited. To test a wake, run heed doctor --wake in another terminal while the conversation is idle.';
  return { state: 'unknown', detail } satisfies Verdict;
}

function describeRejection({ record: { harness } }: LiveConversation): string {
  const wakeMethod = harness && ADAPTERS[harness].wakeMethod;
  if (wakeMethod?.kind === 'plugin')
    return 'The harness did not start a turn with the message. Check that the conversation can answer a prompt.';
  return wakeMethod?.kind === 'queue'
    ? `${wakeMethod.program} did not accept the message. Check that \`${wakeMethod.program} queue --help\` runs, and restart the conversation.`
    : 'The hook did not complete its reply. Send the conversation a prompt, which starts another waiter.';
}

function buildLinkChecks(
  probe: WakeProbe,
  conversation: LiveConversation,
  signal: AbortSignal,
): [LinkName, LinkCheck][] {
  let firstCheckId: string | undefined;
  const expectWithin = async (timeoutMs: number, isMet: () => Promise<boolean>, failure: Verdict) =>
    (await waitUntil(isMet, timeoutMs, signal)) ? undefined : failure;

  const setWatch: LinkCheck = async () => {
    const { last_run } = await probe.setWatch();
    firstCheckId = last_run?.run_id;
    if (last_run?.state === 'succeeded') return undefined;
    return createFault(`Its first check ${last_run ? `failed: ${last_run.error}` : 'did not run'}. See: heed status`);
  };
  const hasCheckRun = async () => (await probe.getWatch()).last_run?.run_id !== firstCheckId;
  const isStored = async () => (await probe.getWatch()).last_item?.outcome === 'met';
  const hasLeftState = (state: string) => async () => (await probe.getDeliveryState()) !== state;
  const obstacle = findReservationObstacle(conversation);
  const noEvent = createFault(`The daemon had no file event for ${probe.path}. Keep the project on a local disk.`);
  const noItem = createFault('The check did not report the file. See daemon.log in the home, then run: heed stop');
  const noReservation = createFault(
    'Its waiter is running but did not deliver. It may have reached its limit of wakes, so repeat this in five minutes. Otherwise, restart the conversation.',
  );
  const checkAcknowledgement: LinkCheck = async () => {
    await waitUntil(hasLeftState('reserved'), QUEUE_TIMEOUT_MS + LINK_TIMEOUT_MS, signal);
    const isAcknowledged = (await probe.getDeliveryState()) === 'acknowledged';
    return isAcknowledged ? undefined : createFault(describeRejection(conversation));
  };
  const reservationTimeoutMs = obstacle ? SHORT_TIMEOUT_MS : LINK_TIMEOUT_MS;
  return [
    ['watch', setWatch],
    ['write', () => Promise.try(() => probe.writeFile()).then(() => undefined)],
    ['check', () => expectWithin(LINK_TIMEOUT_MS, hasCheckRun, noEvent)],
    ['store', () => expectWithin(LINK_TIMEOUT_MS, isStored, noItem)],
    ['reserve', () => expectWithin(reservationTimeoutMs, hasLeftState('offered'), obstacle ?? noReservation)],
    ['acknowledge', checkAcknowledgement],
  ];
}

/** Reports each link in order, up to the first that does not complete. */
async function traceDelivery(probe: WakeProbe, conversation: LiveConversation, signal: AbortSignal) {
  const findings: LinkFinding[] = [];
  let writeStartedAt: number | undefined;
  for (const [link, checkLink] of buildLinkChecks(probe, conversation, signal)) {
    if (link === 'write') writeStartedAt = performance.now();
    const failure = await checkLink().catch((error: unknown) => createFault(getErrorMessage(error)));
    const elapsed_ms = failure || writeStartedAt === undefined ? null : Math.round(performance.now() - writeStartedAt);
    const outcome = failure
      ? `stopped before "${LINK_LABELS[link]}". ${failure.detail}`
      : LINK_LABELS[link] + (elapsed_ms === null ? '' : ` at ${elapsed_ms} ms`);
    const detail = `${formatConversationLabel(conversation)}: ${outcome}`;
    const { session } = conversation.record;
    findings.push({ name: FINDING_NAME, state: failure?.state ?? 'ok', detail, session, link, elapsed_ms });
    if (failure) break;
  }
  return findings;
}

async function probeConversation(
  connection: Connection,
  root: string,
  conversation: LiveConversation,
  signal: AbortSignal,
) {
  const { session, worktree = root } = conversation.record;
  const findings: Finding[] = [];
  try {
    await using probe = new WakeProbe(connection.createAgentCall(worktree, session), session, worktree);
    findings.push(...(await traceDelivery(probe, conversation, signal)));
  } catch (error) {
    findings.push(createFaultFinding(FINDING_NAME, `The test did not finish. ${getErrorMessage(error)}`));
  }
  return findings;
}

/** Tests the conversation that runs this command, or else each of `conversations` that works in `root`. */
export async function checkWake(
  connection: Connection,
  root: string,
  conversations: LiveConversation[],
): Promise<Finding[]> {
  const current = conversations.find(({ isCurrent }) => isCurrent);
  const targets = current ? [current] : conversations.filter(({ record }) => record.worktree === root);
  if (targets.length === 0)
    return [
      createFaultFinding(FINDING_NAME, `No conversation is recorded in ${root}. Start one and send it a prompt.`),
    ];

  // The first signal only ends the waits, so that the probes are still removed.
  const controller = new AbortController();
  using signalListener = interceptStopSignals(() => {
    signalListener[Symbol.dispose]();
    controller.abort(new Error('The command was interrupted.'));
  });
  const findings = targets.map((target) => probeConversation(connection, root, target, controller.signal));
  return (await Promise.all(findings)).flat();
}
