import type { ParamDeclaration } from './params.ts';

const describeRoots = (roots: string[]): string =>
  roots.length > 0 ? `under ${roots.join(', ')}` : "in the agent's allowed directories";

/** Describes the values that `param` accepts. Shared by cards, refusals, help and MCP. */
export function describeParamConstraint(param: ParamDeclaration): string {
  switch (param.type) {
    case 'path':
      return `a path ${describeRoots(param.under)}`;
    case 'repo':
      return `a git repository ${describeRoots(param.under)}`;
    case 'url':
      return `an https URL on ${param.hosts.join(', ')}`;
    case 'duration':
      return `a duration from ${param.min} to ${param.max}`;
    case 'integer':
      return `an integer from ${param.min} to ${param.max}`;
    case 'string':
      return `${param.list ? 'a list of texts' : 'text'} of at most ${param.max_bytes} bytes, with no control characters`;
    case 'enum':
      return `one of ${param.values.join(', ')}`;
    case 'timestamp':
      return `a future time at most ${param.max_ahead} ahead`;
  }
}

export function describeParam(param: ParamDeclaration): string {
  const defaultSuffix = param.default === undefined || param.default === '' ? '' : `; default ${param.default}`;
  const constraint = `${describeParamConstraint(param)}${defaultSuffix}`;
  return param.description ? `${param.description} (${constraint})` : constraint;
}
