import { addListener } from './listener.ts';
import type { TemplateResolver } from './resolver.ts';
import { readDurationMs } from './validation.ts';

export const intervalResolver: TemplateResolver = {
  appliesTo: (template) => template.bundled && template.package === 'interval',
  resolve: addListener,
  getMinLifetimeMs: async ({ every }) => readDurationMs(every),
};
