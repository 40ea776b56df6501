import { expect, it } from 'vitest';
import { generateToken } from '../access/tokens.ts';
import { redactSecrets, scanForSecrets } from './secret-patterns.ts';

const RANDOM = 'a1B2'.repeat(9);
const COMMIT = '3f2a'.repeat(10);
const RECOVERY_CODE = '0a1b2-c3d4e-5f607-18293-a4b5c-6d7e8';

it.each([
  ['a Heed token inside a word', `x_${generateToken('operator')}`, 'x_[REDACTED]'],
  ['a recovery code', `use ${RECOVERY_CODE}.`, 'use [REDACTED].'],
  ['a retyped recovery code', RECOVERY_CODE.toUpperCase().replaceAll('-', ' '), '[REDACTED]'],
  ['a webhook signing secret', `whsec_${RANDOM}`, '[REDACTED]'],
  ['the value of a flag', `deploy --auth-token '${RANDOM}' now`, "deploy --auth-token '[REDACTED]' now"],
  ['the value of a variable', `env API_KEY=${RANDOM} make`, 'env API_KEY=[REDACTED] make'],
  ['a secret key', 'env SECRET_KEY=a8f3k29dk3ls93kd02lsk39d true', 'env SECRET_KEY=[REDACTED] true'],
  [
    'an AWS secret key with a slash',
    `AWS_SECRET_ACCESS_KEY=abcDEF/${RANDOM.slice(3)}`,
    'AWS_SECRET_ACCESS_KEY=[REDACTED]',
  ],
  ['a UUID after a key', 'token: 123e4567-e89b-12d3-a456-426614174000', 'token: [REDACTED]'],
  ['a password in a URL', 'psql postgres://app:hunter22@db/app', 'psql postgres://app:[REDACTED]@db/app'],
  ["a password after curl's -u", 'curl -u bot:hunter2hunter2 /api', 'curl -u bot:[REDACTED] /api'],
  ['the body of a private key', `-----BEGIN PRIVATE KEY-----\n${RANDOM}\n${RANDOM}\nok`, '[REDACTED]\nok'],
  ['each of several secrets', `ghp_${RANDOM} npm_${RANDOM} ghp_${RANDOM}`, '[REDACTED] [REDACTED] [REDACTED]'],
])('redacts %s, and accepts the result', (_title, text, expected) => {
  expect(redactSecrets(text)).toBe(expected);
  expect(scanForSecrets(expected).secretKind).toBeUndefined();
});

it.each([
  `git checkout ${COMMIT}`,
  `git:/srv/token-service@${COMMIT}`,
  `sha256:${'9c1e'.repeat(16)}`,
  `/var/cache/secrets/${COMMIT}/report 2.txt`,
  '123e4567-e89b-12d3-a456-426614174000',
  'fix token: oauth2-refresh-rotation broke',
  'Secret: my-app-db-credentials-v2 is mounted',
  'Use Bearer authentication-for-v2-endpoints',
  'pytest --db-password test-password-123',
  'kill 10001 10002 10003 10004 10005 10006',
  'gcloud secrets versions access --secret billing-database-2027',
  'deploy --token-file /run/keys/deploy2027.txt --token $DEPLOY_TOKEN',
  'curl -u "$USER:$TOKEN" /api',
  'docker run -u 1000:100000 app',
  'heed approve tray_e6b5e9117c --token-stdin',
])('finds no secret in %s', (text) => {
  expect(scanForSecrets(text)).toEqual({ redactedText: text, secretKind: undefined });
});
