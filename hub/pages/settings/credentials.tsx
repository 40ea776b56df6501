import { KeyRound } from 'lucide';
import {
  ArrayList,
  AsyncContent,
  Button,
  createFieldError,
  DetailRow,
  EmptyState,
  Field,
  FormDialogButton,
  Section,
  splitList,
} from '../../components/index.ts';
import { callOperation } from '../../lib/api.ts';
import { useOperation } from '../../lib/load.ts';

async function setCredential(fields: Record<string, string>): Promise<string> {
  const readField = (name: string): string | undefined => fields[name]?.trim() || undefined;
  const [secret, variable] = [readField('secret'), readField('variable')];
  if (!secret === !variable)
    throw createFieldError(
      'secret',
      secret ? 'must be empty if a variable is named' : 'is required, unless a variable is named',
    );
  const { name, used_for } = await callOperation('credential.set', {
    name: readField('name') ?? '',
    secret,
    variable,
    host: readField('host'),
    repos: splitList(fields['repos'], /[\s,]+/),
  });
  return `${name} is used for ${used_for}.`;
}

const SetCredentialButton = () => (
  <FormDialogButton
    label="Set a credential"
    operation="credential.set"
    isPrimary
    submitLabel="Save"
    onSubmit={setCredential}
  >
    <Field
      label="Name"
      hint="github, gitlab, github-webhook, gitlab-webhook, or the name in a template. It replaces a credential of that name."
    >
      <input name="name" required autocomplete="off" />
    </Field>
    <Field label="Secret">
      <input name="secret" type="password" autocomplete="new-password" />
    </Field>
    <Field label="Variable" hint="Instead of a secret: read it from this variable of the daemon's environment.">
      <input name="variable" autocomplete="off" />
    </Field>
    <Field label="Host" hint="Optional. The only host that it is sent to. For github or gitlab, a self-managed site.">
      <input name="host" autocomplete="off" />
    </Field>
    <Field label="Repositories" hint="Optional, for github or gitlab: OWNER or OWNER/NAME, separated by commas.">
      <input name="repos" autocomplete="off" />
    </Field>
  </FormDialogButton>
);

export function CredentialSettings() {
  const emptyState = (
    <EmptyState title="No credentials" icon={KeyRound}>
      Watches of a private repository need a token named github or gitlab.
    </EmptyState>
  );
  return (
    <Section title="Credentials" actions={<SetCredentialButton />}>
      <p class="muted">Heed attaches these to requests. No script, agent or page can read their values.</p>
      <AsyncContent state={useOperation('credential.list', {})}>
        {({ credentials }) => (
          <ArrayList items={credentials} empty={emptyState}>
            {({ name, used_for }) => (
              <DetailRow key={name} title={name} detail={`Used for ${used_for}`}>
                <Button
                  operation="credential.remove"
                  variant="danger"
                  label={`Remove ${name}`}
                  confirmMessage={`Remove the credential ${name}?`}
                  confirmDetail="Requests then go without it. Its value cannot be recovered."
                  onClick={() => callOperation('credential.remove', { name }).then(() => `Removed ${name}.`)}
                >
                  Remove
                </Button>
              </DetailRow>
            )}
          </ArrayList>
        )}
      </AsyncContent>
    </Section>
  );
}
