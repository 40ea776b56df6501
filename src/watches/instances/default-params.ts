import type { ParamDeclarations } from '../../contract/params.ts';
import type { Json } from '../../core/json.ts';
import { normalizeParamInput } from './param-input.ts';

export interface ParamEnvironment {
  /** The base of relative paths. Undefined for a client on another machine. */
  workingDirectory: string | undefined;
  /** Returns the default of a `repo` parameter that declares none. */
  findCheckout(workingDirectory: string): string | undefined;
  now: number;
}

/**
 * Converts `rawValues` to the form that the daemon takes, and adds the defaults that depend on the working directory.
 * A parameter whose raw value is an explicit undefined is omitted and gets no default.
 */
export function completeParams(
  declarations: ParamDeclarations,
  rawValues: Record<string, Json | undefined>,
  environment: ParamEnvironment,
): Record<string, Json> {
  const { workingDirectory, now } = environment;
  const inputs = { ...rawValues };
  for (const [name, param] of Object.entries(declarations)) {
    const needsCheckout = param.type === 'repo' && param.default === undefined && !Object.hasOwn(inputs, name);
    if (needsCheckout && workingDirectory) inputs[name] = environment.findCheckout(workingDirectory);
  }
  return Object.fromEntries(
    Object.entries(inputs).flatMap(([name, value]): [string, Json][] => {
      if (value === undefined) return [];
      const param = Object.hasOwn(declarations, name) ? declarations[name] : undefined;
      return [[name, param ? normalizeParamInput(name, param, value, workingDirectory, now) : value]];
    }),
  );
}
