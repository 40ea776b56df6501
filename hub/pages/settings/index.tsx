import type { ComponentType } from 'preact';
import type { OperationName } from '../../../src/contract/operations/index.ts';
import { Page, Tabs } from '../../components/index.ts';
import type { PageProps } from '../../lib/router.ts';
import { canCall } from '../../lib/session.ts';
import { CredentialSettings } from './credentials.tsx';
import { GateSettings } from './gates.tsx';
import { HarnessSettings } from './harnesses.tsx';
import { PolicySettings } from './policies.tsx';
import { ProjectSettings } from './projects.tsx';
import { WebhookSettings } from './webhook.tsx';

const TABS: { value: string; label: string; view: ComponentType; operation?: OperationName }[] = [
  { value: '', label: 'Projects', view: ProjectSettings },
  { value: 'credentials', label: 'Credentials', view: CredentialSettings },
  { value: 'webhook', label: 'Webhook', view: WebhookSettings },
  { value: 'gates', label: 'Gates', view: GateSettings },
  { value: 'policies', label: 'Policies', view: PolicySettings },
  { value: 'harnesses', label: 'Harnesses', view: HarnessSettings, operation: 'harness.check' },
];

export default function SettingsPage({ query }: PageProps) {
  const tabs = TABS.filter(({ operation }) => !operation || canCall(operation));
  const TabView = tabs.find(({ value }) => value === query['tab'])?.view ?? ProjectSettings;
  return (
    <Page
      title="Settings"
      subtitle={`What agents may reach and do.${canCall('gate.set') ? '' : ' Only an operator can change this.'}`}
    >
      <Tabs name="tab" options={tabs.map(({ value, label }) => [value, label])} />
      <TabView />
    </Page>
  );
}
