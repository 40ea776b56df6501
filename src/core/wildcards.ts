/** Whether the file name `name` has a wildcard: `*` for any characters, or `?` for one. */
export const hasWildcard = (name: string): boolean => /[*?]/.test(name);

/** As in a shell, a wildcard does not match a leading dot. */
export function compileWildcard(pattern: string): (name: string) => boolean {
  const [prefix = '', ...segments] = pattern
    .normalize()
    .split('*')
    .map((segment) => segment.replace(/[\\^$.+()[\]{}|]/g, '\\$&').replaceAll('?', '.'));
  const suffix = segments.pop();
  // A lookahead and its backreference form an atomic group, which prevents exponential backtracking.
  const infixes = segments.map((segment, index) => `(?=(.*?${segment}))\\${index + 1}`).join('');
  const regex = new RegExp(`^${prefix}${infixes}${suffix === undefined ? '' : `.*${suffix}`}$`, 'su');
  return (name) => (!name.startsWith('.') || pattern.startsWith('.')) && regex.test(name.normalize());
}
