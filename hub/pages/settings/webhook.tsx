import { BellOff } from 'lucide';
import type { Reply, Request } from '../../../src/contract/operations/index.ts';
import { formatCount } from '../../../src/core/text.ts';
import {
  AsyncContent,
  Badge,
  Button,
  DetailRow,
  EmptyState,
  Field,
  FormDialogButton,
  Section,
  showSecret,
} from '../../components/index.ts';
import { callOperation } from '../../lib/api.ts';
import { useOperation } from '../../lib/load.ts';

type WebhookFormat = NonNullable<Request<'notify.set'>['format']>;

const FORMAT_LABELS: Record<WebhookFormat, string> = { slack: 'Slack', ntfy: 'ntfy', json: 'Signed JSON' };

async function setWebhook({ url = '', format }: Record<string, string>): Promise<string> {
  const reply = await callOperation('notify.set', {
    url: url.trim(),
    format: (format || undefined) as WebhookFormat | undefined,
  });
  if (reply.format === 'json' && reply.secret)
    showSecret({
      title: 'The signing secret',
      value: reply.secret,
      usage: 'Your endpoint verifies each request with it.',
    });
  return 'The webhook is set, and a test notice is queued.';
}

const SetWebhookButton = () => (
  <FormDialogButton label="Set the webhook" operation="notify.set" isPrimary submitLabel="Save" onSubmit={setWebhook}>
    <Field label="URL" hint="It may contain a secret, so only its host is shown afterwards.">
      <input name="url" required autocomplete="off" inputMode="url" />
    </Field>
    <Field label="Format">
      <select name="format">
        <option value="">Detect from the host</option>
        {Object.entries(FORMAT_LABELS).map(([format, label]) => (
          <option value={format}>{label}</option>
        ))}
      </select>
    </Field>
  </FormDialogButton>
);

function WebhookStatus({ status: { host, waiting, disabled, last_error } }: { status: Reply<'notify.status'> }) {
  if (!host)
    return (
      <EmptyState title="No webhook is set" icon={BellOff}>
        With one, you hear of decisions and failures without keeping this page open.
      </EmptyState>
    );
  const badge =
    disabled || last_error ? (
      <Badge tone="bad">{disabled ? 'disabled' : 'failing'}</Badge>
    ) : (
      <Badge tone="good">on</Badge>
    );
  return (
    <>
      <ul class="rows">
        <DetailRow lead={badge} title={host} detail={`${formatCount(waiting, 'notice')} waiting to be sent`}>
          <Button
            operation="notify.set"
            variant="danger"
            confirmMessage="Turn off the webhook?"
            confirmDetail="Its URL and the unsent notices are deleted."
            onClick={() => callOperation('notify.set', {}).then(() => 'The webhook is off.')}
          >
            Turn off
          </Button>
        </DetailRow>
      </ul>
      {last_error && (
        <p class="callout bad">
          Last error: {last_error} {disabled && 'Nothing is sent until the webhook is set again.'}
        </p>
      )}
    </>
  );
}

export function WebhookSettings() {
  return (
    <Section title="Outgoing webhook" actions={<SetWebhookButton />}>
      <p class="muted">Heed sends what needs a person to your chat, phone or server.</p>
      <AsyncContent state={useOperation('notify.status', {})}>
        {(status) => <WebhookStatus status={status} />}
      </AsyncContent>
    </Section>
  );
}
