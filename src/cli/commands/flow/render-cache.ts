import { deserialize, serialize } from 'node:v8';
import type { CheckoutSyncResult } from '../../../client/sync-checkout.ts';
import { BUILD } from '../../../core/installation.ts';
import { CacheDirectory } from '../../../fs/cache-directory.ts';
import { renderWithFidelity, renderWithNotes } from '../../../procedures/format/projection/fidelity.ts';
import type { ProjectionRenderer } from '../../../procedures/format/projection/project-plan.ts';

/** Fewer procedures are rendered in less time than the command takes to start. */
const MIN_CACHED_PROCEDURES = 50;

type Renderings = Map<string, ReturnType<ProjectionRenderer>>;

interface RenderCacheOptions {
  cachePath: string;
  root: string;
  digests: CheckoutSyncResult['digests'];
  listsDroppedFields: boolean;
}

/**
 * Calls `callback` with a renderer that reuses what the last projection of `root` rendered from the same bundles.
 * Parsing the Markdown of each procedure can cost more than the rest of the command.
 */
export async function withCachedRenderer<T>(
  { cachePath, root, digests, listsDroppedFields }: RenderCacheOptions,
  callback: (render: ProjectionRenderer) => Promise<T>,
): Promise<T> {
  const render = listsDroppedFields ? renderWithFidelity : renderWithNotes;
  if (digests.size < MIN_CACHED_PROCEDURES) return callback(render);
  const cacheDirectory = new CacheDirectory(cachePath);
  // An earlier V8 cannot read what a later one serialized.
  const entryKey = `${BUILD?.id} ${process.version} ${listsDroppedFields} ${root}`;
  const entry = await cacheDirectory.readEntry(entryKey);
  const stored = (entry.length > 0 ? deserialize(entry) : new Map()) as Renderings;
  const used: Renderings = new Map();
  const result = await callback((bundle, format) => {
    const key = `${format} ${digests.get(bundle.flow.flow_id)}`;
    return used.getOrInsertComputed(key, () => stored.get(key) ?? render(bundle, format));
  });
  if (used.size !== stored.size || !used.keys().every((key) => stored.has(key)))
    await cacheDirectory.writeEntry(entryKey, serialize(used));
  return result;
}
