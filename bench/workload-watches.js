import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { approvePackage } from './daemon.js';
import { runConcurrently } from './measure.js';

const MAX_WATCHES_PER_AGENT = 100;

/** The content of the file that every run passes to `fs.stat`. */
export const INPUT_CONTENT = 'W1';

export function writeInputFile(directory) {
  const path = join(directory, 'input');
  writeFileSync(path, INPUT_CONTENT);
  return path;
}

/** Approves a template and creates `count` watches, distributed evenly over new agents. */
export async function createWorkloadWatches({ project, operator, addAgents }, count, script, trigger) {
  const path = writeInputFile(project);
  const manifest = JSON.stringify({
    id: 'bench',
    version: 1,
    purpose: 'A workload',
    trigger,
    max_rate: 60_000,
    fs: { read: ['$params.path'] },
    sinks: [{ agent: '$self', digest_max: 'wake' }],
    params: { key: { type: 'string', max_bytes: 16 }, path: { type: 'path', under: [project] } },
    template: { max_per_agent: MAX_WATCHES_PER_AGENT, max_lifetime: '1d' },
  });
  await approvePackage(operator, { script, manifest });
  const agents = await addAgents(Math.ceil(count / MAX_WATCHES_PER_AGENT));
  const watches = Array.from({ length: count });
  await runConcurrently(count, 200, async (key) => {
    const owner = agents[key % agents.length];
    const { flow_id } = await owner('flow.instantiate', {
      template: 'bench',
      version: 1,
      params: { key: `k${key}`, path },
      expires_in: '1d',
    });
    watches[key] = { flow_id, owner };
  });
  return { watches, agents };
}
