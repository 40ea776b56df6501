import { askChoice, confirmCard } from '../../terminal/prompts.ts';
import { printToStderr } from '../../terminal/output.ts';
import type { InitPlan } from './init-plan.ts';

const QUESTION = 'Set Heed up like this?';

/** Asks one question, and returns the part of `plan` that the operator accepts. Rejects if they accept none. */
export async function askConsent(plan: InitPlan, description: string): Promise<InitPlan> {
  const hasConnections = Boolean(plan.harnesses?.connections.length);
  const hasToken = plan.githubToken !== undefined;
  if (!hasConnections && !hasToken) {
    await confirmCard(description, QUESTION);
    return plan;
  }
  const choices = [
    { label: 'Yes', value: plan },
    hasConnections && { label: 'Yes, but connect no harness', value: { ...plan, harnesses: undefined } },
    hasToken && {
      label: 'Yes, but store no token (GitHub watches are slower)',
      value: { ...plan, githubToken: undefined },
    },
    hasConnections &&
      hasToken && { label: 'Yes, but do neither', value: { ...plan, harnesses: undefined, githubToken: undefined } },
  ];
  printToStderr(`\n${description}`);
  return askChoice(
    QUESTION,
    choices.filter((choice) => choice !== false),
  );
}
