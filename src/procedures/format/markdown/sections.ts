// Separates a section's labelled fields from its free text.
import { flattenBlocks, getItemLines, isList, joinLines, type Block, type MarkdownSource } from './blocks.ts';
import { decodeBody, decodeReferences } from './character-references.ts';
import { parseProofLine } from './proof-line.ts';
import { unwrapLines } from '../markdown-text.ts';

export const PROOF_BLOCK_LANGUAGE = 'proof';

/** Matches `**Label:**` or `**Label**:`, and captures the label and the value. */
const LABEL_PATTERN = /^(?:\*\*|__)([^*_\n:]{1,40})(?::(?:\*\*|__)|(?:\*\*|__):)(.*)$/s;
/** Matches a proof's label however it is emphasized, numbered or quoted. */
const PROOF_LABEL_PATTERN = /^[ \t>#]{0,8}(?:[-*+][ \t]+)?[*_]{0,3}proof[*_]{0,3}[ \t]?[:：][*_]{0,3}/i;
/** Matches text that was meant as a proof, but is misspelled or does not start its line. */
const MISPLACED_PROOF_PATTERN =
  /\bproofs?[*_]{0,3}[ \t]{0,3}[:：=–—-][*_]{0,3}\s{0,3}`|^[ \t>*_+-]{0,12}(pro+f+s?|porof|prove[dn]?)\b[ \t*_:]{1,8}`/im;

/** Lists the indexes of the lines outside code that state a proof, wherever they are. */
export function listProofLines({ lines, blocks }: MarkdownSource, { start, end }: Range): number[] {
  const isCode = new Uint8Array(end);
  for (const block of flattenBlocks(blocks))
    if (block.type === 'fence' || block.type === 'code_block') isCode.fill(1, block.start, block.end);
  return lines.slice(start, end).flatMap((line, offset) => {
    const text = line.replace(/^[ \t]*(?:\d+[.)][ \t]+)?/, '');
    const value = PROOF_LABEL_PATTERN.test(text) ? text.replace(PROOF_LABEL_PATTERN, '').trim() : '';
    const isProof =
      value.startsWith('`') || parseProofLine(value) !== undefined || /^#+[ \t]+proof[ \t:]*$/i.test(text);
    return isProof && !isCode[start + offset] ? start + offset : [];
  });
}

export interface Field {
  /** The index of its line. */
  line: number;
  entries: string[];
}

export interface Section {
  text: string;
  fields: Map<string, Field>;
  problems: { line: number; message: string }[];
}

interface Range {
  start: number;
  end: number;
}

class SectionReader {
  readonly fields = new Map<string, Field>();
  readonly problems: Section['problems'] = [];
  readonly fieldRanges: Range[] = [];
  readonly #lines: string[];
  readonly #labels: string[];

  constructor(lines: string[], labels: string[]) {
    this.#lines = lines;
    this.#labels = labels;
  }

  addField(label: string, range: Range, entries: string[]): void {
    if (this.fields.has(label)) this.problems.push({ line: range.start, message: `repeats the field ${label}` });
    else if (!this.#labels.includes(label))
      this.problems.push({ line: range.start, message: `has the field ${label}, which belongs to a numbered step` });
    else this.fields.set(label, { line: range.start, entries });
    this.fieldRanges.push(range);
  }

  readList({ children: items }: Block): void {
    let followsField = false;
    for (const item of items) {
      const [paragraph] = item.children;
      const [, name, value = ''] = (paragraph?.type === 'paragraph' && LABEL_PATTERN.exec(paragraph.text)) || [];
      const label = this.#labels.find((candidate) => candidate.toLowerCase() === name?.trim().toLowerCase());
      if (label)
        this.addField(label, item, this.#readEntries(item, value).map(label === 'Proof' ? String : decodeReferences));
      else if (name && followsField)
        this.problems.push({ line: item.start, message: `must have one of these labels: ${this.#labels.join(', ')}` });
      followsField ||= label !== undefined;
    }
  }

  #readEntries({ children: [, ...blocks] }: Block, value: string): string[] {
    const nestedTexts = blocks.flatMap((block) => {
      if (isList(block)) return block.children.map((item) => getItemLines(this.#lines, item).join('\n'));
      if (block.type === 'paragraph') return block.text;
      this.problems.push({ line: block.start, message: "belongs to no field. Put it in the step's text, unindented" });
      return [];
    });
    return [value, ...nestedTexts].map(unwrapLines).filter(Boolean);
  }

  /** A proof may also be a plain line, which runs to the end of its paragraph. */
  readProofLine({ start, end, text }: Block): void {
    const lines = this.#lines.slice(start, end);
    const index = lines.findIndex((line) => PROOF_LABEL_PATTERN.test(line));
    if (index < 0 && MISPLACED_PROOF_PATTERN.test(text))
      this.problems.push({ line: start, message: 'seems to have a proof, which must start its line with "Proof:"' });
    const value = unwrapLines(lines.slice(index).join('\n').replace(PROOF_LABEL_PATTERN, ''));
    // Beside a labelled proof, a sentence that starts with this word is only text.
    const isText = index < 0 || (this.fields.has('Proof') && !value.startsWith('`'));
    if (!isText) this.addField('Proof', { start: start + index, end }, [value]);
  }
}

/** Reads the lines from `start` to `end`, whose top-level blocks are `blocks`. Fields are the list items with `labels`. */
export function readSection({ lines, blocks }: MarkdownSource, { start, end }: Range, labels: string[]): Section {
  const reader = new SectionReader(lines, labels);
  for (const block of blocks) {
    if (block.type === 'bullet_list') reader.readList(block);
    if (block.type === 'fence' && block.info.toLowerCase() === PROOF_BLOCK_LANGUAGE)
      reader.addField('Check', block, [block.text]);
  }
  const isInField = (line: number): boolean =>
    reader.fieldRanges.some((range) => range.start <= line && line < range.end);
  for (const block of flattenBlocks(blocks)) {
    if (reader.problems.length > 0) break;
    if (isInField(block.start)) continue;
    if (block.type === 'paragraph' || block.type === 'heading') reader.readProofLine(block);
    if (block.type === 'fence' && block.info.toLowerCase() === PROOF_BLOCK_LANGUAGE)
      reader.problems.push({ line: block.start, message: 'starts a proof block, which must not be indented' });
  }
  const strayLine = listProofLines({ lines, blocks }, { start, end }).find(
    (line) => line !== reader.fields.get('Proof')?.line,
  );
  if (strayLine !== undefined && reader.problems.length === 0)
    reader.problems.push({
      line: strayLine,
      message: 'is not read as a proof here. Write "Proof: …" once in a step, unindented, after a blank line',
    });

  const parts: string[] = [];
  let partStart = start;
  for (const range of [...reader.fieldRanges.toSorted((a, b) => a.start - b.start), { start: end, end }]) {
    parts.push(joinLines(lines.slice(partStart, range.start)));
    partStart = range.end;
  }
  return { text: decodeBody(parts.filter(Boolean).join('\n\n')), fields: reader.fields, problems: reader.problems };
}
