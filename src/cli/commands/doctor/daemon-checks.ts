import type { Connection } from '../../../client/connection.ts';
import { UPGRADE_WARNING } from '../../../contract/directory-bounds.ts';
import type { Call } from '../../../contract/operations/index.ts';
import type { ListedWatch } from '../../../contract/operations/watches.ts';
import { isRefusal, Refusal } from '../../../contract/refusal.ts';
import { getErrorMessage } from '../../../core/errors.ts';
import { isInside } from '../../../core/paths.ts';
import { quoteShellArgument } from '../../../core/text.ts';
import { isUpgradePending } from '../status.ts';
import {
  createFaultFinding,
  createNoteFinding,
  createOkFinding,
  type Finding,
} from '../../../harnesses/health/finding.ts';

const PROBE_SESSION = 'heed-doctor';

/**
 * Commits a change, because reads can succeed while writes fail. No real session uses this `worktree`, so the probe
 * inherits no watches.
 */
async function checkStoreWrites(call: Call): Promise<Finding[]> {
  try {
    await call('session.open', { session: PROBE_SESSION, worktree: '/dev/null' });
    await call('session.close', { session: PROBE_SESSION });
    return [];
  } catch (error) {
    return [createFaultFinding('store', `A write failed, so no result can be delivered. ${getErrorMessage(error)}`)];
  }
}

async function listFailingWatches(call: Call, cursor?: string): Promise<ListedWatch[]> {
  const { flows, next_cursor } = await call('flow.list', { live: true, cursor });
  const failingWatches = flows.filter((watch) => watch.wait_status === 'failing');
  return next_cursor ? [...failingWatches, ...(await listFailingWatches(call, next_cursor))] : failingWatches;
}

export async function checkDaemon(connection: Connection, root: string): Promise<Finding[]> {
  const findings: Finding[] = [];
  try {
    const url = await connection.resolveUrl();
    await connection
      .createCall(undefined)('whoami', {}, AbortSignal.timeout(5000))
      .catch((error: unknown) => isRefusal(error, 'unauthenticated') || Promise.reject(error));
    findings.push(createOkFinding('daemon', url));
    if (await isUpgradePending(connection)) findings.push(createNoteFinding('templates', UPGRADE_WARNING));
  } catch (error) {
    return [
      createFaultFinding(
        'daemon',
        error instanceof Refusal
          ? error.message
          : `The daemon does not respond. See ${connection.home.getPath('daemon.log')}, then run \`heed stop\`.`,
      ),
    ];
  }
  try {
    const call = connection.createAgentCall(root);
    findings.push(createOkFinding('agent', (await call('whoami', {})).id));
    findings.push(...(await checkStoreWrites(call)));
    const { directories } = await call('bounds.list', {});
    findings.push(
      directories.some(({ path, is_readable }) => is_readable && isInside(root, path))
        ? createOkFinding('bounds', 'watches may read this project')
        : createNoteFinding(
            'bounds',
            `Watches may not read this directory. Run: heed allow ${quoteShellArgument(root)}`,
          ),
    );
    const failingWatches = await listFailingWatches(call);
    findings.push(
      failingWatches[0]
        ? createFaultFinding(
            'watches',
            `${failingWatches.length} failing. See: heed watch show ${failingWatches[0].flow_id}`,
          )
        : createOkFinding('watches', 'none is failing'),
    );
    const githubCredential = (await call('credential.list', {})).credentials.find(({ name }) => name === 'github');
    findings.push(
      githubCredential
        ? createOkFinding('github', githubCredential.used_for)
        : createNoteFinding(
            'github',
            'With no token, GitHub is read every few minutes. Run: heed credential set github --from-gh',
          ),
    );
    const { last_error } = await call('notify.status', {});
    if (last_error) findings.push(createFaultFinding('webhook', `${last_error}. Run: heed notify set URL`));
  } catch (error) {
    findings.push(createFaultFinding('agent', getErrorMessage(error)));
  }
  return findings;
}
