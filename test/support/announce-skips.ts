import { canMount, canObeyPermissions } from './privileges.ts';
import { hasFixtures, missingPrograms } from './programs.ts';

export default function setup() {
  if (process.env.HEED_TEST_EVERYTHING && missingPrograms.length > 0) {
    throw new Error(`HEED_TEST_EVERYTHING is set, but these cannot be tested: ${missingPrograms.join('; ')}`);
  }
  const skipped = [
    ...missingPrograms,
    ...(hasFixtures ? [] : ['external test vectors (needs ../shared/fixtures)']),
    ...(canMount ? [] : ['a full disk (needs permission to mount)']),
    ...(canObeyPermissions ? [] : ['a read-only home (as root, needs setpriv)']),
  ];
  return () => skipped.forEach((description) => console.log(`Skipped: ${description}`));
}
