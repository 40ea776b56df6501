import type { Finding } from '../../contract/operations/harnesses.ts';

export type { Finding };

export type Verdict = Omit<Finding, 'name'>;

export const createOkFinding = (name: string, detail: string): Finding => ({ name, state: 'ok', detail });
export const createNoteFinding = (name: string, detail: string): Finding => ({ name, state: 'note', detail });
export const createFaultFinding = (name: string, detail: string): Finding => ({ name, state: 'fault', detail });
