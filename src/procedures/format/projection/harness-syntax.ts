// The text that a harness acts on when it loads a file. Claude Code's rules were observed with 2.1.361.

/** In prose, each match of `prose` becomes an entity. Code cannot be escaped, so code that matches `code` is omitted. */
export interface HarnessSyntax {
  prose: RegExp;
  code: RegExp;
}

const NOTHING = /(?!)/;
const MARKER = /<!--\s*heed:/;
/** Wider than `CODE_MENTION`, because a formatter can insert whitespace into prose. */
const PROSE_MENTION = /(?<![\p{Script=Latin}\d])@(?=\S)/u;
const CODE_MENTION = /(?<![^\s\u3000-\u303f\uff00-\uffef])@\S/;
const SUBSTITUTION = /\$(?=ARGUMENTS|\d|\{CLAUDE_)/;
/** A formatter turns `~~~ !` into the fence that runs a command, and an escaped backtick can complete that fence. */
const COMMAND = /(?<![\w`])!(?=`)|!(?<=(?:``|~~~)[ \t]*!)/;

const joinPatterns = (patterns: RegExp[], flags: string): RegExp =>
  new RegExp(patterns.map(({ source }) => source).join('|'), flags);

const createSyntax = (prose: RegExp[], code: RegExp[]): HarnessSyntax => ({
  prose: joinPatterns(prose, 'gu'),
  code: joinPatterns(code, 'u'),
});

/** Claude Code preprocesses a skill as plain text, so a code block protects nothing. */
export const SKILL_SYNTAX = createSyntax(
  [PROSE_MENTION, SUBSTITUTION, COMMAND],
  [MARKER, CODE_MENTION, SUBSTITUTION, COMMAND],
);

/** Cursor attaches `@file`, and does not document an exception for code. */
export const RULE_SYNTAX = createSyntax([PROSE_MENTION], [MARKER, CODE_MENTION]);

/** An instruction file such as CLAUDE.md imports `@file` outside code. */
export const INSTRUCTION_FILE_SYNTAX = createSyntax([PROSE_MENTION], [MARKER]);

/** An MCP prompt, and a file that the agent reads with a tool, reach the model unchanged. */
export const LITERAL_SYNTAX = createSyntax([NOTHING], [NOTHING]);
