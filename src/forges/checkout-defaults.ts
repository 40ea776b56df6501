import { FORGES, type ForgeName } from '../contract/forges.ts';
import type { ParamDeclarations } from '../contract/params.ts';
import { Refusal } from '../contract/refusal.ts';
import { toJson, type Json } from '../core/json.ts';
import { buildPushedCheckArgs, listRemotes, PUSH_HINT, rankRemotes } from '../git/remotes.ts';
import { createGitQuery, type GitQuery } from '../git/user-git.ts';
import { getRepoOverride, requireForgeRepo } from './checkout-repo.ts';
import { isLocalRevision } from './local-revision.ts';
import { parsePullNumber } from './pull-number.ts';
import { getPushedBranch, type PushedBranch } from './pushed-branch.ts';
import { CHECKOUT_CONVENTIONS, omitOtherSites, selectForgeRepo } from './remote-sites.ts';
import { listTemplateSites } from './template-aliases.ts';

type Values = Record<string, Json>;

interface Checkout {
  forge: ForgeName;
  git: GitQuery;
  head: string | undefined;
  branch: PushedBranch | undefined;
  /** The pull request whose test merge a CI job has checked out. That commit is no branch's head and has no checks. */
  jobPullNumber: string | undefined;
  /** The pull request whose own ref the branch tracks. The branch's name is then unrelated to it. */
  trackedPullNumber: string | undefined;
}

/** Throws if HEAD is not pushed, because the forge's result would then refer to another commit. */
async function getPushedHead({ forge, git, head, branch }: Checkout): Promise<string> {
  const isPushed = async (commit: string): Promise<boolean> =>
    branch?.isUntracked === true ||
    Boolean(await git(...buildPushedCheckArgs(commit))) ||
    // A detached checkout of a pull request leaves no other record.
    (!branch && (await git('rev-parse', '--verify', '--quiet', 'FETCH_HEAD')) === commit);
  if (head && (await isPushed(head))) return head;
  throw new Refusal(
    'state_conflict',
    `HEAD${head ? ` (${head.slice(0, 10)})` : ''} has not been pushed, so it does not exist on ${FORGES[forge].label}. ${PUSH_HINT}`,
  );
}

const toText = (value: Json | undefined): string => (typeof value === 'string' ? value : toJson(value ?? null));

const isSameRepo = ({ repo }: { repo: string }, values: Values): boolean =>
  repo.toLowerCase() === toText(values['repo']).toLowerCase();

const qualifyBranch = (forge: ForgeName, { repo, name }: PushedBranch): string =>
  `${CHECKOUT_CONVENTIONS[forge].getBranchOwner(repo)}:${name}`;

const isTrackingRepo = ({ branch }: Checkout, values: Values): boolean =>
  !branch?.mergeRepo || isSameRepo({ repo: branch.mergeRepo }, values);

/** The tracked number is that of an unrelated pull request in any other repository. */
function assertTrackingRepo(checkout: Checkout, values: Values): void {
  if (isTrackingRepo(checkout, values)) return;
  const trackedRepo = checkout.branch?.mergeRepo;
  throw new Refusal(
    'param_missing',
    `This branch tracks pull request ${checkout.trackedPullNumber} of ${trackedRepo}, but repo is ${toText(values['repo'])}. Give repo as ${trackedRepo}.`,
    { param: 'repo' },
  );
}

/** A pull request that is specified by number may be the checkout's, and may have just been pushed to. */
function getExpectedHeadValues(checkout: Checkout, values: Values, pullNumber: string): Values {
  const { forge, head = '', branch, trackedPullNumber } = checkout;
  if (trackedPullNumber) return trackedPullNumber === pullNumber && isTrackingRepo(checkout, values) ? { head } : {};
  if (!branch) return {};
  // Without a remote branch, `branch.repo` is only git's default, and the pull request may be from any fork.
  const hasRemoteBranch = branch.remoteTip !== undefined || branch.isUntracked;
  return { branch: hasRemoteBranch ? qualifyBranch(forge, branch) : branch.name, head };
}

async function resolveLocalRevision({ git }: Checkout, ref: string): Promise<string> {
  const commit = await git('rev-parse', '--verify', '--quiet', '--end-of-options', `${ref}^{commit}`);
  if (commit) return commit;
  throw new Refusal('param_out_of_bounds', `ref ${ref} names no commit in this checkout.`, { param: 'ref' });
}

