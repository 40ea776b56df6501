import { readPidNamespaceId } from '../../core/process-info.ts';
import type { TemplateResolver } from './resolver.ts';

/** Reports the client's pid namespace, because the daemon cannot tell which one the client's pid comes from. */
export const processResolver: TemplateResolver = {
  appliesTo: (template) => template.bundled && template.package === 'process',
  resolve: async (values) => ({ ...values, namespace: readPidNamespaceId() }),
};
