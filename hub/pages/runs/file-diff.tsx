import { useState } from 'preact/hooks';
import type { FileHunks, ReviewedChange } from '../../../src/contract/run-review.ts';
import { escapeLine } from '../../../src/core/text.ts';
import { Badge } from '../../components/index.ts';

/** A longer diff is rendered when it is opened. */
const MAX_EXPANDED_LINES = 400;

const LINE_CLASSES: Record<string, string> = { '+': 'good', '-': 'bad' };
const MODE_NAMES: Record<string, string> = {
  100644: 'plain file',
  100755: 'executable',
  120000: 'symbolic link',
  160000: 'submodule',
};

export const LineCounts = ({ added_count, removed_count }: { added_count: number; removed_count: number }) => (
  <span class="diff-counts">
    <span class="good">+{added_count}</span> <span class="bad">−{removed_count}</span>
  </span>
);

export const FileHeading = ({ file }: { file: ReviewedChange['files'][number] }) => (
  <>
    <code class="grow">{escapeLine(file.path)}</code>
    {file.status !== 'modified' && <Badge tone={file.status === 'added' ? 'good' : 'bad'}>{file.status}</Badge>}
    <LineCounts {...file} />
  </>
);

/** `line` starts with its marker, as in a unified diff. */
export function DiffLine({ line, numbers = [] }: { line: string; numbers?: (number | false)[] }) {
  const marker = line.charAt(0);
  const hasMarker = ' +-'.includes(marker);
  return (
    <div class={`diff-line ${LINE_CLASSES[marker] ?? ''}`}>
      {numbers.map((number) => (
        <span class="diff-number" aria-hidden="true">
          {number}
        </span>
      ))}
      <span class="diff-marker">{hasMarker && marker}</span>
      <code>{escapeLine(hasMarker ? line.slice(1) : line)}</code>
    </div>
  );
}

function Hunk({ old_start, new_start, lines }: NonNullable<FileHunks['hunks']>[number]) {
  let [oldNumber, newNumber] = [old_start, new_start];
  return (
    <div class="diff-hunk">
      {lines.map((line) => (
        <DiffLine line={line} numbers={[/^[ -]/.test(line) && oldNumber++, /^[ +]/.test(line) && newNumber++]} />
      ))}
    </div>
  );
}

export function FileDiff({ file }: { file: FileHunks }) {
  const { hunks, modes, is_truncated, added_count, removed_count } = file;
  const [isOpen, setIsOpen] = useState(added_count + removed_count <= MAX_EXPANDED_LINES);
  const notes = [
    modes.length > 0 && `Its type changes from ${modes.map((mode) => MODE_NAMES[mode] ?? mode).join(' to ')}.`,
    !hunks && 'It is not text, or is too large to compare.',
    is_truncated && 'The diff is too long, and is cut here. Read the rest in the worktree.',
  ];
  return (
    <details class="diff-file" open={isOpen} onToggle={(event) => setIsOpen(event.currentTarget.open)}>
      <summary>
        <FileHeading file={file} />
      </summary>
      {isOpen && hunks?.map((hunk) => <Hunk {...hunk} />)}
      {notes.map((note) => note && <p class="callout warn">{note}</p>)}
    </details>
  );
}
