import { parse, TomlError, type TomlTable } from 'smol-toml';
import { isRecord } from '../../core/json.ts';

export function parseToml(text: string): TomlTable | TomlError {
  try {
    return parse(text.replace(/^\uFEFF/, ''), { integersAsBigInt: 'asNeeded' });
  } catch (error) {
    if (error instanceof TomlError) return error;
    throw error;
  }
}

export const isValidToml = (text: string): boolean => !(parseToml(text) instanceof TomlError);

export const isTableHeader = (statement: string): boolean => statement.trimStart().startsWith('[');

/** Returns the keys of a table header, or the first key of an assignment, whatever their quoting. */
export function getStatementPath(statement: string): string[] {
  const path: string[] = [];
  let value: unknown = parseToml(statement);
  while (isRecord(value) && !(value instanceof TomlError)) {
    const [key] = Object.keys(value);
    if (key === undefined) break;
    path.push(key);
    value = isTableHeader(statement) ? value[key] : undefined;
  }
  return path;
}
