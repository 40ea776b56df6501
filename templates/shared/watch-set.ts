import { describeDuration } from '../../src/core/duration.ts';
import { failWatch, resolveWatch, truncateText } from './report.ts';

const MAX_NOTE_LENGTH = 200;
/** A younger result is reported without its age. */
const MIN_REPORTED_AGE_MS = 60_000;

function describeMember({ id, fails_set, result, note }: SetMember): string[] {
  if (!result) return fails_set ? [] : [`[unfinished] ${id}: you will hear no more of it`];
  const ageMs = Date.now() - (result.at ?? Date.now());
  const ageText = ageMs < MIN_REPORTED_AGE_MS ? '' : `, ${describeDuration(ageMs)} ago`;
  return [
    `[${result.outcome}] ${result.title} (${id}${ageText})`,
    ...(note ? [`  Your note: ${truncateText(note, MAX_NOTE_LENGTH)}`] : []),
  ];
}

/** `decider` is the member whose result ended the set. Its notice is quoted in full. */
function resolveSet(outcome: 'met' | 'failed', title: string, members: SetMember[], decider?: SetMember) {
  const others = members.filter((member) => member !== decider);
  const quoteBody = (member: SetMember): string[] =>
    member.result?.body ? [`\nFrom ${member.id}:`, member.result.body] : [];
  return resolveWatch(outcome, {
    title,
    lines: [
      ...(decider ? [...describeMember(decider), ...(decider.result?.body ? [decider.result.body] : [])] : []),
      ...others.flatMap(describeMember),
      ...others.flatMap(quoteBody),
    ],
    isLong: true,
    data: { watches: Object.fromEntries(members.map(({ id, result }) => [id, result?.outcome ?? null])) },
  });
}

/** The check of the `all` and `any` templates. */
export async function checkWatchSet(mode: 'all' | 'any'): Promise<string> {
  // Finished members come first, in the order of their results.
  const members = await agent.members();
  const awaited = members.filter((member) => !member.fails_set);
  if (awaited.length === 0) return failWatch('it has no members');
  const fatal = members.find((member) => member.fails_set && member.result);
  if (fatal?.result) return resolveSet('failed', `The set has failed: ${fatal.result.title}`, members, fatal);

  const decider = awaited.find(({ result }) => result && (mode === 'any' || result.outcome !== 'met'));
  if (decider?.result) {
    const { outcome, title } = decider.result;
    const prefix = mode === 'any' ? `First of ${awaited.length}` : `One of ${awaited.length} has failed`;
    return resolveSet(outcome === 'met' ? 'met' : 'failed', `${prefix}: ${title}`, members, decider);
  }
  const unfinished = awaited.filter((member) => !member.result);
  if (unfinished.length === 0)
    return resolveSet(
      'met',
      `${awaited.length === 1 ? 'The watch was' : `All ${awaited.length} watches were`} met`,
      members,
    );

  // Failing the check makes Heed tell a caller that waits for the set alone.
  const stalled = members.find((member) => member.problem);
  if (stalled) throw new Error(`${stalled.id} is ${stalled.problem}`);
  return `waiting for ${unfinished.map(({ id }) => id).join(', ')}`;
}
