import { deduplicateValues } from '../../../core/collections.ts';
import { truncateText } from '../../../core/text.ts';
import { isList, parseBlocks, type Block } from '../markdown/blocks.ts';
import { unwrapLines } from '../markdown-text.ts';

const MAX_BOUNDARY_LENGTH = 1000;

/** Matches a sentence that forbids something, and not one that only reports that something never happens. */
const PROHIBITION_PATTERN =
  /\b(must|shall|should)[*_ ]{1,6}(not|never)\b|(^[^\p{L}\p{N}`]{0,12}|[:;,–—-][*_ ]{1,6}|\b(you|and|but)[*_ ]{1,4})never\b|^[^\p{L}\p{N}`]{0,12}(do not|don['’]t)\b/iu;
/** Matches the line above a list of prohibitions, such as "**Never:**". */
const LEAD_IN_PATTERN =
  /^[^\p{L}]{0,12}((?:you )?(?:never|must not|do not|don['’]t))(?: (?:do )?(?:any of )?(?:these|this|the following))?[^\p{L}]{0,12}$/iu;

function listBlockProhibitions(blocks: Block[]): string[] {
  return blocks.flatMap((block, index) => {
    const leadIn = isList(block) ? LEAD_IN_PATTERN.exec(blocks[index - 1]?.text ?? '')?.[1] : undefined;
    if (leadIn) return block.children.map((item) => `${leadIn}: ${unwrapLines(item.children[0]?.text ?? '')}`);
    if (block.type !== 'paragraph') return listBlockProhibitions(block.children);
    if (LEAD_IN_PATTERN.test(block.text)) return [];
    return unwrapLines(block.text)
      .split(/(?<=[.!?])(?<!\b(?:e\.g|i\.e)\.) (?=[\p{Lu}*])/u)
      .filter((sentence) => PROHIBITION_PATTERN.test(sentence));
  });
}

/** Lists the sentences of `text`, outside code and tables, that say what must not be done. */
export const listProhibitions = (text: string): string[] =>
  deduplicateValues(listBlockProhibitions(parseBlocks(text.split('\n')).blocks)).map((sentence) =>
    truncateText(sentence, MAX_BOUNDARY_LENGTH),
  );
