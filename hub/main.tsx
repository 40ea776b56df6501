import { render } from 'preact';
import { SecretDialog } from './components/index.ts';
import { toast } from './lib/actions.ts';
import { csrfToken, pollChanges } from './lib/api.ts';
import { route, startRouter } from './lib/router.ts';
import { findPageRoute } from './routes.ts';
import { loadPage } from './shell/page-outlet.tsx';
import { Shell } from './shell/shell.tsx';
import { registerShortcuts } from './shell/shortcuts.ts';
import { SignIn } from './shell/sign-in.tsx';

function App() {
  const message = toast.value;
  return (
    <>
      {csrfToken.value ? <Shell key={csrfToken.value} /> : <SignIn />}
      <SecretDialog />
      <div role="status">{message && <p class={`toast ${message.isError ? 'bad' : ''}`}>{message.text}</p>}</div>
    </>
  );
}

async function startApp(): Promise<void> {
  const firstRoute = findPageRoute(route.value.segments[0]);
  // `PageOutlet` reports a failure.
  await Promise.allSettled([firstRoute && loadPage(firstRoute)]);
  render(<App />, document.body);
  await pollChanges();
}

startRouter();
registerShortcuts();
void startApp();
