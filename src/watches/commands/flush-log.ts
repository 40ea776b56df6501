import { basename } from 'node:path';
import { isCommandLogName } from '../../core/command-logs.ts';
import { fromJson } from '../../core/json.ts';
import type { WatchDependencies } from '../dependencies.ts';

/** Compares file names, which hold a random command id, because a watch stores its path with symbolic links resolved. */
async function listLogWatchIds({ store }: WatchDependencies, logName: string): Promise<string[]> {
  const watches = await store.read((db) =>
    db
      .selectFrom('watches')
      .select(['flow_id', 'plan'])
      .where('phase', '=', 'open')
      .where('plan', 'like', `%${logName}%` as never)
      .execute(),
  );
  return watches
    .filter((watch) => {
      const { onChange, grants } = fromJson(watch.plan);
      return onChange && grants.fsRead?.some(({ path }) => basename(path) === logName);
    })
    .map((watch) => watch.flow_id);
}

/** Checks the watches of `logPath` before rotation. Returns true if some remain open and all of those read the log. */
export async function flushLogWatches(dependencies: WatchDependencies, logPath: string): Promise<boolean> {
  const logName = basename(logPath);
  const watchIds = isCommandLogName(logName) ? await listLogWatchIds(dependencies, logName) : [];
  if (watchIds.length === 0) return false;
  // `runManualCheck` rejects if the watch is disabled or has ended since the query.
  const results = await Promise.allSettled(watchIds.map((watchId) => dependencies.engine.runManualCheck(watchId)));
  const flushedIds = watchIds.filter((_watchId, index) => {
    const result = results[index];
    return result?.status === 'fulfilled' && result.value.state === 'succeeded';
  });
  const openIds = await listLogWatchIds(dependencies, logName);
  return openIds.length > 0 && openIds.every((watchId) => flushedIds.includes(watchId));
}
