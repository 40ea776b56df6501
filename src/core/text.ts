/** Control characters, line separators and bidirectional formatting characters. */
const CONTROL_CHARACTERS = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

export const toUnicodeEscape = (character: string): string =>
  `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Escapes the characters that a terminal would interpret. Newlines and tabs are preserved. */
export function escapeControlCharacters(text: string): string {
  return text
    .replaceAll('\r\n', '\n')
    .replace(CONTROL_CHARACTERS, (character) =>
      character === '\n' || character === '\t' ? character : toUnicodeEscape(character),
    );
}

/** Like `escapeControlCharacters`, but also escapes newlines, so that `text` cannot start a new line. */
export function escapeLine(text: string): string {
  return escapeControlCharacters(text).replaceAll('\n', '\\n');
}

/** Prefixes each line with `> `, to mark `text` as untrusted. */
export function formatBlockquote(text: string, indent = ''): string {
  return escapeControlCharacters(text).replace(/^/gm, `${indent}> `);
}

/** Truncates `text` to `maxLength` UTF-16 code units, including the ellipsis, without splitting a surrogate pair. */
export function truncateText(text: string, maxLength: number): string {
  return text.length <= maxLength ? text : `${text.slice(0, maxLength - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** Quotes `text` as one argument of a POSIX shell command. */
export function quoteShellArgument(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

export function formatCount(count: number, noun: string, pluralNoun = `${noun}s`): string {
  // toLocaleString would load the locale data, which takes longer than most commands.
  return `${String(count).replace(/\B(?=(\d{3})+$)/g, ',')} ${count === 1 ? noun : pluralNoun}`;
}

/** Indents and escapes `lines` under `heading`, so that no line can forge a heading. Empty if `lines` is empty. */
export function formatSection(heading: string, lines: string[]): string {
  return lines.length === 0 ? '' : [heading, ...lines.map((line) => `  ${escapeLine(line)}`)].join('\n');
}

/** Removes the user info and the query string from `url`, for logging. */
export function stripUrlCredentials(url: string): string {
  return url.replace(/\/\/.*@/, '//').replace(/\?.*/, '');
}
