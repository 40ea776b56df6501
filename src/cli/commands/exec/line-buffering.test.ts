import { expect, it } from 'vitest';
import { parseInvocation } from './invocation.ts';
import { enableLineBuffering } from './line-buffering.ts';

it.each([[['make', 'test']], [['cd build && ctest']], [['nice', '/usr/bin/ninja']], [['ASAN_OPTIONS=a=1 ./test']]])(
  'preloads no library for %j',
  (argv) => {
    const invocation = parseInvocation(argv, { PATH: process.env.PATH });

    expect(enableLineBuffering(invocation)).toEqual({
      ...invocation,
      env: { ...invocation.env, PYTHONUNBUFFERED: '1' },
    });
  },
);
