// The short forms of a step's proof, as in "Proof: `npm test` passes".
import { isDeepStrictEqual } from 'node:util';
import { VERIFICATION_KINDS } from '../../../contract/enums.ts';
import type { ProofCheck, Step, VerificationKind } from '../../../contract/procedure.ts';
import { parseBinding } from '../bindings.ts';
import { formatCommandLine } from '../bundle.ts';
import { parseCommandLine } from '../command-arguments.ts';
import { encodeLine } from './character-references.ts';
import { DEFAULT_PROOF } from './defaults.ts';

export type StatedProof = Omit<Step['verification'], 'description'>;

export const PROOF_FORMS =
  '`COMMAND` passes, `COMMAND` fails, `PATH` exists, `PATH` changed, committed, CI passes, a person signs, none, or KIND, required|optional';

const requireProof = (kind: VerificationKind, check?: ProofCheck): StatedProof => ({
  kind,
  evidence_required: true,
  ...(check && { check }),
});

const PROOFS_BY_PHRASE: Record<string, StatedProof> = {
  none: DEFAULT_PROOF,
  'a person signs': requireProof('human_review'),
  committed: requireProof('artifact_exists', { commit: 'new' }),
  'CI passes': requireProof('test_pass', {
    watch: 'ci',
    params: { repo: { from: 'git.remote' }, ref: { from: 'git.head' } },
  }),
};

const KIND_PATTERN = new RegExp(`^(${VERIFICATION_KINDS.join('|')}), (required|optional)$`);
const CODE_FORM_PATTERN =
  /^(?:`([^`]+)`|`` (.+) ``) (passes|fails|exists|changed)(?: in `([^`]+)`)?(?: within (\w+))?$/;

/** Returns undefined if `line` has none of the forms. */
export function parseProofLine(line: string): StatedProof | undefined {
  const text = line.replaceAll('\u00a0', ' ').replace(/\.$/, '');
  const [, kind, requirement] = KIND_PATTERN.exec(text) ?? [];
  if (kind) return { kind: kind as VerificationKind, evidence_required: requirement === 'required' };
  const [, shortCode, code = shortCode, verb, cwd, timeout] = CODE_FORM_PATTERN.exec(text) ?? [];
  if (code === undefined)
    return Object.entries(PROOFS_BY_PHRASE).find(([phrase]) => phrase.toLowerCase() === text.toLowerCase())?.[1];
  if (verb === 'passes' || verb === 'fails') {
    const command = parseCommandLine(code);
    const options = { ...(cwd && { cwd }), ...(timeout && { timeout }) };
    return (
      command && requireProof('test_pass', { command, ...options, ...(verb === 'fails' && { expect: 'failure' }) })
    );
  }
  const from = /^\{(.+)\}$/.exec(code)?.[1];
  const path = from && parseBinding(from) ? { from } : code;
  if (cwd ?? timeout) return undefined;
  return requireProof('artifact_exists', { path, ...(verb === 'changed' && { changed: true }) });
}

function buildCodeForm({ command, cwd, timeout, expect, path, changed }: ProofCheck): string {
  if (!command) return `\`${typeof path === 'object' ? `{${path.from}}` : path}\` ${changed ? 'changed' : 'exists'}`;
  const [program, option, script] = command;
  const code = program === 'sh' && option === '-c' && typeof script === 'string' ? script : formatCommandLine(command);
  return `\`${code}\` ${expect === 'failure' ? 'fails' : 'passes'}${cwd ? ` in \`${cwd}\`` : ''}${timeout ? ` within ${timeout}` : ''}`;
}

/** Returns the short form that means exactly `proof`, if there is one. */
export function formatProofLine({ kind, evidence_required, check }: StatedProof): string | undefined {
  const proof = { kind, evidence_required, ...(check && { check }) };
  return [...Object.keys(PROOFS_BY_PHRASE), ...(check ? [buildCodeForm(check)] : [])].find(
    (line) => encodeLine(line) === line && isDeepStrictEqual(parseProofLine(line), proof),
  );
}

/** Returns the kind that a `proof` block implies, for a step with no proof line. */
export function inferVerificationKind(check: Record<string, unknown>): VerificationKind {
  if ('command' in check || check['watch'] === 'ci') return 'test_pass';
  if ('value' in check) return 'value_match';
  return 'patch' in check || 'forge_approval' in check ? 'human_review' : 'artifact_exists';
}
