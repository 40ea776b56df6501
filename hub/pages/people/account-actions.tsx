import { Button, createFieldError, Field, FormDialogButton, showSecret } from '../../components/index.ts';
import { callOperation, signOut } from '../../lib/api.ts';

async function changePassphrase({ passphrase = '', repetition }: Record<string, string>): Promise<void> {
  if (passphrase !== repetition) throw createFieldError('repetition', 'must be the same as the new passphrase');
  const { recovery_code } = await callOperation('passphrase.change', { passphrase });
  showSecret({
    title: 'Your new recovery code',
    value: recovery_code,
    usage: 'Keep it somewhere safe: it replaces a lost passphrase.',
  });
}

/** The controls for the user's own passphrase and sign-ins. */
export const AccountActions = () => (
  <>
    <FormDialogButton
      label="Set my passphrase"
      operation="passphrase.change"
      submitLabel="Save"
      onSubmit={changePassphrase}
    >
      <Field label="New passphrase" hint="Saving it signs you out of every browser.">
        <input name="passphrase" type="password" autocomplete="new-password" required />
      </Field>
      <Field label="Confirmation">
        <input name="repetition" type="password" autocomplete="new-password" required />
      </Field>
    </FormDialogButton>
    <Button
      confirmMessage="Sign out of every browser?"
      confirmDetail="Your token and passphrase keep working."
      onClick={() => signOut({ all: true })}
    >
      Sign out everywhere
    </Button>
  </>
);
