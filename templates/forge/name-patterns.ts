/** Splits `list` on newlines, and on commas outside the parentheses or brackets of a matrix job's name. */
export const parseNameList = (list: string): string[] =>
  list
    .split('\n')
    .flatMap((line) => line.split(/,(?![^(]*\)|[^[]*\])/))
    .map((name) => name.trim())
    .filter(Boolean);

/** Only `*` is special in `pattern`. */
export function matchesGlob(pattern: string, name: string): boolean {
  const [prefix = '', ...infixes] = pattern.split('*');
  const suffix = infixes.pop();
  if (suffix === undefined) return name === pattern;
  let endIndex = prefix.length;
  for (const infix of infixes) {
    const index = name.indexOf(infix, endIndex);
    if (index < 0) return false;
    endIndex = index + infix.length;
  }
  return name.startsWith(prefix) && name.endsWith(suffix) && endIndex <= name.length - suffix.length;
}
