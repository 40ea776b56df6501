import { LIST_SEPARATOR } from '../../contract/list-param.ts';
import type { ParamValues } from '../../contract/params.ts';
import { escapeLine, quoteShellArgument } from '../../core/text.ts';

/** Formats the values that are not empty as `name=value` pairs on one line. */
export function formatParamValues(values: ParamValues): string {
  const pairs = Object.entries(values)
    .filter(([, value]) => value !== '')
    .flatMap(([name, value]) =>
      String(value)
        .split(LIST_SEPARATOR)
        .map((item) => `${name}=${quoteShellArgument(item)}`),
    );
  return escapeLine(pairs.join(' '));
}
