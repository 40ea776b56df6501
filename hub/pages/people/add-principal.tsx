import { useState } from 'preact/hooks';
import { isPerson, PRINCIPAL_ROLES, type PrincipalRole } from '../../../src/contract/caller.ts';
import { SCOPES, type Scope } from '../../../src/contract/enums.ts';
import { CheckboxGroup, DialogActions, Field, Form, getCheckedValues } from '../../components/index.ts';
import { callOperation } from '../../lib/api.ts';
import { useOperation } from '../../lib/load.ts';
import { currentUser } from '../../lib/session.ts';
import { getVaultLabel, type Vault } from '../../lib/vault-labels.ts';
import { isRevoked, showToken } from './principal-actions.tsx';

const ROLE_DESCRIPTIONS: Record<PrincipalRole, string> = {
  operator: 'A person who decides everything and changes the settings.',
  editor: "A person who approves a project's procedures and signs off steps.",
  viewer: 'A person who reads, and changes only their personal procedures.',
  agent: 'A program that sets watches and follows procedures for its owner.',
  core: 'A service that registers templates and publishes events.',
};

function OwnerField() {
  // People's ids sort before those of agents and services, so the first page has them.
  const principals = useOperation('principal.list', {}, { isLive: false }).data?.principals ?? [];
  return (
    <Field label="Owner" hint="The agent can read its owner's personal procedures.">
      <select name="owner" required>
        {principals
          .filter((principal) => isPerson(principal.role) && !isRevoked(principal))
          .map(({ id, name }) => (
            <option key={id} value={id} selected={id === currentUser.value?.id}>
              {name}
            </option>
          ))}
      </select>
    </Field>
  );
}

export function AddPrincipalForm({ vaults, onClose }: { vaults: Vault[]; onClose: () => void }) {
  const [role, setRole] = useState<PrincipalRole>('editor');
  const hasLimits = role !== 'core' && role !== 'operator';
  async function addPrincipal(fields: Record<string, string>, form: HTMLFormElement): Promise<void> {
    const name = fields['name']?.trim() ?? '';
    const limits = hasLimits && {
      vaults: getCheckedValues(form, 'vaults'),
      scopes: getCheckedValues(form, 'scopes') as Scope[],
    };
    const { token } = await callOperation('principal.add', { name, role, owner: fields['owner'], ...limits });
    onClose();
    showToken({ name, role }, token);
  }
  return (
    <Form onSubmit={addPrincipal}>
      <Field label="Name">
        <input name="name" required autocomplete="off" />
      </Field>
      <Field label="Role" hint={ROLE_DESCRIPTIONS[role]}>
        <select name="role" value={role} onChange={(event) => setRole(event.currentTarget.value as PrincipalRole)}>
          {PRINCIPAL_ROLES.map((option) => (
            <option>{option}</option>
          ))}
        </select>
      </Field>
      {role === 'agent' && <OwnerField />}
      {hasLimits && (
        <>
          <CheckboxGroup
            name="vaults"
            label="Projects"
            options={vaults.map((vault) => [vault.vault_id, getVaultLabel(vault)])}
            checkedValues={['default']}
          />
          <CheckboxGroup
            name="scopes"
            label="Scopes of procedures"
            options={SCOPES.map((scope) => [scope, scope])}
            checkedValues={SCOPES}
          />
        </>
      )}
      <DialogActions onCancel={onClose}>
        <button class="primary">Add</button>
      </DialogActions>
    </Form>
  );
}
