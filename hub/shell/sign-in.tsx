import { signIn } from '../lib/api.ts';
import { Field, Form } from '../components/index.ts';
import { Logo } from './logo.tsx';

export function SignIn() {
  return (
    <main class="sign-in">
      <Logo size={40} />
      <h1>Sign in to Heed</h1>
      <Form onSubmit={({ secret = '', name = '' }) => signIn(secret, name)}>
        <Field label="Passphrase or token">
          <input name="secret" type="password" autocomplete="current-password" required autofocus />
        </Field>
        <Field label="Name" hint="Only with a passphrase, if you are not the first operator.">
          <input name="name" autocomplete="username" />
        </Field>
        <button class="primary">Sign in</button>
      </Form>
      <p class="muted">
        A lost passphrase is replaced with <code>heed passphrase reset</code>.
      </p>
    </main>
  );
}
