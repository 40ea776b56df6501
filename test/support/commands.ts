import { findTemplate, setWatch } from '../../src/client/set-watch.ts';

/** Records executions of `build` as a supervisor would, and watches them as a client would. */
export function createCommandCalls(agent) {
  return {
    startCommand: (run, fields = {}) => agent('command.start', { name: 'build', run, log: '/log', ...fields }),
    finishCommand: (run, status, fields = {}) =>
      agent('command.finish', { name: 'build', run, status, signal: null, tail: `end of ${run}`, ...fields }),
    async watchCommand(workingDirectory, name = 'build', options = {}) {
      const template = await findTemplate(agent, 'command');
      const { flow_id } = await setWatch(agent, template, { params: { name }, workingDirectory, ...options });
      return agent('flow.get', { flow_id, wait_ms: 30_000 });
    },
  };
}
