export interface Notice {
  /** Shown unquoted, so it must not contain text from the watched source. Such text belongs in `lines`. */
  title: string;
  lines?: string[];
  data?: Json;
  links?: (string | null | undefined)[];
  /** The notice replaces this watch's earlier one with the same key. */
  replaceKey?: string;
  /** `lines` may fill the whole body, rather than `MAX_BODY_CODE_UNITS`. */
  isLong?: boolean;
}

const MAX_TITLE_CHARACTERS = 200;
const MAX_LINKS = 8;

/** At 3 UTF-8 bytes per UTF-16 code unit, this is within the 4,096-byte limit of an item's body. */
export const MAX_BODY_CODE_UNITS = 1300;

export function truncateText(value: string, maxLength: number): string {
  return value.length <= maxLength ? value : `${value.slice(0, maxLength - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

const MAX_BODY_BYTES = 4096;

function truncateUtf8(value: string, maxBytes: number): string {
  let byteCount = 0;
  for (let index = 0; index < value.length; index++) {
    const codeUnit = value.charCodeAt(index);
    byteCount += codeUnit < 0x80 ? 1 : codeUnit < 0x800 ? 2 : 3;
    // The ellipsis takes 3 bytes.
    if (byteCount > maxBytes - 3) return truncateText(value, index);
  }
  return value;
}

export const formatCount = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

export const formatBasename = (path: string): string => truncateText(path.slice(path.lastIndexOf('/') + 1) || path, 80);

/**
 * Adds an item to the agent's inbox, and wakes it unless `action` is 'silent'. Returns `title` as the check's result.
 */
export async function sendNotice(
  { title, lines = [], data = null, links = [], replaceKey, isLong }: Notice,
  action?: 'silent',
): Promise<string> {
  const urls = [...new Set(links)]
    .filter((url): url is string => /^https?:\/\/[\w.-]+(\/\S{0,1500})?$/.test(url ?? ''))
    .slice(0, MAX_LINKS);
  const fullBody = lines.join('\n').replaceAll('\0', '');
  const body = isLong ? truncateUtf8(fullBody, MAX_BODY_BYTES) : truncateText(fullBody, MAX_BODY_CODE_UNITS);
  await sink.digest(
    self.agent_id,
    { title: truncateText(title, MAX_TITLE_CHARACTERS), body, data, links: urls.map((url) => ({ kind: 'url', url })) },
    action,
    replaceKey === undefined ? {} : { replace_key: replaceKey },
  );
  return title;
}

/** Sends `notice` with `outcome` and ends the watch. Returns the notice's title. */
export async function resolveWatch(outcome: 'met' | 'failed', notice: Notice): Promise<string> {
  const title = await sendNotice(notice);
  await sink.wait.resolve(outcome);
  await instance.end();
  return title;
}

/** Sends `notice`, and ends the watch as met unless `repeat` is 'yes'. */
export function reportChange(repeat: string, notice: Notice): Promise<string> {
  return repeat === 'yes' ? sendNotice(notice) : resolveWatch('met', notice);
}

/** Ends a watch with an unsatisfiable condition as failed, without waiting for its expiry. */
export function failWatch(reason: string): Promise<string> {
  return resolveWatch('failed', { title: `This watch cannot be met: ${reason}` });
}
