import { CARD_HEADING_MARKERS } from '../../../src/contract/text-markers.ts';
import { CodeBlock, Section } from '../../components/index.ts';

/** Names the version that the page's heading already names. A title after it is kept. */
const VERSION_LINE_PATTERN = /^(?:Template|Job) [\w-]+, version \d+(?:: |$)/;
/** The parameter, grant or limit that a line is about, as in `path (path): …` or `fs.read: …`. */
const LEADING_NAME_PATTERN = /^[a-z][\w.]*(?=(?: \([\w, ]+\))?: )/;

function CardLine({ line }: { line: string }) {
  const name = LEADING_NAME_PATTERN.exec(line)?.[0] ?? '';
  return (
    <li class="words">
      {name && <code class="card-name">{name}</code>}
      {line.slice(name.length)}
    </li>
  );
}

/** `text` consists of paragraphs, each a heading followed by indented lines. `fullScript` replaces a truncated script. */
export function CardText({ text, fullScript }: { text: string; fullScript?: string | undefined }) {
  const paragraphs = text.split('\n\n').map((paragraph) => {
    const [heading = '', ...rest] = paragraph.split('\n');
    const lines = rest.map((line) => line.replace(/^ {2}(> )?/, ''));
    if (!rest[0]?.startsWith('  ')) {
      const plainText = paragraph.replace(VERSION_LINE_PATTERN, '');
      return plainText && <p class="muted words">{plainText}</p>;
    }
    const { script, warnings, addedGrants } = CARD_HEADING_MARKERS;
    if (heading.startsWith(script))
      return (
        <Section title={fullScript === undefined ? heading : script}>
          <CodeBlock text={fullScript ?? lines.join('\n')} />
        </Section>
      );
    return (
      <Section title={heading}>
        <ul class={heading.startsWith(warnings) || heading.startsWith(addedGrants) ? 'callout warn' : 'lines'}>
          {lines.map((line) => (
            <CardLine line={line} />
          ))}
        </ul>
      </Section>
    );
  });
  return <>{paragraphs}</>;
}
