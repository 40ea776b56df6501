/**
 * Splits shell text into the words of each simple command. It is not a parser: quotes are dropped, so that the words of
 * a quoted command are found too.
 */
export function listSimpleCommands(text: string): string[][] {
  return text
    .replaceAll('\\\n', ' ')
    .replace(/(^|\s)#.*/g, '')
    .split(/[\n;&|()`]+/)
    .map((command) => command.match(/[^\s"']+/g) ?? [])
    .filter((words) => words.length > 0);
}
