import { isRecord } from '../core/json.ts';
import { scanForSecrets } from '../core/secret-patterns.ts';
import { formatFieldPath } from './fields.ts';
import { Refusal } from './refusal.ts';

type SecretIssue = { path: string; message: string };

/** Reports every string and key of `value` that looks like a secret. No issue repeats the secret. */
export function findSecretIssues(value: unknown, path: PropertyKey[] = []): SecretIssue[] {
  if (Array.isArray(value)) return value.flatMap((element, index) => findSecretIssues(element, [...path, index]));
  if (isRecord(value))
    return Object.entries(value).flatMap(([key, property]) => {
      const keyIssues = findSecretIssues(key, path);
      return keyIssues.length > 0 ? keyIssues : findSecretIssues(property, [...path, key]);
    });
  const secretKind = typeof value === 'string' && scanForSecrets(value).secretKind;
  if (!secretKind) return [];
  return [
    { path: formatFieldPath(path), message: `looks like it holds ${secretKind}; name a variable or a handle instead` },
  ];
}

export function assertNoSecrets(fields: Record<string, unknown>): void {
  const [issue] = findSecretIssues(fields);
  if (issue) throw new Refusal('invalid_params', `${issue.path} ${issue.message}.`, { field: issue.path });
}
