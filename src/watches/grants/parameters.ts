import { describeParamConstraint, describeParam } from '../../contract/describe-param.ts';
import type { Manifest } from '../../contract/manifest.ts';
import type { ParamDeclaration } from '../../contract/params.ts';
import { findPlaceholders } from '../../contract/placeholders.ts';
import { resolveRoot } from '../../core/broad-root.ts';
import { parseDurationOrThrow } from '../../core/duration.ts';
import { isInside } from '../../core/paths.ts';
import type { GrantModule } from './grant-module.ts';

/** Whether `previous` accepts every value that `param` accepts. */
function isCoveredBy(param: ParamDeclaration, previous: ParamDeclaration): boolean {
  switch (param.type) {
    case 'path':
    case 'repo':
      if (previous.type !== param.type) return false;
      // An empty `under` means the agent's allowed directories, which no list of roots covers.
      if (param.under.length === 0) return previous.under.length === 0;
      return param.under.every((root) =>
        previous.under.some((previousRoot) => isInside(resolveRoot(root), resolveRoot(previousRoot))),
      );
    case 'url':
      return previous.type === 'url' && new Set(param.hosts).isSubsetOf(new Set(previous.hosts));
    case 'enum':
      return previous.type === 'enum' && new Set(param.values).isSubsetOf(new Set(previous.values));
    case 'duration':
      return (
        previous.type === 'duration' &&
        parseDurationOrThrow(param.min) >= parseDurationOrThrow(previous.min) &&
        parseDurationOrThrow(param.max) <= parseDurationOrThrow(previous.max)
      );
    case 'integer':
      return previous.type === 'integer' && param.min >= previous.min && param.max <= previous.max;
    case 'string':
      return previous.type === 'string' && param.max_bytes <= previous.max_bytes && !previous.list === !param.list;
    case 'timestamp':
      return (
        previous.type === 'timestamp' &&
        parseDurationOrThrow(param.max_ahead) <= parseDurationOrThrow(previous.max_ahead)
      );
  }
}

function diffParameters(previous: Manifest, next: Manifest): string[] {
  const previousParams = new Map(Object.entries(previous.params ?? {}));
  // The fs, git and net modules compare the bounds of the parameters in their grants.
  const grantParamNames = new Set(
    findPlaceholders({ fs: next.fs, git: next.git, net: next.net }).map(({ param }) => param),
  );
  return Object.entries(next.params ?? {}).flatMap(([name, param]) => {
    const previousParam = previousParams.get(name);
    if (grantParamNames.has(name) || (previousParam && isCoveredBy(param, previousParam))) return [];
    return `params.${name}: ${describeParamConstraint(param)}, was ${previousParam ? describeParamConstraint(previousParam) : 'not declared'}`;
  });
}

export const paramsModule: GrantModule = {
  section: 'parameters',
  describe: ({ params = {} }) =>
    Object.entries(params).map(
      ([name, param]) => `${name} (${param.type}${param.internal ? ', internal' : ''}): ${describeParam(param)}`,
    ),
  diff: diffParameters,
};
