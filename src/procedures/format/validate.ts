import { listValidationIssues, safeParseBounded } from '../../contract/fields.ts';
import { bundleRecord, type Bundle } from '../../contract/procedure.ts';
import { isRefusal, Refusal } from '../../contract/refusal.ts';
import { findSecretIssues } from '../../contract/secret-issues.ts';
import { hasMoreValuesThan, isRecord, isWithinNestingLimit, toJson } from '../../core/json.ts';
import { scanForSecrets } from '../../core/secret-patterns.ts';
import { truncateText, escapeLine, formatCount } from '../../core/text.ts';
import { formatTimestamp } from '../../core/timestamp.ts';
import { fillDerivedFields } from './authoring-form.ts';
import type { BundleFile } from './bundle-file.ts';
import type { BundleIssue } from './bundle.ts';
import { findCrossFieldIssues } from './cross-checks.ts';

const MAX_BUNDLE_BYTES = 1024 * 1024;
/** Reporting an invalid value costs far more than its size in bytes, so the value count has its own limit. */
const MAX_VALUE_COUNT = 50_000;
const MAX_REPORTED_ISSUES = 200;

export function createInvalidBundleError(allIssues: BundleIssue[]): Refusal {
  const issues = allIssues.slice(0, MAX_REPORTED_ISSUES);
  const lines = issues.map(({ path, message }) => `\n  ${escapeLine(`${path || 'the bundle'} ${message}`)}`);
  return new Refusal(
    'flow_invalid',
    `The procedure has ${formatCount(allIssues.length, 'validation error')}:${lines.join('')}`,
    {
      faults: issues,
    },
  );
}

/** Rewrites a validation error so that each issue starts with its line in the file `name`. Returns any other as it is. */
export function addLineNumbers(error: unknown, file: BundleFile, name: string): unknown {
  const issues = isRefusal(error, 'flow_invalid') && (error.detail?.['faults'] as BundleIssue[] | undefined);
  if (!issues) return error;
  const lines = issues.map(({ path, message }) =>
    escapeLine(`${name}:${file.findLineNumber(path)}: ${path || 'the bundle'} ${message}`),
  );
  return new Refusal('flow_invalid', [error.message.split('\n')[0], ...lines].join('\n  '), error.detail);
}

/** Converts an authoring form or a complete bundle to a `Bundle`. Throws `flow_invalid` with all issues found. */
export function validateBundle(document: unknown, now: number): Bundle {
  if (!isRecord(document) || !isWithinNestingLimit(document, 16))
    throw createInvalidBundleError([{ path: '', message: 'must be an object with flow and steps' }]);
  if (hasMoreValuesThan(document, MAX_VALUE_COUNT) || Buffer.byteLength(toJson(document)) > MAX_BUNDLE_BYTES)
    throw new Refusal('too_large', 'A procedure may be at most 1 MiB as JSON, with at most 50,000 values.');
  const completeDocument = fillDerivedFields(document, formatTimestamp(now));
  const { data: bundle, error } = safeParseBounded(bundleRecord, completeDocument);
  const schemaIssues = bundle
    ? []
    : listValidationIssues(error, completeDocument).map(({ field, message }) => ({
        path: truncateText(field, 200),
        message,
      }));
  // These issues quote keys and bindings, so drop any issue that would echo a secret.
  const secretFreeIssues = [...schemaIssues, ...findCrossFieldIssues(completeDocument)].filter(
    ({ path, message }) => !scanForSecrets(`${path} ${message}`).secretKind,
  );
  const issues = [...secretFreeIssues, ...findSecretIssues(document)];
  if (!bundle || issues.length > 0) throw createInvalidBundleError(issues);
  return bundle;
}
