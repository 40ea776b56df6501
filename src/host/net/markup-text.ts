import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { selectAll } from 'css-select';
import { DomHandler, isTag, isText, type AnyNode, type Element } from 'domhandler';
import { Parser } from 'htmlparser2';
import { getErrorMessage } from '../../core/errors.ts';
import { CallError } from '../call-error.ts';
import type { CheckScope } from '../scope.ts';

const CHUNK_LENGTH = 64 * 1024;
// `head` is not listed: where its end tag is omitted, the parser puts visible elements inside it.
const HIDDEN_TAGS = new Set('script style template noscript title svg iframe object datalist'.split(' '));
const BLOCK_TAGS = new Set(
  'address article aside blockquote br caption dd details dialog div dl dt fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr li main nav ol option p pre section summary table tr ul'.split(
    ' ',
  ),
);

const hasHidingAttribute = ({ attribs }: Element): boolean =>
  'hidden' in attribs || /display\s*:\s*none|visibility\s*:\s*hidden/i.test(attribs['style'] ?? '');

const isHidden = (element: Element): boolean => HIDDEN_TAGS.has(element.name) || hasHidingAttribute(element);

/** A selector may name an element that is never rendered, such as `title`, but not one that the page has hidden. */
function isSelectable(node: AnyNode): boolean {
  for (let current: AnyNode | null = node; current; current = current.parent)
    if (isTag(current) && (current.name === 'template' || hasHidingAttribute(current))) return false;
  return true;
}

/** A refresh after a longer delay follows a page that is meant to be read. One in `noscript` is only a fallback. */
const isRedirectTag = ({ attribs, parent }: Element): boolean =>
  attribs['http-equiv']?.toLowerCase() === 'refresh' &&
  /^\s*[01]\s*[;,]\s*\S/.test(attribs['content'] ?? '') &&
  !(parent && isTag(parent) && parent.name === 'noscript');

function getSeparator(tagName: string, xmlMode: boolean): string {
  if (xmlMode ? tagName : BLOCK_TAGS.has(tagName)) return '\n';
  return tagName === 'td' || tagName === 'th' ? ' ' : '';
}

/** Includes `roots` even if hidden, as `title` is. Uses an explicit stack, because pages can nest deeply. */
function collectText(roots: AnyNode[], xmlMode: boolean): string {
  const parts: string[] = [];
  const rootSet = new Set(roots);
  const stack: ({ node: AnyNode; inPre: boolean } | string)[] = roots
    .toReversed()
    .flatMap((node) => ['\n', { node, inPre: false }]);
  for (let next = stack.pop(); next !== undefined; next = stack.pop()) {
    if (typeof next === 'string') {
      parts.push(next);
      continue;
    }
    const { node, inPre } = next;
    if (isText(node)) parts.push(inPre ? node.data : node.data.replaceAll('\n', ' '));
    if (!('children' in node) || (!xmlMode && isTag(node) && isHidden(node) && !rootSet.has(node))) continue;
    const name = isTag(node) ? node.name : '';
    const separator = getSeparator(name, xmlMode);
    parts.push(separator);
    stack.push(separator);
    for (const child of node.children.toReversed()) stack.push({ node: child, inPre: inPre || name === 'pre' });
  }
  return parts.join('');
}

/** `text` is null if `selector` matches no element, or only hidden ones. */
export async function extractMarkupText(
  scope: CheckScope,
  html: string,
  selector: string,
  xmlMode: boolean,
): Promise<{ text: string | null; isRedirect: boolean }> {
  let isRedirect = false;
  const handler = new DomHandler(null, null, (element) => {
    isRedirect ||= element.name === 'meta' && isRedirectTag(element);
  });
  const parser = new Parser(handler, { xmlMode });
  for (let offset = 0; offset < html.length; offset += CHUNK_LENGTH) {
    if (offset > 0) await yieldToEventLoop();
    scope.runStep(() => parser.write(html.slice(offset, offset + CHUNK_LENGTH)));
  }
  return scope.runStep(() => {
    parser.end();
    const matches = selector ? selectNodes(selector, handler.root, xmlMode) : [handler.root];
    const roots = xmlMode ? matches : matches.filter(isSelectable);
    return { text: roots.length > 0 ? collectText(roots, xmlMode) : null, isRedirect };
  });
}

function selectNodes(selector: string, root: AnyNode, xmlMode: boolean): AnyNode[] {
  try {
    return selectAll(selector, root, { xmlMode });
  } catch (error) {
    throw new CallError('invalid_arguments', `select is not a CSS selector: ${getErrorMessage(error)}`);
  }
}
