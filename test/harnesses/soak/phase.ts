import { setTimeout as sleep } from 'node:timers/promises';
import { MINUTE, SECOND } from '../../../src/core/duration.ts';
import { createSeededRandom } from '../../simulation/random.ts';
import { claudeCodeDriver } from '../support/claude-code.ts';
import { codexDriver } from '../support/codex.ts';
import { createHarnessMachine } from '../support/machine.ts';
import { auditDeliveries } from './audit.ts';
import { ConversationRecipient } from './conversation-recipient.ts';
import { createNotices } from './notices.ts';
import { killProcessesRandomly } from './process-killer.ts';
import { ShellRecipient } from './shell-recipient.ts';

const DRIVERS = [claudeCodeDriver, codexDriver];
/** Exceeds the longest lease, and the interval at which a file watch is checked without a change event. */
const DRAIN_TIMEOUT_MS = 1.5 * MINUTE;

async function openRecipients(notices) {
  const { heed, worktree, openConversation } = await createHarnessMachine(DRIVERS);
  const locations = [heed.project, worktree].flatMap((cwd) => DRIVERS.map((driver) => ({ driver, cwd })));
  const selectShare = (shareIndex) => notices.filter((_, index) => index % (locations.length + 1) === shareIndex);
  const conversations = await Promise.all(
    locations.map(async ({ driver, cwd }, index) => {
      const conversation = await openConversation(driver, { cwd });
      return new ConversationRecipient(heed, driver, conversation, selectShare(index));
    }),
  );
  return { heed, conversations, shell: new ShellRecipient(heed, selectShare(locations.length)) };
}

/** Returns whether the daemon has stored `noticeCount` items, and all are read, so that none can be delivered again. */
async function isInboxDrained(heed, noticeCount) {
  // The command restarts a daemon that was killed.
  const { agent_id } = (await heed.json(['watch', 'list', '--all'])).flows[0];
  const items = [];
  let cursor;
  do {
    const { body } = await heed.post('inbox.list', { agent_id, cursor }, heed.operator_token);
    items.push(...body.items);
    cursor = body.next_cursor;
  } while (cursor);
  return items.length >= noticeCount && !items.some(({ unread }) => unread);
}

/** Prompts every conversation until the inbox is drained, and once more, so that the model sees all that they hold. */
async function drainInbox(heed, conversations, noticeCount) {
  const deadline = performance.now() + DRAIN_TIMEOUT_MS;
  for (;;) {
    const isDrained = await isInboxDrained(heed, noticeCount);
    await Promise.all(conversations.map((conversation) => conversation.flush()));
    if (isDrained || performance.now() > deadline) return isDrained;
    await sleep(2 * SECOND);
  }
}

/** Sends `noticeCount` notices to four conversations in two worktrees and a shell, in a new home. */
export async function runSoakPhase({ noticeCount, seed, killsProcesses }) {
  const startedAt = performance.now();
  const notices = createNotices(noticeCount);
  const { heed, conversations, shell } = await openRecipients(notices);
  const recipients = [...conversations, shell];

  const kills = [];
  const onKill = (kill) => kills.push(kill);
  const killController = new AbortController();
  const killerPromise =
    killsProcesses && killProcessesRandomly({ home: heed.home, seed, signal: killController.signal, onKill });
  try {
    await Promise.all(
      recipients.map((recipient, index) => recipient.run(createSeededRandom(`recipient ${index} ${seed}`))),
    );
  } finally {
    killController.abort();
    await killerPromise;
  }

  const isDrained = await drainInbox(heed, conversations, noticeCount);
  const audit = auditDeliveries(recipients);
  return { conversations, notices, kills, isDrained, audit, durationMs: performance.now() - startedAt };
}
