import { join } from 'node:path';
import { writeTestFile, createTestRepo } from './files.ts';
import { createTestDaemon } from './test-daemon.ts';

/** Initializes a repository at `path` as a project with a `.env` file. */
export async function addProject(heed, path, repo = createTestRepo(path)) {
  const { agent_id } = await heed.operator('project.init', { project: path, starters: false });
  const agent = heed.createCaller('agent', agent_id);
  const [{ project_id, vault_id }] = (await agent('project.list')).projects;
  const logDirectory = join(`${heed.home}-logs`, project_id);
  return {
    ...repo,
    agent,
    vault_id,
    secretFile: writeTestFile(join(path, '.env'), `SECRET=${path}\n`),
    logFile: writeTestFile(join(logDirectory, 'build.run_0123456789ab.log'), `built ${path}\n`),
  };
}

/** A daemon with the sibling projects `first` and `second`. */
export async function createTwoProjects(options = {}) {
  const heed = await createTestDaemon({ realTime: true, ...options });
  const first = await addProject(heed, heed.root);
  const second = await addProject(heed, join(heed.baseDirectory, 'second'));
  const setWatch = async ({ agent }, template, params) => {
    const { version } = (await agent('package.list')).packages.find((listed) => listed.package === template);
    return heed.createWatch(params, { template, version }, agent);
  };
  return {
    heed,
    first,
    second,
    setWatch,
    /** Waits for a line that the file does not have yet, so the watch stays live. */
    watchFile: (project, path) => setWatch(project, 'file', { path, until: 'contains', text: 'DONE' }),
    allow: ({ vault_id }, ...roots) => heed.operator('bounds.allow', { roots, vault_id }),
  };
}
