// Turns the sources in flows/ into the starter procedures that fit a checkout.
import type { ForgeName } from '../../../contract/forges.ts';
import type { Bundle, ProcedureRecord } from '../../../contract/procedure.ts';
import { toJson } from '../../../core/json.ts';
import { readBuiltFile } from '../../../core/retained-files.ts';
import { validateBundle } from '../../format/validate.ts';

/** `git` is a repository with no remote on a known forge. */
export type Hosting = ForgeName | 'git' | 'none';

export interface StarterOptions {
  hosting: Hosting;
  changelog: string;
  testCommand: string[] | undefined;
}

const FEATURES = ['tests', 'forge', 'git'] as const;
type Feature = (typeof FEATURES)[number];

type StepFields = Record<string, unknown>;
type StepSource = StepFields & { use?: string; without?: Partial<Record<Feature, StepFields | null>> };

type StarterHeader = Pick<ProcedureRecord, 'flow_id' | 'updated'>;

interface StarterSources {
  sharedSteps: Record<string, StepSource>;
  starters: { flow: StarterHeader; steps: StepSource[] }[];
}

const HOSTING_PLACEHOLDERS: Record<Hosting, Record<string, string>> = {
  github: {
    PULL_REQUEST: 'pull request',
    CREATE_COMMAND: '{ echo SUMMARY; heed flow run report; } | gh pr create --title TITLE --body-file -',
    UPDATE_COMMAND: 'gh pr edit --body-file -',
  },
  gitlab: {
    PULL_REQUEST: 'merge request',
    CREATE_COMMAND: 'glab mr create --yes --title TITLE --description "$(echo SUMMARY; heed flow run report)"',
    UPDATE_COMMAND: 'glab mr update --description',
  },
  git: { PULL_REQUEST: 'change' },
  none: { PULL_REQUEST: 'change' },
};

export const HOSTINGS = Object.keys(HOSTING_PLACEHOLDERS) as Hosting[];

/** Returns no step if a missing feature omits it. */
function expandStep({ use, ...fields }: StepSource, { sharedSteps }: StarterSources, missingFeatures: Feature[]) {
  const { without, ...step } = { ...(use === undefined ? {} : sharedSteps[use]), ...fields };
  const overrides = missingFeatures.map((feature) => without?.[feature]);
  return overrides.includes(null) ? [] : [Object.assign(step, ...overrides) as StepFields];
}

function fillPlaceholders(document: unknown, { hosting, changelog, testCommand }: StarterOptions): unknown {
  const texts: Record<string, string> = { ...HOSTING_PLACEHOLDERS[hosting], CHANGELOG: changelog };
  return JSON.parse(toJson(document), (_key, value: unknown) => {
    if (value === '$TEST_COMMAND') return testCommand;
    if (value === '$HAS_GIT') return hosting !== 'none';
    return typeof value === 'string'
      ? value.replace(/\$([A-Z_]+)/g, (text, name: string) => texts[name] ?? text)
      : value;
  });
}

const readSources = (): StarterSources => JSON.parse(readBuiltFile('flows.json').toString()) as StarterSources;

export const listStarterHeaders = (): StarterHeader[] => readSources().starters.map(({ flow }) => flow);

export function buildStarter(flowId: string, options: StarterOptions): Bundle {
  const { hosting, testCommand } = options;
  const sources = readSources();
  const hasFeature: Record<Feature, boolean> = {
    tests: testCommand !== undefined,
    forge: hosting !== 'git' && hosting !== 'none',
    git: hosting !== 'none',
  };
  const missingFeatures = FEATURES.filter((feature) => !hasFeature[feature]);
  const source = sources.starters.find(({ flow }) => flow.flow_id === flowId);
  const steps = source?.steps.flatMap((step) => expandStep(step, sources, missingFeatures));
  // Each source has its own `updated`, so the current time is not used.
  return validateBundle(fillPlaceholders({ flow: source?.flow, steps }, options), 0);
}