async function getCiDefaults(checkout: Checkout, values: Values): Promise<Values> {
  const { branch, jobPullNumber, trackedPullNumber } = checkout;
  const ref = toText(values['ref'] ?? 'HEAD');
  if (isLocalRevision(ref)) {
    const commit = ref === 'HEAD' ? checkout.head : await resolveLocalRevision(checkout, ref);
    if (commit && commit !== checkout.head) return { ref: commit };
    if (jobPullNumber) return { ref: `#${jobPullNumber}` };
    if (trackedPullNumber) {
      assertTrackingRepo(checkout, values);
      return { ref: `#${trackedPullNumber}`, head: checkout.head ?? '' };
    }
    const head = await getPushedHead(checkout);
    if (!branch || (branch.remoteTip !== head && !branch.isUntracked)) return { ref: head };
    // Results of the same commit on another branch say nothing about this one.
    const branchName = isSameRepo(branch, values) ? branch.name : qualifyBranch(checkout.forge, branch);
    return { ref: head, branch: values['branch'] ?? branchName };
  }
  if (values['head']) return {};
  const pullNumber = parsePullNumber(ref);
  if (pullNumber) return getExpectedHeadValues(checkout, values, pullNumber);
  return ref === branch?.name && !trackedPullNumber ? { head: await getPushedHead(checkout) } : {};
}

async function getPullDefaults(checkout: Checkout, values: Values): Promise<Values> {
  const { forge, branch, jobPullNumber, trackedPullNumber } = checkout;
  // A watch on activity omits `head`, so that its id, and therefore its cursor, is stable across pushes.
  const dependsOnHead = ['approved', 'mergeable', 'merged'].includes(toText(values['until']));
  const needsCommit = values['until'] === 'reviewed';
  const getHeadValues = (head: string): Values => {
    if (needsCommit) return { commit: values['commit'] ?? head };
    return dependsOnHead ? { head } : {};
  };
  if (values['head']) return {};
  if (values['number']) return dependsOnHead ? getExpectedHeadValues(checkout, values, toText(values['number'])) : {};
  if (values['branch']) return {};
  if (jobPullNumber) return { number: Number(jobPullNumber) };
  if (trackedPullNumber) {
    assertTrackingRepo(checkout, values);
    return { number: Number(trackedPullNumber), ...getHeadValues(checkout.head ?? '') };
  }
  const head = await getPushedHead(checkout);
  if (!branch) return needsCommit ? getHeadValues(head) : { head };
  return { branch: qualifyBranch(forge, branch), ...getHeadValues(head) };
}

/** Defaults the repository, commit and pull request parameters from the checkout at `directory`. */
export async function applyCheckoutDefaults(
  forge: ForgeName,
  { package: template, params }: { package: string; params: ParamDeclarations },
  suppliedValues: Values,
  directory: string,
  env: NodeJS.ProcessEnv,
): Promise<Values> {
  const values = { ...suppliedValues };
  const conventions = CHECKOUT_CONVENTIONS[forge];
  const git = createGitQuery(directory);
  const remotes = await listRemotes(git);
  const allSites = listTemplateSites(forge, params);
  if (values['repo'] === undefined) {
    const namedSites = allSites.filter(({ site }) => site === values['host']);
    const sites = namedSites.length > 0 ? namedSites : allSites;
    const { repo, site } =
      getRepoOverride(forge, env) ??
      (await requireForgeRepo(directory, remotes, sites, 'To name a repository, give repo as OWNER/NAME.'));
    Object.assign(values, { repo, host: values['host'] ?? site });
  } else if (values['host'] === undefined) {
    // The public site may have an unrelated repository of the same name.
    const match = await selectForgeRepo(
      new Map([...remotes].filter(([, remote]) => isSameRepo(remote, values))),
      allSites,
    );
    if (match && match.site !== FORGES[forge].defaultSite) values['host'] = match.site;
  }
  const job = conventions.getCiJob(env);
  if ('own_run' in params && job.runId) values['own_run'] ??= job.runId;

  const { templates } = FORGES[forge];
  const getDefaults = template === templates.ci ? getCiDefaults : template === templates.pr && getPullDefaults;
  if (!getDefaults) return values;
  if (suppliedValues['repo'] !== undefined && !rankRemotes(remotes).some((remote) => isSameRepo(remote, values)))
    return values;
  // A branch that is pushed to another forge is not in a fork.
  const siteRemotes = await omitOtherSites(remotes, toText(values['host'] ?? FORGES[forge].defaultSite));
  const [head, branch] = await Promise.all([
    git('rev-parse', '--verify', '--quiet', 'HEAD'),
    getPushedBranch(git, siteRemotes.size > 0 ? siteRemotes : remotes),
  ]);
  const checkout = {
    forge,
    git,
    head,
    branch,
    jobPullNumber: head === job.sha ? job.pullNumber : undefined,
    trackedPullNumber: conventions.pullRefPattern.exec(branch?.mergeRef ?? '')?.[1],
  };
  return { ...values, ...(await getDefaults(checkout, values)) };
}
