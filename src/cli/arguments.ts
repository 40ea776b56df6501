import { InvalidArgumentError, Option } from 'commander';
import { DURATION_HINT, parseDuration } from '../core/duration.ts';
import { getErrorMessage } from '../core/errors.ts';
import type { Json } from '../core/json.ts';
import { parseLosslessJson } from '../core/lossless-json.ts';

export function parseDurationArgument(text: string): string {
  if (parseDuration(text) === undefined) throw new InvalidArgumentError(`Expected ${DURATION_HINT}.`);
  return text;
}

export function parseIntegerArgument(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError('Expected a non-negative integer.');
  return Number(text);
}

export const collectValues = (value: string, previous: string[] = []): string[] => [...previous, value];

export const createSessionOption = (): Option =>
  new Option('--session <id>', "the conversation that this is for (default: $HEED_SESSION, or the harness's own)");

export const createTimeoutOption = (): Option =>
  new Option('--timeout <duration>', 'give up waiting after this long, with status 124').argParser((text) =>
    /^0s?$/.test(text) ? 0 : parseDuration(parseDurationArgument(text)),
  );

export function parseJsonArgument(text: string): Json {
  try {
    return parseLosslessJson(text);
  } catch (error) {
    throw new InvalidArgumentError(`Invalid JSON: ${getErrorMessage(error)}.`);
  }
}

export function parsePairArgument(pair: string): [name: string, value: string] {
  const [, name, value = ''] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
  if (name === undefined) throw new InvalidArgumentError('Expected NAME=VALUE.');
  return [name, value];
}

export const collectPairs = (pair: string, previous: Record<string, string> = {}) => ({
  ...previous,
  ...Object.fromEntries([parsePairArgument(pair)]),
});
