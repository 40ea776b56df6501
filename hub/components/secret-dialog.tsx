import { signal } from '@preact/signals';
import { REPEAT_GUARD_PROPS } from '../lib/actions.ts';
import { CopyButton } from './button.tsx';
import { Dialog } from './dialog.tsx';

interface Secret {
  title: string;
  value: string;
  /** What to do with `value`. */
  usage: string;
}

const displayedSecret = signal<Secret | undefined>(undefined);

/** Shows a secret that the daemon returns only once. It stays open even if its page or sign-in is gone. */
export const showSecret = (secret: Secret): void => void (displayedSecret.value = secret);

export function SecretDialog() {
  const secret = displayedSecret.value;
  if (!secret) return null;
  const closeDialog = (): void => void (displayedSecret.value = undefined);
  return (
    <Dialog title={secret.title} onClose={closeDialog}>
      <p>{secret.usage} It is shown only now.</p>
      <pre>{secret.value}</pre>
      <div class="actions">
        <CopyButton text={secret.value} />
        <button type="button" class="primary" onClick={closeDialog} {...REPEAT_GUARD_PROPS}>
          Done
        </button>
      </div>
    </Dialog>
  );
}
