import { appendFileSync, readFileSync, rmSync } from 'node:fs';
import { HEED_MESSAGE_MARKER } from '../../contract/text-markers.ts';
import { sha256 } from '../../core/digest.ts';
import { skipIfFileMissing } from '../../core/errors.ts';
import type { HookContext } from './hook-context.ts';

const MIN_PROMPT_WORDS = 5;
const CORRECTION_PATTERN = /^(no|nope|don'?t|do not|stop|never|wrong|that'?s wrong|i said|i told you)\b/i;

const getBufferPath = ({ connection, conversation }: HookContext): string =>
  connection.home.getPath(`${connection.conversations.getFileName(conversation.session)}.seen`);

/** Hashes a shell command or an MCP tool name. Reads and edits occur in every task, so they identify no routine. */
function hashToolUse({ input }: HookContext): string | undefined {
  const args = input.command
    .replace(/^\s*cd \S+ *(&&|;)/, '')
    .trim()
    .split(/\s+/)
    .slice(0, 2);
  const tool = input.toolName;
  if (args[0]) return `command:${sha256(args.filter((arg) => /^[\w:-]+$/.test(arg)).join(' ')).slice(0, 12)}`;
  return tool.startsWith('mcp__') ? `tool:${sha256(tool).slice(0, 12)}` : undefined;
}

/** Buffers only hashes. `flushCaptureObservations` sends them to the daemon when the turn ends. */
export function appendCaptureObservation(hook: HookContext): void {
  if (!hook.conversation.captures) return;
  const prompt = hook.input.prompt.trim();
  const words = prompt.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  // A harness wraps the prompts that it generates in tags.
  const isGenerated = prompt.startsWith(HEED_MESSAGE_MARKER) || prompt.startsWith('<');
  const isUserPrompt = words.length >= MIN_PROMPT_WORDS && !isGenerated;
  const id = prompt ? undefined : hashToolUse(hook);
  const line = isUserPrompt
    ? `${CORRECTION_PATTERN.test(prompt) ? 'corrections' : 'instructions'} ${sha256(words.join(' ')).slice(0, 32)}`
    : id && `sequence ${id}`;
  if (line) appendFileSync(getBufferPath(hook), `${line}\n`, { mode: 0o600 });
}

export function flushCaptureObservations(hook: HookContext): void {
  const lines = skipIfFileMissing(() => readFileSync(getBufferPath(hook), 'utf8'))?.split('\n');
  if (!lines) return;
  rmSync(getBufferPath(hook));
  const takeLastValues = (kind: string, count: number): string[] =>
    lines.flatMap((line) => (line.startsWith(`${kind} `) ? line.slice(kind.length + 1) : [])).slice(-count);
  const observations = {
    sequence: takeLastValues('sequence', 200),
    instructions: takeLastValues('instructions', 50),
    corrections: takeLastValues('corrections', 50),
  };
  const body = { session: sha256(hook.conversation.session), harness: hook.harness, ...observations };
  hook.reporter.add(hook.conversation, { name: 'capture.observe', body });
}
