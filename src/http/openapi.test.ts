import { expect, it } from 'vitest';
import * as z from 'zod';
import { createTestDaemon } from '../../test/support/test-daemon.ts';
import { DAY } from '../core/duration.ts';
import { buildOpenApiDocument } from './openapi.ts';

// @contract Lifecycle events
it('declares the four lifecycle events, with schemas that their recorded bodies match', async () => {
  const { installTemplate, agent, advanceClock, store } = await createTestDaemon();
  await installTemplate();
  const request = { template: 'probe', version: 1, params: {} };
  const { flow_id } = await agent('flow.instantiate', { ...request, expires_in: '1h' });
  await agent('flow.instantiate', { ...request, expires_in: '2h' });
  await advanceClock(DAY);
  await agent('flow.instance.end', { flow_id });
  const rows = await store.read((db) => db.selectFrom('outbox').select(['name', 'body']).execute());
  const document = buildOpenApiDocument();

  expect(document['x-events'].map(({ name }) => name).toSorted()).toEqual(rows.map(({ name }) => name).toSorted());
  expect(document['x-events'][0].subject).toBe('ck.{account}.event.basal.flow_instance_created.v1');
  for (const { name, body } of rows)
    expect(z.fromJSONSchema(document.components.schemas[name]).safeParse(JSON.parse(body)).error).toBeUndefined();
});

it('describes params as an object', () => {
  const { requestBody } = buildOpenApiDocument().paths['/api/v1/ops/flow.instantiate'].post;
  expect(requestBody.content['application/json'].schema.properties.params).toMatchObject({ type: 'object' });
});
