import { LIST_SEPARATOR } from '../../contract/list-param.ts';
import { isRefusal } from '../../contract/refusal.ts';
import type { Json } from '../../core/json.ts';
import { addListener } from './listener.ts';
import type { ResolverContext, TemplateResolver } from './resolver.ts';

/** Returns the time until the last of a set's watches expires. */
async function getMembersLifetimeMs(values: Record<string, Json>, { call }: ResolverContext): Promise<number> {
  const { watches } = values;
  const watchIds = typeof watches === 'string' ? watches.split(LIST_SEPARATOR).filter(Boolean) : [];
  let lastExpiry = 0;
  for (const flow_id of watchIds) {
    try {
      lastExpiry = Math.max(lastExpiry, (await call('flow.get', { flow_id })).expires_at ?? 0);
    } catch (error) {
      // Setting the watch reports a bad id.
      if (isRefusal(error, 'not_found', 'invalid_params')) break;
      throw error;
    }
  }
  return lastExpiry - Date.now();
}

export const watchSetResolver: TemplateResolver = {
  appliesTo: (template) => template.bundled && ['all', 'any'].includes(template.package),
  resolve(inputValues, context) {
    const values = { ...inputValues };
    // A model may give the ids as JSON text, or separated by commas.
    for (const name of ['watches', 'fail_on'])
      if (typeof values[name] === 'string')
        values[name] = values[name].match(/[^\s",[\]]+/g)?.join(LIST_SEPARATOR) ?? '';
    return addListener(values, context);
  },
  getMinLifetimeMs: getMembersLifetimeMs,
};
