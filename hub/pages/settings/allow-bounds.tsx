import { useState } from 'preact/hooks';
import type { Request } from '../../../src/contract/operations/index.ts';
import { formatCount } from '../../../src/core/text.ts';
import { Button, DialogActions, DialogButton, Field, Form } from '../../components/index.ts';
import { callOperation } from '../../lib/api.ts';
import { CardText } from '../tray/card-text.tsx';

export type BoundsRequest = Request<'bounds.allow'>;

const BOUND_FIELDS = {
  roots: { noun: 'directory', label: 'Directory', hint: "An absolute path on the daemon's machine.", type: 'text' },
  ports: { noun: 'port', label: 'Port', hint: 'A loopback port whose responses watches may search.', type: 'number' },
  hosts: { noun: 'host', label: 'Host', hint: 'Such as status.example.com, without https://.', type: 'text' },
} as const;

interface AllowProps {
  field: keyof typeof BOUND_FIELDS;
  vaultId?: string;
}

/** Shows the same card as `heed allow` before it changes anything. */
function AllowForm({ field, vaultId, onClose }: AllowProps & { onClose: () => void }) {
  const [review, setReview] = useState<{ request: BoundsRequest; text: string }>();
  const { label, hint, type } = BOUND_FIELDS[field];
  async function loadCard(fields: Record<string, string>): Promise<string | void> {
    const value = fields[field]?.trim() ?? '';
    const request = { vault_id: vaultId, [field]: [type === 'number' ? Number(value) : value] };
    const { text, changes } = await callOperation('bounds.card', request);
    if (changes) return setReview({ request, text });
    onClose();
    return `${value} is already allowed.`;
  }
  async function allowBounds(request: BoundsRequest): Promise<string> {
    await callOperation('bounds.allow', request);
    onClose();
    return 'Allowed.';
  }
  return review ? (
    <Form key="review" onSubmit={() => allowBounds(review.request)}>
      <CardText text={review.text} />
      <DialogActions onCancel={onClose}>
        <button class="primary" ref={focusElement}>
          Allow
        </button>
      </DialogActions>
    </Form>
  ) : (
    <Form onSubmit={loadCard}>
      <Field label={label} hint={hint}>
        <input name={field} {...(type === 'number' && { type })} required autocomplete="off" />
      </Field>
      <DialogActions onCancel={onClose}>
        <button class="primary">Review</button>
      </DialogActions>
    </Form>
  );
}

const focusElement = (element: HTMLElement | null): void => element?.focus();

export const AllowButton = (props: AllowProps) => (
  <DialogButton label={`Allow a ${BOUND_FIELDS[props.field].noun}`} operation="bounds.allow">
    {(closeDialog) => <AllowForm {...props} onClose={closeDialog} />}
  </DialogButton>
);

export function RemoveBoundButton({ target, request }: { target: string; request: BoundsRequest }) {
  async function removeBound(): Promise<string> {
    const { ended_watches, warnings } = await callOperation('bounds.remove', request);
    return [`Removed ${target}, which ended ${formatCount(ended_watches, 'watch', 'watches')}.`, ...warnings].join(' ');
  }
  return (
    <Button
      operation="bounds.remove"
      variant="danger"
      label={`Remove ${target}`}
      confirmMessage={`Stop allowing ${target}?`}
      confirmDetail="The watches that need it end, and their agents are told."
      onClick={removeBound}
    >
      Remove
    </Button>
  );
}
