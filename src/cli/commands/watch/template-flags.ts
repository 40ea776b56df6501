import { InvalidArgumentError, Option, type Command } from 'commander';
import { describePublicParam, listPublicParams } from '../../../client/format/templates.ts';
import type { ApprovedTemplate } from '../../../client/set-watch.ts';
import { isListParam, LIST_SEPARATOR } from '../../../contract/list-param.ts';
import { escapeLine } from '../../../core/text.ts';
import { parseDurationArgument, parsePairArgument } from '../../arguments.ts';

/** A short enum is listed in the placeholder, so that the error for a missing value shows the choices. */
function formatPlaceholder(param: ApprovedTemplate['params'][string]): string {
  const choices = param.type === 'enum' ? param.values.join('|') : '';
  return /^[\w|]{1,16}$/.test(choices) ? choices : param.type;
}

/**
 * Adds an argument and flags for a template's parameters to `command`. Add the command's own options first: a parameter
 * whose flag conflicts with one is set through `--param`. Returns an object that parsing fills with the values.
 */
export function addParamFlags(
  command: Command,
  template: Pick<ApprovedTemplate, 'package' | 'params' | 'fires_at' | 'bundled'>,
): Record<string, string> {
  const { params, fires_at } = template;
  // Without a prototype, `--param __proto__=x` is kept, and refused as unknown.
  const values = Object.create(null) as Record<string, string>;
  const createSetter = (name: string) => (value: string) => {
    const isRepeated = Object.hasOwn(values, name);
    if (isRepeated && !isListParam(params[name])) throw new InvalidArgumentError(`${name} is given twice.`);
    values[name] = isRepeated ? values[name] + LIST_SEPARATOR + value : value;
    // The value is for the template, not one of the command's own options.
    return undefined;
  };

  const [firstParam] = Object.keys(params);
  if (firstParam) {
    const argument = `[${firstParam}${isListParam(params[firstParam]) ? '...' : ''}]`;
    command.argument(argument, `the same as --${firstParam}`, createSetter(firstParam));
  }
  if (fires_at)
    command.option('--in <duration>', `set ${fires_at} to this long from now`, (text) =>
      createSetter(fires_at)(parseDurationArgument(text)),
    );
  command.option('--param <name=value>', 'set any parameter by name (repeatable)', (pair) => {
    const [name, value] = parsePairArgument(pair);
    return createSetter(name)(value);
  });

  const reservedFlags = new Set(['--help', ...command.options.map((option) => option.long)]);
  const descriptions = new Map(listPublicParams(template).map((param) => [param.name, describePublicParam(param)]));
  for (const [name, param] of Object.entries(params)) {
    // Commander reads `--no-x` as a negation, and cannot name a flag that starts or ends with a dash.
    const kebabName = /^(?!no_)[a-z0-9]+(_[a-z0-9]+)+$/.test(name) ? name.replaceAll('_', '-') : name;
    for (const flag of new Set([`--${kebabName}`, `--${name}`])) {
      if (reservedFlags.has(flag)) continue;
      const option = new Option(
        `${flag} <${formatPlaceholder(param)}>`,
        escapeLine(descriptions.get(name) ?? ''),
      ).argParser((value) => {
        // An unset shell variable must not silently remove a guard such as --fail-on.
        if (value === '' && isListParam(param)) throw new InvalidArgumentError('It must not be empty.');
        return createSetter(name)(value);
      });
      command.addOption(option.hideHelp(flag !== `--${kebabName}` || !descriptions.has(name)));
    }
  }
  return values;
}
