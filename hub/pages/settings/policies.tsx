import { CONFIDENCES, FORBIDDABLE_STEP_KINDS } from '../../../src/contract/enums.ts';
import { applyPolicyDefaults, type EffectivePolicy } from '../../../src/contract/vault-policy.ts';
import { escapeLine } from '../../../src/core/text.ts';
import {
  ArrayList,
  AsyncContent,
  Button,
  Checkbox,
  CheckboxGroup,
  DetailRow,
  EmptyState,
  Field,
  FormDialogButton,
  getCheckedValues,
  QueryFilter,
  Section,
  splitList,
} from '../../components/index.ts';
import { callOperation } from '../../lib/api.ts';
import { useOperation } from '../../lib/load.ts';
import { route } from '../../lib/router.ts';
import { getVaultLabel, type Vault } from '../../lib/vault-labels.ts';
import { formatPolicyValue, POLICY_FIELDS, POLICY_HINTS, POLICY_LABELS } from './policy-fields.ts';

function readPolicyForm(fields: Record<string, string>, form: HTMLFormElement): EffectivePolicy {
  return {
    forbid_kinds: getCheckedValues(form, 'forbid_kinds') as EffectivePolicy['forbid_kinds'],
    forbid_capture: 'forbid_capture' in fields,
    session_extraction: 'session_extraction' in fields,
    capture_min_sessions: Number(fields['capture_min_sessions']),
    capture_min_confidence: fields['capture_min_confidence'] as EffectivePolicy['capture_min_confidence'],
    capture_max_per_session: Number(fields['capture_max_per_session']),
    capture_merge_overlap: Number(fields['capture_merge_overlap']),
  };
}

function EditPolicyButton({ vault, policy }: { vault: Vault; policy: EffectivePolicy }) {
  async function savePolicy(fields: Record<string, string>, form: HTMLFormElement): Promise<string> {
    const editedPolicy = readPolicyForm(fields, form);
    const changedFields = POLICY_FIELDS.filter(
      (field) => formatPolicyValue(editedPolicy[field]) !== formatPolicyValue(policy[field]),
    );
    if (changedFields.length === 0) return 'Nothing was changed.';
    await callOperation('vault.policy', {
      vault_id: vault.vault_id,
      ...Object.fromEntries(changedFields.map((field) => [field, editedPolicy[field]])),
    });
    return 'The policy is saved.';
  }
  return (
    <FormDialogButton
      label="Edit the policy"
      title={`Edit the policy of ${getVaultLabel(vault)}`}
      operation="vault.policy"
      submitLabel="Save"
      onSubmit={savePolicy}
    >
      <CheckboxGroup
        name="forbid_kinds"
        label={POLICY_LABELS.forbid_kinds}
        options={FORBIDDABLE_STEP_KINDS.map((kind) => [kind, kind])}
        checkedValues={policy.forbid_kinds}
      />
      <fieldset>
        <legend>Capture</legend>
        {(['forbid_capture', 'session_extraction'] as const).map((field) => (
          <Checkbox name={field} isChecked={policy[field]}>
            {POLICY_LABELS[field]}
          </Checkbox>
        ))}
      </fieldset>
      <div class="settings-field-grid">
        {(['capture_min_sessions', 'capture_max_per_session', 'capture_merge_overlap'] as const).map((field) => (
          <Field label={POLICY_LABELS[field]}>
            <input name={field} type="number" step="any" required defaultValue={String(policy[field])} />
          </Field>
        ))}
        <Field label={POLICY_LABELS.capture_min_confidence}>
          <select name="capture_min_confidence">
            {CONFIDENCES.map((confidence) => (
              <option selected={confidence === policy.capture_min_confidence}>{confidence}</option>
            ))}
          </select>
        </Field>
      </div>
    </FormDialogButton>
  );
}

function VaultPolicy({ vault }: { vault: Vault }) {
  const { vault_id, policy: storedPolicy, tools } = vault;
  const policy = applyPolicyDefaults(storedPolicy);
  const allowToolsButton = (
    <FormDialogButton
      label="Allow tools"
      title={`Allow tools in ${getVaultLabel(vault)}`}
      operation="vault.allow"
      submitLabel="Allow"
      onSubmit={(fields) =>
        callOperation('vault.allow', { vault_id, tools: splitList(fields['tools']) }).then(() => 'Allowed.')
      }
    >
      <Field label="Tools" hint="One program or tool on each line. Each import is still reviewed.">
        <textarea name="tools" rows={3} required />
      </Field>
    </FormDialogButton>
  );
  return (
    <>
      <Section title="Policy" actions={<EditPolicyButton vault={vault} policy={policy} />}>
        <ul class="rows">
          {POLICY_FIELDS.map((field) => (
            <DetailRow title={POLICY_LABELS[field]} detail={POLICY_HINTS[field]}>
              {formatPolicyValue(policy[field])}
            </DetailRow>
          ))}
        </ul>
      </Section>
      <Section title="Tools that imported procedures may name" actions={allowToolsButton}>
        <ArrayList items={tools} empty={<p class="card muted">None is allowed.</p>}>
          {(tool) => (
            <DetailRow key={tool} title={<code>{escapeLine(tool)}</code>}>
              <Button
                operation="vault.disallow"
                label={`Remove ${tool}`}
                confirmMessage={`Stop allowing ${tool}?`}
                confirmDetail="Later imports cannot name it. Procedures that are already approved are unchanged."
                onClick={() =>
                  callOperation('vault.disallow', { vault_id, tools: [tool] }).then(() => `Removed ${tool}.`)
                }
              >
                Remove
              </Button>
            </DetailRow>
          )}
        </ArrayList>
      </Section>
    </>
  );
}

export function PolicySettings() {
  return (
    <AsyncContent state={useOperation('vault.list', {})}>
      {({ vaults }) => {
        const vault = vaults.find(({ vault_id }) => vault_id === route.value.query['vault']) ?? vaults[0];
        if (!vault) return <EmptyState title="No projects">Each project that you may use has a policy.</EmptyState>;
        return (
          <div class="settings-sections">
            <div class="actions">
              <QueryFilter
                name="vault"
                label="Project"
                options={vaults.map((option) => [option.vault_id, getVaultLabel(option)])}
              />
            </div>
            <VaultPolicy key={vault.vault_id} vault={vault} />
          </div>
        );
      }}
    </AsyncContent>
  );
}
