import { listCredentials } from '../access/credentials.ts';
import type { Home } from '../client/home.ts';
import type { Component } from '../core/component.ts';
import { SerialTask } from '../core/serial-task.ts';
import type { Runtime } from '../store/runtime.ts';
import type { Store } from '../store/store.ts';
import type { Config } from './config.ts';
import { saveCredentialVariables } from './saved-environment.ts';

/** The PostgreSQL client reads these in addition to the database URL. */
const POSTGRES_VARIABLES = ['PGUSER', 'PGPASSWORD', 'PGPASSFILE', 'PGSSLMODE', 'PGSSLROOTCERT'];

/** Synchronizes the saved environment with the credentials, so that they work however the daemon is next started. */
export class CredentialSaver implements Component {
  readonly #store: Store;
  readonly #task: SerialTask;

  constructor({ store, log }: Runtime, home: Home, config: Config) {
    this.#store = store;
    this.#task = new SerialTask(
      async () => {
        const names = (await store.read(listCredentials)).flatMap(({ variable }) => variable ?? []);
        saveCredentialVariables(home, [...names, ...(config.database_url ? POSTGRES_VARIABLES : [])], process.env);
      },
      (err) => log.warn({ err }, 'the credential variables could not be saved; retrying'),
    );
  }

  start(): void {
    this.#store.on('secretsChanged', () => this.#task.request());
    this.#task.request();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#task[Symbol.asyncDispose]();
  }
}
