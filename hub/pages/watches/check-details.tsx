import type { CheckRecord } from '../../../src/contract/check.ts';
import { Badge, CodeBlock, InlineText, RelativeTime } from '../../components/index.ts';

interface CheckDetailsProps {
  check: Pick<CheckRecord, 'state' | 'result' | 'error' | 'calls' | 'calls_omitted' | 'logs'>;
  at?: number;
  open?: boolean;
}

export function CheckDetails({ check, at, open = false }: CheckDetailsProps) {
  const { state, result, error, calls, calls_omitted, logs } = check;
  const isCaptured = error?.code === 'captured';
  const reading = error?.message ?? (typeof result === 'string' ? result : JSON.stringify(result ?? undefined));
  const lines = [
    ...(reading ? [`${reading}\n`] : []),
    ...calls.map(
      ({ kind, args, result: reply, error: callError }) =>
        `${kind}(${JSON.stringify(args).slice(1, -1)})\n  → ${callError ? callError.code : JSON.stringify(reply)}`,
    ),
    ...(calls_omitted ? [`and ${calls_omitted} more calls`] : []),
    ...logs.map((line) => `log: ${line}`),
  ];
  return (
    <details open={open}>
      <summary>
        {/* A check that reports a failed wait has succeeded, so success is not shown as good news. */}
        <Badge tone={state === 'failed' && !isCaptured ? 'bad' : 'plain'}>
          {isCaptured ? 'captured' : state === 'succeeded' ? 'checked' : state}
        </Badge>
        <span class="grow">
          <InlineText text={reading || 'No reading'} />
        </span>
        {at && (
          <span class="when">
            <RelativeTime at={at} />
          </span>
        )}
      </summary>
      <CodeBlock text={lines.join('\n') || 'It made no host calls.'} />
    </details>
  );
}
