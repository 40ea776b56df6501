// What every harness must do. Starting a harness costs more than any check, so the checks share their conversations.
import { it } from 'vitest';
import { MINUTE } from '../../src/core/duration.ts';
import * as delivery from './conformance/delivery.ts';
import * as lifecycle from './conformance/lifecycle.ts';
import * as outages from './conformance/outages.ts';
import * as setup from './conformance/setup.ts';
import { DRIVERS } from './support/drivers.ts';

/** The first two checks open the conversations: `first` and `second` in the main checkout, and `sibling` in a worktree. */
const CHECKS = [
  lifecycle.expectBriefingAtStart,
  lifecycle.expectInheritanceAndResume,
  setup.expectSkillAndToolsOnce,
  setup.expectOnlyOwnHooks,
  delivery.expectOneWakeForEachOwner,
  delivery.expectContextWhileBusy,
  delivery.expectNoNoticeOfSessionlessWatch,
  delivery.expectShortToolResult,
  delivery.expectWakeAfterApiError,
  setup.expectDoctorToReportEachLink,
  outages.expectNoLossAcrossRestart,
  outages.expectTurnWhileDaemonIsHung,
  outages.expectTurnWhileDaemonIsDown,
  lifecycle.expectOneRunReminder,
  delivery.expectNoRepeatedNotice,
  lifecycle.expectCleanExit,
  lifecycle.expectWaitHintWithoutTerminal,
  setup.expectDisconnectToRestoreFiles,
];

/** A check that fails can leave a conversation in a state in which each later check waits for its timeout. */
const MAX_FAILURE_COUNT = 3;

async function expectConformance(scenario) {
  const errors = [];
  for (const check of CHECKS) {
    await check(scenario).catch((error) =>
      errors.push(Object.assign(error, { message: `${check.name}: ${error.message}` })),
    );
    if (errors.length === MAX_FAILURE_COUNT) break;
  }
  if (errors.length > 0) throw new AggregateError(errors, errors.map(({ message }) => message).join('\n'));
}

it.for(DRIVERS)('$name conforms', { timeout: 15 * MINUTE }, async (driver) => {
  await expectConformance(await setup.createScenario(driver));
});
