import { expect, it } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../core/duration.ts';
import { RateLimitQuota, selectQuotaPolicy } from './quota.ts';

const NOW = Date.parse('2027-03-01T00:00:00Z');
const GITLAB_REQUEST = { method: 'GET', credential: 'gitlab:git.example.test' };

const buildGitlabHeaders = (limit, untilResetMs) => ({
  'ratelimit-limit': String(limit),
  'ratelimit-remaining': String(limit - 1),
  'ratelimit-reset': String((NOW + untilResetMs) / SECOND),
});

it.each([
  ["GitHub's GraphQL points", { method: 'POST', credential: 'github' }, [{}], 5000],
  ["GitLab's 2,000 a minute", GITLAB_REQUEST, [buildGitlabHeaders(2000, MINUTE)], 120_000],
  ["GitLab's 100 a minute with 5,000 an hour", GITLAB_REQUEST, [buildGitlabHeaders(100, MINUTE)], 5000],
  [
    "GitLab's 5,000 an hour, also near the reset",
    GITLAB_REQUEST,
    [buildGitlabHeaders(5000, HOUR), buildGitlabHeaders(5000, SECOND)],
    5000,
  ],
])('polls any number of URLs within 5%% of %s', (_description, request, responseHeaders, hourlyLimit) => {
  const quota = new RateLimitQuota(selectQuotaPolicy(request), false);
  for (const headers of responseHeaders) quota.recordResponse(200, headers, '', NOW);
  for (const urlCount of [1, 6, 500]) {
    quota.probedUrlCount = urlCount;
    expect((urlCount * HOUR) / quota.minProbePeriodMs).toBeLessThan(hourlyLimit * 0.05);
  }
});
