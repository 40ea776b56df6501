import type { PostgresPoolClient } from 'kysely';
import type { PoolClient } from 'pg';
import { RowsParameter } from '../batches.ts';
import { UNUSED_RESULT_PREFIX } from '../prepared.ts';

/** The server retains each prepared statement until its connection closes. */
const MAX_PREPARED_STATEMENTS = 500;
/** Bounds the memory that unsent statements use. */
const MAX_PIPELINED_STATEMENTS = 32;

/** PostgreSQL rejects a lone surrogate in JSON, whereas in a plain parameter it becomes U+FFFD. */
const replaceLoneSurrogates = (_key: string, value: unknown): unknown =>
  typeof value === 'string' ? value.toWellFormed() : value;

/**
 * Names each statement that has parameters, so that the server parses and plans it once. A statement whose result is
 * unused is pipelined: it resolves at once, and its error rejects the next statement that is not pipelined.
 */
export function wrapClient(client: PoolClient): PostgresPoolClient {
  const names = new Map<string, string>();
  const pipelinedResults: Promise<unknown>[] = [];

  const sendStatement = (text: string, parameters: unknown[]): Promise<unknown> => {
    const values = parameters.map((value) =>
      value instanceof RowsParameter ? JSON.stringify(value.rows, replaceLoneSurrogates) : value,
    );
    const shouldPrepare = values.length > 0 && (names.size < MAX_PREPARED_STATEMENTS || names.has(text));
    return client.query({
      text,
      values,
      ...(shouldPrepare && { name: names.getOrInsertComputed(text, () => `s${names.size}`) }),
    });
  };

  const query = async (text: string, parameters: unknown[]): Promise<unknown> => {
    const result = sendStatement(text, parameters);
    const isResultUnused = text === 'begin' || text.startsWith(UNUSED_RESULT_PREFIX);
    if (isResultUnused && pipelinedResults.length < MAX_PIPELINED_STATEMENTS) {
      pipelinedResults.push(result);
      result.catch(() => undefined);
      return { rows: [] };
    }
    const precedingResults = pipelinedResults.splice(0);
    // A rollback discards the earlier statements, and so their errors.
    return text.startsWith('rollback') ? result : (await Promise.all([...precedingResults, result])).at(-1);
  };
  return { query: query as PostgresPoolClient['query'], release: (shouldDestroy) => client.release(shouldDestroy) };
}
