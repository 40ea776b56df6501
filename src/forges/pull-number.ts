// The CI scripts bundle this file, so it must have no imports.

/**
 * Returns the digits of the pull request number that `ref` names, or undefined if it names a commit or a branch.
 * Without `#` or `!`, seven or more digits are a commit, because git abbreviates commit ids to seven characters.
 */
export function parsePullNumber(ref: string): string | undefined {
  return /^([#!]\d+|\d{1,6})$/.test(ref) ? ref.replace(/^[#!]/, '') : undefined;
}
