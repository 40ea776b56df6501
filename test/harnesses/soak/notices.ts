import { join } from 'node:path';
import { writeTestFile } from '../../support/files.ts';

/** Matches a notice's title and the indented lines below it. */
const DELIVERY_PATTERN = /\[met\] (notice-\d+) exists.*(?:\n {2}.*)*/g;
/** Returns each notice in `text`, in order. */
export const parseDeliveries = (text) =>
  Array.from(text.matchAll(DELIVERY_PATTERN), ([block, name]) => ({
    name,
    note: /Your note: ([\w-]+)/.exec(block)?.[1],
    isMarkedRepeat: block.includes('This may be a repeat'),
  }));

/** Each notice comes from a watch on the file `name`, relative to its recipient's directory. */
export const createNotices = (count) =>
  Array.from({ length: count }, (_, index) => ({ name: `notice-${index}`, note: `note-${index}-end` }));

export const buildWatchArgs = ({ name, note }) => ['watch', 'file', name, '--note', note];

export function fireNotice(notice, directory) {
  notice.firedAt = performance.now();
  writeTestFile(join(directory, notice.name));
}
