import type { Input } from '../contract/operations/index.ts';
import { Refusal } from '../contract/refusal.ts';
import { GATES, type Gate } from '../contract/enums.ts';
import type { Reader, Tx } from '../store/store.ts';
import { recordAuditEntry, type Actor } from './audit.ts';

export async function listOpenGates(db: Reader): Promise<Gate[]> {
  return (await db.selectFrom('gates').select('gate').where('open', '=', 1).execute()).map((row) => row.gate);
}

export async function setGate(tx: Tx, { gate, open: isOpen }: Input<'gate.set'>, actor: Actor): Promise<void> {
  const open = isOpen ? 1 : 0;
  await tx
    .insertInto('gates')
    .values({ gate, open })
    .onConflict((conflict) => conflict.column('gate').doUpdateSet({ open }))
    .execute();
  await recordAuditEntry(tx, actor, isOpen ? 'gate.open' : 'gate.close', gate);
}

/** Does nothing if the operator has already opened or closed `gate`. */
export async function openGateIfUnset(tx: Tx, gate: Gate, actor: Actor): Promise<void> {
  if (!(await tx.selectFrom('gates').select('gate').where('gate', '=', gate).executeTakeFirst()))
    await setGate(tx, { gate, open: true }, actor);
}

export async function assertGatesOpen(db: Reader, requiredGates: string[]): Promise<void> {
  const openGates = await listOpenGates(db);
  const closedGates = GATES.filter((gate) => requiredGates.includes(gate) && !openGates.includes(gate));
  if (closedGates.length === 0) return;
  const message = `This needs a gate that is closed. The operator can run: ${closedGates.map((gate) => `heed gate open ${gate}`).join(' && ')}`;
  throw new Refusal('gate_closed', message, { gate: closedGates[0] ?? null, gates: closedGates });
}
