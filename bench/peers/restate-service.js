// W1 as a Restate virtual object with minimal overhead: the notice is the call's durable reply, not a second call.
import { stat } from 'node:fs/promises';
import * as restate from '@restatedev/restate-sdk';

const [port, path] = process.argv.slice(2);

async function run(context) {
  const count = ((await context.get('count')) ?? 0) + 1;
  const size = await context.run(async () => (await stat(path)).size);
  context.set('count', count);
  return { count, size };
}

await restate.serve({ port: Number(port), services: [restate.object({ name: 'w1', handlers: { run } })] });
