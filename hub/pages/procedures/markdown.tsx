// Renders Markdown as elements, never as HTML. Anything that is not listed here, such as HTML, a comment or an image, is
// shown as its source, so that a reader sees all the text that an agent will read.
import type { SyntaxNode } from '@lezer/common';
import { parser, Table } from '@lezer/markdown';
import { h, type ComponentChildren } from 'preact';
import { useMemo } from 'preact/hooks';
import { escapeControlCharacters } from '../../../src/core/text.ts';
import { CodeBlock } from '../../components/index.ts';

export const markdownParser = parser.configure(Table);

/** Deeper content is shown as its source, which bounds the recursion. */
const MAX_DEPTH = 30;

const TAGS: Record<string, string> = {
  Paragraph: 'p',
  Blockquote: 'blockquote',
  BulletList: 'ul',
  ListItem: 'li',
  Emphasis: 'em',
  StrongEmphasis: 'strong',
  InlineCode: 'code',
};

export const isWebUrl = (text: string): boolean => /^https?:\/\/\S+$/i.test(text);

export const ExternalLink = ({ href, children = href }: { href: string; children?: ComponentChildren }) => (
  <a class="link" href={href} title={href} target="_blank" rel="noreferrer">
    {children}
  </a>
);

function renderDocument(source: string): ComponentChildren {
  const getSource = ({ from, to }: SyntaxNode): string => source.slice(from, to);

  function renderChildren(node: SyntaxNode, depth: number, end = node.to): ComponentChildren[] {
    const parts: ComponentChildren[] = [];
    let offset = node.from;
    for (let child = node.firstChild; child && child.from < end; child = child.nextSibling) {
      parts.push(source.slice(offset, child.from), renderNode(child, depth + 1));
      offset = child.to;
    }
    return [...parts, source.slice(offset, end)];
  }

  function renderTableRow(row: SyntaxNode, depth: number): ComponentChildren {
    const cells: ComponentChildren[] = [];
    // An empty cell has no node of its own.
    for (let child = row.firstChild; child; child = child.nextSibling)
      if (child.name === 'TableCell') cells.push(renderChildren(child, depth));
      else if (child.prevSibling?.name === 'TableDelimiter') cells.push(undefined);
    return <tr>{cells.map((cell) => h(cell && row.name === 'TableHeader' ? 'th' : 'td', null, cell))}</tr>;
  }

  function renderNode(node: SyntaxNode, depth: number): ComponentChildren {
    const { name } = node;
    const tag = TAGS[name];
    if (depth > MAX_DEPTH) return getSource(node);
    if (name.endsWith('Mark')) return null;
    if (tag) return h(tag, null, renderChildren(node, depth));
    if (name.includes('Heading')) return <p class="markdown-heading">{renderChildren(node, depth)}</p>;
    switch (name) {
      case 'OrderedList':
        return <ol start={Number.parseInt(getSource(node))}>{renderChildren(node, depth)}</ol>;
      case 'FencedCode':
      case 'CodeBlock':
        return (
          <div>
            {node.getChildren('CodeInfo').map((info) => (
              <small>{getSource(info)}</small>
            ))}
            <CodeBlock text={node.getChildren('CodeText').map(getSource).join('')} />
          </div>
        );
      case 'Table':
        return (
          <table>
            {[...node.getChildren('TableHeader'), ...node.getChildren('TableRow')].map((row) =>
              renderTableRow(row, depth),
            )}
          </table>
        );
      case 'Link': {
        const href = node.getChildren('URL').map(getSource).join('');
        const labelEnd = node.getChildren('LinkMark')[1]?.from;
        const isPlainLink = isWebUrl(href) && labelEnd !== node.from + 1 && !node.getChild('LinkTitle');
        if (!isPlainLink) return getSource(node);
        return <ExternalLink href={href}>{renderChildren(node, depth, labelEnd)}</ExternalLink>;
      }
      case 'Escape':
        return getSource(node).slice(1);
      default:
        return node.type.is('Block') ? <p>{getSource(node)}</p> : getSource(node);
    }
  }

  return renderChildren(markdownParser.parse(source).topNode, 0);
}

export function Markdown({ text }: { text: string }) {
  return <div class="markdown">{useMemo(() => renderDocument(escapeControlCharacters(text)), [text])}</div>;
}
