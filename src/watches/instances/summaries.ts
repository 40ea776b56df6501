import { loadAgentProjects } from '../../access/principals.ts';
import type { Manifest } from '../../contract/manifest.ts';
import { fromJson } from '../../core/json.ts';
import { truncateText } from '../../core/text.ts';
import type { Reader } from '../../store/store.ts';
import { loadManifest } from '../templates/registry.ts';
import { formatWatchSummary } from '../templates/summary.ts';
import type { Watch } from './rows.ts';

/** The text is in two indexes, and PostgreSQL limits an index entry to 2,704 bytes. */
const MAX_SEARCH_TEXT_LENGTH = 500;

type SummarizedWatch = Pick<Watch, 'package' | 'version' | 'agent_id' | 'params'>;

/** Returns a function that describes any of `watches` in one line. */
export async function loadSummaryFormatter(
  db: Reader,
  watches: SummarizedWatch[],
): Promise<(watch: SummarizedWatch) => string> {
  const getVersionKey = (watch: SummarizedWatch): string => `${watch.package}@${watch.version}`;
  const manifests = new Map<string, Manifest | undefined>();
  for (const watch of watches)
    if (!manifests.has(getVersionKey(watch)))
      manifests.set(getVersionKey(watch), await loadManifest(db, watch.package, watch.version));
  const projectRoots = await loadAgentProjects(
    db,
    watches.map((watch) => watch.agent_id),
  );
  return (watch) => {
    const manifest = manifests.get(getVersionKey(watch));
    if (!manifest) return watch.package;
    return formatWatchSummary(manifest, fromJson(watch.params), projectRoots.get(watch.agent_id));
  };
}

/** Builds `watches.search_text`. The case is folded here, because SQLite folds only ASCII. */
export async function buildSearchText(db: Reader, watch: SummarizedWatch & Pick<Watch, 'flow_id'>): Promise<string> {
  const manifest = await loadManifest(db, watch.package, watch.version);
  const values = fromJson(watch.params);
  const summary = manifest ? formatWatchSummary(manifest, values) : '';
  const omittedValues = Object.entries(values)
    .filter(([name, value]) => value !== manifest?.params?.[name]?.default && !summary.includes(String(value)))
    .map(([, value]) => value);
  const text = [watch.flow_id, summary, ...omittedValues].join('\n').toLowerCase().replaceAll('\0', '');
  return truncateText(text, MAX_SEARCH_TEXT_LENGTH);
}
