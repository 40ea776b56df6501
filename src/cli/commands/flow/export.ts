import { existsSync } from 'node:fs';
import type { Connection } from '../../../client/connection.ts';
import type { CheckoutSyncResult } from '../../../client/sync-checkout.ts';
import { serializeBundle } from '../../../procedures/format/bundle.ts';
import { planFile, type FilePlan } from '../../../procedures/format/projection/plan.ts';
import { TargetDirectory } from '../../../procedures/format/projection/target-directory.ts';
import { normalizeForComparison } from '../../../procedures/format/projection/checksum-marker.ts';
import { SHARED_DIRECTORY } from '../../../procedures/format/projection/targets.ts';
import { hashBundleText, readBundleText, RETIRED_FILE } from '../../../procedures/format/shared-directory.ts';
import { print } from '../../terminal/output.ts';
import { resolveVaultContext, type FlowOptions } from './context.ts';
import { applyAndReport, planOutputFile } from './report-files.ts';

/** Plans the checkout's bundle files: which to export, which to remove, and which to leave unchanged. */
export function planExports(root: string, { bundles, files, newlyRetired }: CheckoutSyncResult): FilePlan[] {
  const directory = new TargetDirectory(root, SHARED_DIRECTORY);
  const fileByName = new Map(files.map((file) => [file.name, file]));
  const fileNameByFlowId = new Map(
    files.filter((file) => file.standing === 'same').map((file) => [file.flow_id, file.name]),
  );
  const exportPlans = bundles.map((bundle) => {
    const name = fileNameByFlowId.get(bundle.flow.flow_id) ?? `${bundle.flow.flow_id}.json`;
    const syncStatus = fileByName.get(name)?.standing;
    return directory.planFile(name, (path) =>
      syncStatus === 'same'
        ? { path, state: 'clean' }
        : planFile(path, serializeBundle(bundle), syncStatus === 'behind'),
    );
  });
  const otherPlans = files.flatMap(({ name, standing: syncStatus, reason = '', flow_id }) => {
    if (syncStatus === 'refused') return directory.planFile(name, (path) => ({ path, state: 'unimported', reason }));
    return syncStatus === 'gone' && name === `${flow_id}.json`
      ? directory.planFile(name, (path) => planFile(path, undefined, true))
      : [];
  });
  const planRetiredFile = (path: string): FilePlan => {
    const lines = [existsSync(path) ? normalizeForComparison(readBundleText(path)) : '', ...newlyRetired];
    return planFile(path, `${lines.filter(Boolean).join('\n')}\n`, true);
  };
  if (newlyRetired.length > 0) otherPlans.push(directory.planFile(RETIRED_FILE, planRetiredFile));
  return [...new Map([...exportPlans, ...otherPlans].map((file) => [file.path, file])).values()];
}

export async function exportProcedure(
  connection: Connection,
  flow_id: string,
  options: FlowOptions & { version?: string; out?: string },
): Promise<void> {
  const { call, vault_id } = await resolveVaultContext(connection, options);
  const procedureRef = { vault_id, flow_id, scope: options.scope };
  const text = serializeBundle(await call('procedure.export', { ...procedureRef, version: options.version }));
  if (!options.out) return print(text.trimEnd());
  // Overwrite the file only if it is an unmodified export.
  const existing = existsSync(options.out) ? readBundleText(options.out) : '';
  const version = /"version": "([\d.]+)"/.exec(existing)?.[1];
  const previousExport =
    version && (await call('procedure.export', { ...procedureRef, version }).then(serializeBundle, () => undefined));
  const isUnmodifiedExport = hashBundleText(previousExport ?? '') === hashBundleText(existing);
  const plan = planOutputFile(options.out, (path) =>
    hashBundleText(existing) === hashBundleText(text)
      ? { path, state: 'clean' }
      : planFile(path, text, isUnmodifiedExport),
  );
  await applyAndReport(process.cwd(), [plan], options);
}
