import { redactSecrets } from '../../core/secret-patterns.ts';

export const isAnnotationsUrl = (url: string): boolean => /\/check-runs\/\d+\/annotations$/.test(new URL(url).pathname);

/** Annotations repeat lines of a job's log. Each string is decoded first, because an escape can hide a secret's start. */
export function redactAnnotations(json: string): string {
  try {
    return JSON.stringify(
      JSON.parse(json, (_key, value: unknown) => (typeof value === 'string' ? redactSecrets(value) : value)),
    );
  } catch {
    return redactSecrets(json);
  }
}
