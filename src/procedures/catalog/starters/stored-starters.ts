// Recognises the procedures of a vault that began as starters.
import type { Bundle } from '../../../contract/procedure.ts';
import { fromJson } from '../../../core/json.ts';
import type { Reader } from '../../../store/store.ts';
import { isSameContent } from '../../format/bundle.ts';
import {
  findProcedureRow,
  findProcedureVersion,
  selectProcedureVersions,
  SHARED_OWNER_ID,
  type ProcedureVersion,
} from '../queries.ts';
import { buildStarter, HOSTINGS, listStarterHeaders } from './build-starters.ts';
import { UNREADABLE_CHECKOUT } from './inspect-checkout.ts';

/** An edit replaces `flow.updated`, so that timestamp identifies the release that a stored version came from. */
const EARLIER_RELEASES = [{ version: '1.0.0', updated: '2027-01-05T00:00:00Z' }];

export interface StoredStarter {
  latest: ProcedureVersion;
  /** No version of the procedure, even a deprecated one, is from this release. */
  isOutdated: boolean;
}

const isEarlierRelease = ({ flow }: Bundle): boolean =>
  EARLIER_RELEASES.some(({ version, updated }) => flow.version === version && flow.updated === updated);

const listChecks = ({ steps }: Bundle) => steps.flatMap(({ verification }) => verification.check ?? []);

/** Returns the first command that passes the whole suite: one with no bound argument and no directory of its own. */
export function findTestCommand(bundle: Bundle): string[] | undefined {
  return listChecks(bundle)
    .flatMap(({ command, cwd }) => (command?.every((arg) => typeof arg === 'string') && !cwd ? [command] : []))
    .at(0);
}

export function isEdited(bundle: Bundle): boolean {
  if (isEarlierRelease(bundle)) return false;
  const [path] = listChecks(bundle).flatMap((check) => (typeof check.path === 'string' ? check.path : []));
  const options = { changelog: path ?? UNREADABLE_CHECKOUT.changelog, testCommand: findTestCommand(bundle) };
  return !HOSTINGS.map((hosting) => buildStarter(bundle.flow.flow_id, { ...options, hosting })).some((variant) =>
    isSameContent(variant, bundle),
  );
}

/** Omits a deleted procedure, and a user's own that only has a starter's id. */
export async function listStoredStarters(db: Reader, vault_id: string): Promise<StoredStarter[]> {
  const storedStarters: StoredStarter[] = [];
  for (const flow of listStarterHeaders()) {
    const procedureRow = await findProcedureRow(db, { vault_id, flow_id: flow.flow_id, owner_id: SHARED_OWNER_ID });
    const latest = procedureRow && !procedureRow.deleted && (await findProcedureVersion(db, procedureRow));
    if (!latest) continue;
    const rows = await selectProcedureVersions(db, latest.procedureRow).select('bundle').execute();
    const bundles = rows.map((row) => fromJson(row.bundle));
    const hasThisRelease = bundles.some((bundle) => bundle.flow.updated === flow.updated);
    if (hasThisRelease || bundles.some(isEarlierRelease)) storedStarters.push({ latest, isOutdated: !hasThisRelease });
  }
  return storedStarters;
}
