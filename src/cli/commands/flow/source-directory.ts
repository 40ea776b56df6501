import { join, resolve } from 'node:path';
import type { Bundle } from '../../../contract/procedure.ts';
import { createFieldError } from '../../../contract/refusal.ts';
import { tryResolvePath } from '../../../core/paths.ts';
import { truncateText } from '../../../core/text.ts';
import { listProjectedIds } from '../../../procedures/format/projection/project-plan.ts';
import { SHARED_DIRECTORY } from '../../../procedures/format/projection/targets.ts';
import { RETIRED_FILE, readRetiredEntries } from '../../../procedures/format/shared-directory.ts';

/**
 * Rejects a `--from` directory that is not the source of the project's generated files, because projecting it would
 * remove them. `readBundleIds` returns the ids of the shared procedures in a directory.
 */
export async function assertSourceDirectory(
  root: string,
  directory: string,
  bundles: Bundle[],
  readBundleIds: (directory: string) => Promise<string[]>,
): Promise<void> {
  const retiredIds = readRetiredEntries(directory).filter((line) => !line.includes(' '));
  const sourceIds = new Set([...bundles.map(({ flow }) => flow.flow_id), ...retiredIds]);
  const projectedIds = listProjectedIds(root);
  const missingIds = [...projectedIds.difference(sourceIds)];
  const createError = (cause: string, hint: string) =>
    createFieldError('from', `--from ${directory} ${cause}, so no file was changed. ${hint}`);
  const retireHint = `To remove a procedure's files, add its id to ${join(directory, RETIRED_FILE)}.`;
  const formatIds = (ids: string[]): string => truncateText(ids.join(', '), 200);

  if (bundles.length === 0 && (retiredIds.length === 0 || missingIds.length > 0))
    throw createError(
      'has no bundle of a project or org procedure',
      `Name the directory that has the bundles, usually ${SHARED_DIRECTORY}. ${retireHint}`,
    );

  const sharedDirectory = join(root, SHARED_DIRECTORY);
  const isSharedDirectory = tryResolvePath(resolve(directory))?.path === tryResolvePath(sharedDirectory)?.path;
  if (isSharedDirectory || missingIds.length === 0) return;
  if (missingIds.length === projectedIds.size)
    throw createError(`has none of this project's procedures (${formatIds(missingIds)})`, retireHint);
  const sharedIds = new Set(await readBundleIds(sharedDirectory));
  const stillSharedIds = missingIds.filter((flowId) => sharedIds.has(flowId));
  if (stillSharedIds.length > 0)
    throw createError(
      `lacks ${formatIds(stillSharedIds)}, which ${SHARED_DIRECTORY} has`,
      `Use --from ${SHARED_DIRECTORY}, or give a flow_id to project one procedure.`,
    );
}
