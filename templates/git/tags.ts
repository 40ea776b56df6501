import { computeShortHash } from '../shared/hash.ts';
import { loadState, saveState } from '../shared/state.ts';
import { truncateText, formatBasename, formatCount, reportChange } from '../shared/report.ts';
import type { Params } from './params.ts';

const MAX_LISTED_TAGS = 10;
const TAG_HASHES_PER_CHUNK = 7000;

export async function checkNewTags({ repo, repeat, text: pattern }: Params): Promise<string> {
  const { tags } = await git.describeTags(repo, pattern ? { pattern } : {});
  const digest = await text.hash(tags.join(' '));
  const previous = await loadState<{ digest: string; parts: number }>();
  const statusText = `${formatBasename(repo)} has ${formatCount(tags.length, 'tag')}${pattern ? ` like ${pattern}` : ''}`;
  if (previous?.digest === digest) return statusText;

  const knownHashes = new Set<string>();
  for (let chunkIndex = 0; chunkIndex < (previous?.parts ?? 0); chunkIndex++)
    for (const tagHash of (await kv.get<string>(`tags ${chunkIndex}`))?.split(' ') ?? []) knownHashes.add(tagHash);
  const tagHashes = tags.map(computeShortHash);
  const newTags = previous ? tags.filter((_tag, index) => !knownHashes.has(tagHashes[index] ?? '')) : [];
  const listedTags = newTags.slice(-MAX_LISTED_TAGS).map((tag) => truncateText(tag, 120));
  const title = `${formatBasename(repo)} has ${formatCount(newTags.length, 'new tag')}`;
  const noticeTitle =
    newTags.length > 0 &&
    (await reportChange(repeat, {
      title,
      lines: listedTags,
      data: { repo, tags: listedTags },
    }));

  const chunkCount = Math.ceil(tagHashes.length / TAG_HASHES_PER_CHUNK);
  for (let chunkIndex = 0; chunkIndex < chunkCount; chunkIndex++)
    await kv.set(
      `tags ${chunkIndex}`,
      tagHashes.slice(chunkIndex * TAG_HASHES_PER_CHUNK, (chunkIndex + 1) * TAG_HASHES_PER_CHUNK).join(' '),
    );
  await saveState({ digest, parts: chunkCount });
  return noticeTitle || statusText;
}
