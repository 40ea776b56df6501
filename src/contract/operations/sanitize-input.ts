import { redactSecrets } from '../../core/secret-patterns.ts';
import { assertNoSecrets } from '../secret-issues.ts';
import type { Input, OperationName } from './index.ts';

/** `redact` replaces the secrets in a field, and `skip` passes the field on unchanged. */
type FieldPolicy = 'redact' | 'skip';

/** A secret in any field that is not listed here is rejected, so a new field or operation is scanned by default. */
const FIELD_POLICIES: { [Name in OperationName]?: { [Field in keyof Input<Name>]?: FieldPolicy } } = {
  // Rejecting these would lose the command's result. `name` must equal one that `command.start` accepted.
  'command.finish': { tail: 'redact', first_error: 'redact', name: 'skip' },
  'command.hold': { last_attempt: 'redact', name: 'skip' },
  'command.start': { command_line: 'redact' },

  // `validateBundle` scans these, and reports each secret with the bundle's other issues.
  'procedure.propose': { flow: 'skip', steps: 'skip' },
  'procedure.import': { flow: 'skip', steps: 'skip', lineage: 'skip' },
  'procedure.validate': { text: 'skip' },
  'procedure.sync': { files: 'skip' },

  // These are secrets by design, and are stored only as hashes or ciphertext.
  'project.init': { passphrase: 'skip' },
  'passphrase.login': { passphrase: 'skip' },
  'passphrase.change': { passphrase: 'skip' },
  'passphrase.reset': { recovery_code: 'skip', passphrase: 'skip' },
  'hub.sign_in': { secret: 'skip' },
  'credential.set': { secret: 'skip' },
  'notify.set': { url: 'skip' },

  // A template's code and the data that it runs on must stay exact, such as a signed URL or a webhook's payload.
  'package.register': { script: 'skip', manifest: 'skip' },
  'package.propose': { script: 'skip', manifest: 'skip' },
  'flow.install': { script: 'skip', manifest: 'skip' },
  'flow.instantiate': { params: 'skip' },
  'flow.dry_run': { params: 'skip', trigger: 'skip' },
  'event.publish': { events: 'skip' },
  'hook.github': { body: 'skip' },
  'hook.gitlab': { body: 'skip', token: 'skip' },
};

/** Throws if the parsed `input` contains a secret, and otherwise returns `input` with its `redact` fields redacted. */
export function sanitizeInput(name: OperationName, input: object): Record<string, unknown> {
  const policies: Partial<Record<string, FieldPolicy>> = FIELD_POLICIES[name] ?? {};
  const sanitized: Record<string, unknown> = { ...input };
  for (const [field, value] of Object.entries(sanitized)) {
    if (policies[field] === undefined) assertNoSecrets({ [field]: value });
    else if (policies[field] === 'redact' && typeof value === 'string') sanitized[field] = redactSecrets(value);
  }
  return sanitized;
}
