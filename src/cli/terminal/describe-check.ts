import type { CheckRecord, HostCallRecord } from '../../contract/check.ts';
import type { Reply } from '../../contract/operations/index.ts';
import { toJson } from '../../core/json.ts';
import { truncateText, escapeLine, formatCount } from '../../core/text.ts';

const formatPreview = (text: string): string => escapeLine(truncateText(text, 160));

function describeCall({ kind, args, result, error, action }: HostCallRecord & { action?: string }): string {
  const argsText = formatPreview(
    Array.isArray(args) ? toJson(args).slice(1, -1) : typeof args === 'string' ? args.slice(1) : '',
  );
  const reply = error ? error.code : result === undefined ? 'no reply' : formatPreview(toJson(result));
  return `  ${kind}(${argsText}) → ${action === 'refused' ? `refused: ${escapeLine(error?.message ?? '')}` : reply}`;
}

/** Formats the outcome of one check, then each host call and log line. */
export function describeCheck(
  heading: string,
  check: Pick<CheckRecord, 'result' | 'error' | 'calls' | 'calls_omitted' | 'logs'> & { state: string },
): string {
  const { state, result, error, calls, calls_omitted, logs } = check;
  const outcome = error ? `${error.code}: ${escapeLine(error.message)}` : formatPreview(toJson(result));
  return [
    `${heading}  ${state}  ${outcome}`,
    ...calls.map(describeCall),
    ...(calls_omitted > 0 ? [`  and ${calls_omitted} more calls`] : []),
    ...logs.map((line) => `  log: ${escapeLine(line)}`),
  ].join('\n');
}

export function describeDryRun({ flow_id, version, state_reset, summary: { runs } }: Reply<'flow.dry_run'>): string {
  const descriptions = runs.map((run) => {
    // A dry run normally stops at its first captured call, which is not a script error.
    const displayedRun =
      run.error?.code === 'captured' ? { ...run, state: 'stopped at a captured call', error: null } : run;
    // Clock readings differ in every check, and would keep equal checks from being grouped.
    const calls = run.calls.filter(({ kind }) => kind !== 'now');
    return describeCheck('', { ...displayedRun, calls })
      .trimStart()
      .replace(/ {2}null$/m, '');
  });
  const groupedLines = [...Map.groupBy(descriptions, (text) => text)].map(
    ([text, duplicates]) => `${formatCount(duplicates.length, 'check')}: ${text}`,
  );
  return [
    `Dry run of ${flow_id}, version ${version}. Calls shown as captured are allowed, but were not made.`,
    ...(runs.length > 0 ? groupedLines : ['It had no due time in that window.']),
    ...(state_reset ? ['Moving to this version would clear stored values.'] : []),
  ].join('\n');
}
