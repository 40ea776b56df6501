import { expect, it } from 'vitest';
import { isRefusal } from '../refusal.ts';
import { operations } from './index.ts';
import { sanitizeInput } from './sanitize-input.ts';

const TOKEN = `heed_agent_${'0a1b'.repeat(12)}`;

/** Adding a field here needs a reason why its text cannot reach a procedure, run, decision or command. */
const UNSANITIZED_FIELDS = [
  'command.finish name',
  'command.hold name',
  'credential.set secret',
  'event.publish events',
  'flow.dry_run params',
  'flow.dry_run trigger',
  'flow.install manifest',
  'flow.install script',
  'flow.instantiate params',
  'hook.github body',
  'hook.gitlab token',
  'hook.gitlab body',
  'hub.sign_in secret',
  'notify.set url',
  'package.propose manifest',
  'package.propose script',
  'package.register manifest',
  'package.register script',
  'passphrase.change passphrase',
  'passphrase.login passphrase',
  'passphrase.reset passphrase',
  'passphrase.reset recovery_code',
  'project.init passphrase',
];

/** src/procedures/privacy.test.ts sends a secret through each of these. */
const BUNDLE_FIELDS = [
  'procedure.import flow',
  'procedure.import lineage',
  'procedure.import steps',
  'procedure.propose flow',
  'procedure.propose steps',
  'procedure.sync files',
  'procedure.validate text',
];

function isSanitized(name, field, value) {
  try {
    return !JSON.stringify(sanitizeInput(name, { [field]: value })).includes(TOKEN);
  } catch (error) {
    return isRefusal(error, 'invalid_params') && !JSON.stringify(error).includes(TOKEN);
  }
}

it('sanitizes every input field of every operation, except the listed ones', () => {
  const unsanitizedFields = Object.entries(operations).flatMap(([name, { input }]) =>
    Object.keys(input.shape)
      .filter((field) => !isSanitized(name, field, `see ${TOKEN}`))
      .map((field) => `${name} ${field}`),
  );

  expect(unsanitizedFields.toSorted()).toEqual([...UNSANITIZED_FIELDS, ...BUNDLE_FIELDS].toSorted());
});

it.each([
  ['an element', ['first', TOKEN]],
  ['a property', { name: TOKEN }],
  ['a key', { [TOKEN]: 1 }],
])('sanitizes %s of a field', (_title, value) => {
  expect(isSanitized('run.start', 'inputs', value)).toBe(true);
});
