/** At 4 bytes per UTF-16 code unit, a chunk is within the 64 KiB limit of a `kv` value. */
const CHUNK_LENGTH = 15_000;
const MAX_CHUNKS = 12;

/** Returns the leading whole lines of `pageText` that fit in the baseline. Later changes are detected by hash only. */
export function truncateBaseline(pageText: string): string {
  const maxLength = CHUNK_LENGTH * MAX_CHUNKS;
  return pageText.length <= maxLength
    ? pageText
    : pageText.slice(0, Math.max(pageText.lastIndexOf('\n', maxLength), 0));
}

export async function saveBaseline(pageText: string): Promise<void> {
  const baseline = truncateBaseline(pageText);
  for (let chunkIndex = 0; chunkIndex < MAX_CHUNKS; chunkIndex++)
    await kv.set(`text ${chunkIndex}`, baseline.slice(chunkIndex * CHUNK_LENGTH, (chunkIndex + 1) * CHUNK_LENGTH));
}

export async function loadBaseline(): Promise<string> {
  let baseline = '';
  for (let chunkIndex = 0; chunkIndex < MAX_CHUNKS; chunkIndex++)
    baseline += (await kv.get<string>(`text ${chunkIndex}`)) ?? '';
  return baseline;
}
