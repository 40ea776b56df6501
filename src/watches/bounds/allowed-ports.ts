import { loadUsableVaultIds, loadVaultIds } from '../../access/projects.ts';
import { deduplicateValues } from '../../core/collections.ts';
import { readSetting, writeSetting } from '../../store/settings.ts';
import type { Reader, Tx } from '../../store/store.ts';
import type { BoundsRequest } from './bounds.ts';
import { loadVaultLabel } from './plan-allowed-paths.ts';

export interface PortAddition {
  vaultId: string;
  label: string;
  ports: number[];
}

const getSettingName = (vaultId: string): string => `allowed_ports ${vaultId}`;

export const sortPorts = (ports: number[]): number[] => deduplicateValues(ports).toSorted((a, b) => a - b);

/** The ports whose responses a person has allowed the vault's watches to search. */
export async function loadAllowedPorts(db: Reader, vaultId: string): Promise<number[]> {
  return JSON.parse((await readSetting(db, getSettingName(vaultId))) ?? '[]') as number[];
}

export async function isPortAllowed(db: Reader, principalId: string, port: number): Promise<boolean> {
  for (const vaultId of await loadUsableVaultIds(db, principalId))
    if ((await loadAllowedPorts(db, vaultId)).includes(port)) return true;
  return false;
}

const savePorts = (tx: Tx, vaultId: string, ports: number[]): Promise<void> =>
  writeSetting(tx, getSettingName(vaultId), JSON.stringify(sortPorts(ports)));

export async function addAllowedPorts(tx: Tx, vaultId: string, ports: number[]): Promise<void> {
  await savePorts(tx, vaultId, [...(await loadAllowedPorts(tx, vaultId)), ...ports]);
}

/** Returns those of `ports` that were allowed. */
export async function deleteAllowedPorts(tx: Tx, vaultId: string, ports: number[]): Promise<number[]> {
  const { deleted = [], kept = [] } = Object.groupBy(await loadAllowedPorts(tx, vaultId), (port) =>
    ports.includes(port) ? 'deleted' : 'kept',
  );
  if (deleted.length > 0) await savePorts(tx, vaultId, kept);
  return deleted;
}

/** Lists the requested ports that each vault does not have yet. */
export async function planAllowedPorts(db: Reader, { ports = [], vaults }: BoundsRequest): Promise<PortAddition[]> {
  const additions: PortAddition[] = [];
  if (ports.length === 0) return additions;
  for (const vaultId of vaults ?? (await loadVaultIds(db))) {
    const allowedPorts = await loadAllowedPorts(db, vaultId);
    const newPorts = ports.filter((port) => !allowedPorts.includes(port));
    if (newPorts.length > 0) additions.push({ vaultId, label: await loadVaultLabel(db, vaultId), ports: newPorts });
  }
  return additions;
}
