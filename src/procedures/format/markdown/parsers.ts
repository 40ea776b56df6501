// The two grammars differ in HTML blocks and link definitions, and markdown-it enables rules per instance.
import MarkdownIt from 'markdown-it';

/** Parses authored text. Without the rule for link definitions, every line that is not blank belongs to a block. */
export const blockParser = new MarkdownIt('commonmark').enable('table').disable(['reference', 'inline', 'text_join']);

/** HTML blocks are disabled, because a projection has none but Heed's own comments. */
export const projectionParser = new MarkdownIt({ html: true }).disable('html_block');
