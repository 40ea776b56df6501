import { fromJson } from '../../core/json.ts';
import type { Reader } from '../../store/store.ts';

/** Returns the last failed attempt of each command that `--retry-every` repeats, by the id of its watch. */
export async function loadLastAttempts(db: Reader): Promise<Map<string, string>> {
  const rows = await db
    .selectFrom('commands')
    .select('spec')
    .where('spec', 'like', '%"last_attempt":%' as never)
    .execute();
  return new Map(
    rows.flatMap(({ spec }) => {
      const { retry_flow_id, last_attempt } = fromJson(spec);
      return retry_flow_id && last_attempt ? [[retry_flow_id, last_attempt] as const] : [];
    }),
  );
}
