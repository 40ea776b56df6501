import type { Call, Request } from '../../../contract/operations/index.ts';
import type { Bundle } from '../../../contract/procedure.ts';
import { isRefusal } from '../../../contract/refusal.ts';
import { readTextFile } from '../../../core/files.ts';
import { parseChecksumMarker } from '../../../procedures/format/projection/checksum-marker.ts';
import { lacksContentHash } from '../../../procedures/format/projection/generated-text.ts';
import type { FilePlan } from '../../../procedures/format/projection/plan.ts';

type VersionSource = { call: Call } & Pick<Request<'procedure.export'>, 'vault_id' | 'scope'>;

async function loadEarlierBundles({ call, vault_id, scope }: VersionSource, plans: FilePlan[]): Promise<Bundle[]> {
  const bundles = new Map<string, Bundle>();
  for (const { path } of plans.filter(({ state }) => state === 'edited')) {
    const text = readTextFile(path);
    const { procedureId: flow_id, version } = parseChecksumMarker(text) ?? {};
    const key = `${flow_id} ${version}`;
    if (!flow_id || !lacksContentHash(text) || bundles.has(key)) continue;
    try {
      bundles.set(key, await call('procedure.export', { vault_id, flow_id, scope, version }));
    } catch (error) {
      if (!isRefusal(error, 'not_found', 'invalid_params')) throw error;
    }
  }
  return [...bundles.values()];
}

/**
 * A file of 0.1.0 that appears edited may only be formatted, which the version that it was generated from can show.
 * If `source` has such versions, plans again with them.
 */
export async function planWithEarlierVersions(
  source: VersionSource | undefined,
  createPlans: (earlierBundles: Bundle[]) => FilePlan[] | Promise<FilePlan[]>,
): Promise<FilePlan[]> {
  const plans = await createPlans([]);
  const earlierBundles = source ? await loadEarlierBundles(source, plans) : [];
  return earlierBundles.length > 0 ? createPlans(earlierBundles) : plans;
}
