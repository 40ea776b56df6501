import { MANIFEST_DEFAULTS } from '../../contract/manifest.ts';
import { parseDurationOrThrow } from '../../core/duration.ts';
import { diffLimit, type GrantModule, type Limit } from './grant-module.ts';

const toCountLimit = (label: number | undefined): Limit => ({ label, size: label ?? Infinity });
const toDurationLimit = (label: string | undefined): Limit => ({
  label,
  size: label ? parseDurationOrThrow(label) : Infinity,
});

export const templateModule: GrantModule = {
  section: 'limits',
  describe: ({ template }) =>
    template
      ? [
          `max_per_agent: ${template.max_per_agent} live watches for each agent`,
          `max_live: ${template.max_live ? `${template.max_live} in all` : 'no limit across agents'}`,
          `max_lifetime: ${template.max_lifetime}`,
        ]
      : [],
  diff: ({ template: previous }, { template: next }) => [
    // Agents cannot create instances of a package that is not a template.
    ...diffLimit('max_per_agent', previous?.max_per_agent, next?.max_per_agent, (label) => ({
      label,
      size: label ?? 0,
    })),
    ...diffLimit('max_live', previous?.max_live, next?.max_live, toCountLimit),
    ...diffLimit('max_lifetime', previous?.max_lifetime, next?.max_lifetime, toDurationLimit),
  ],
};

export const deadlineModule: GrantModule = {
  section: 'limits',
  describe: ({ deadline = MANIFEST_DEFAULTS.deadline }) => [`deadline: ${deadline} for each check`],
  diff: (previous, next) =>
    diffLimit('deadline', previous, next, ({ deadline = MANIFEST_DEFAULTS.deadline }) => toDurationLimit(deadline)),
};

export const stateEpochModule: GrantModule = {
  section: 'limits',
  describe: ({ state_epoch = MANIFEST_DEFAULTS.state_epoch }) => [`state_epoch: ${state_epoch}`],
  // A new epoch allows nothing more. The card warns separately that it clears stored values.
  diff: () => [],
};
