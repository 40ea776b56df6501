export const PERSON_ROLES = ['operator', 'editor', 'viewer'] as const;
/** The roles that have vaults and scopes. */
export const VAULT_ROLES = [...PERSON_ROLES, 'agent'] as const;
export const PRINCIPAL_ROLES = [...VAULT_ROLES, 'core'] as const;

export type PrincipalRole = (typeof PRINCIPAL_ROLES)[number];

/** `setup` is any process that can read the home before an operator exists. `guest` is unauthenticated. */
export type Role = PrincipalRole | 'setup' | 'guest';

export interface Caller {
  id: string;
  name: string;
  role: Role;
  /** The calling agent's session, which is notified of decisions on its requests. */
  session?: string | undefined;
  /** The hash of the token that authenticated the caller. */
  tokenHash?: string | undefined;
  /** The caller is on another host, so its paths, ports and processes are not the daemon's. */
  remote?: boolean | undefined;
}

export const GUEST: Caller = { id: 'guest', name: 'guest', role: 'guest' };

const AGENT_TOKEN_PREFIX = 'heed_agent_';

/** The prefix contains the role, so a client can keep a person's token out of the environment without a request. */
export const getTokenPrefix = (role: Role): string => `heed_${role}_`;
export const isAgentToken = (text: string): boolean => text.startsWith(AGENT_TOKEN_PREFIX);
export const isToken = (text: string): boolean => /^heed_[a-z]+_[0-9a-f]{48}$/.test(text);

export const isPerson = (role: Role): boolean => PERSON_ROLES.some((personRole) => personRole === role);

export const isAgentId = (id: string): boolean => id.startsWith('agent_');
