import type { CheckError } from '../../contract/check.ts';

export interface Driver {
  load(script: () => Promise<unknown>): void;
  start(): void;
  /** Delivers `reply` to the oldest pending deferred call. */
  deliverReply(reply: string): void;
}

/**
 * Runs once inside the sandbox, before any script. The function is serialized as text, so it must not reference its
 * enclosing scope. `callHost` takes an index into `kinds` and the arguments as JSON, and returns the reply, or
 * undefined if the reply is deferred. QuickJS interprets this code for every check, so the per-check paths allocate few
 * objects and avoid spreading and destructuring.
 */
export function installPrelude(
  callHost: (kindIndex: number, args: string) => string | undefined,
  kinds: string[],
  hostCallCount: number,
): Driver {
  const { parse, stringify } = JSON;
  const globals = globalThis as Record<string, unknown>;
  const indexByKind = Object.fromEntries(kinds.map((kind, index) => [kind, index]));
  const [RETURN = 0, FAIL = 0, GLOBAL = 0] = [indexByKind['return'], indexByKind['fail'], indexByKind['global']];
  const [resolve, reject] = [Promise.resolve.bind(Promise), Promise.reject.bind(Promise)];
  const RESOLVED_TRUE = resolve(true);
  const pendingResolvers: ((reply: string) => void)[] = [];

  // `callSiteError` has the script's line in its stack. An Error created when a deferred reply arrives does not.
  const parseReply = (text: string, callSiteError?: Error): unknown => {
    if (text[0] !== '!') return parse(text);
    const { code, message, detail } = parse(text.slice(1)) as CheckError;
    // The journal stores the message as `KIND: REASON`.
    const reason = message.slice(message.indexOf(': ') + 2);
    throw Object.assign(callSiteError ?? new Error(), { message, data: { code, reason, ...(detail && { detail }) } });
  };
  const callSync = (kind: string, ...args: unknown[]): unknown =>
    parseReply(callHost(indexByKind[kind] ?? 0, stringify(args)) ?? '');
  const waitForReply = (callSiteError: Error): Promise<unknown> =>
    new Promise<string>((resolveReply) => pendingResolvers.push(resolveReply)).then((reply) =>
      parseReply(reply, callSiteError),
    );

  for (const [kindIndex, kind] of kinds.slice(0, hostCallCount).entries()) {
    const names = kind.split('.');
    const methodName = names.pop() ?? '';
    const namespace = names.reduce((parent, name) => (parent[name] ??= {}) as Record<string, unknown>, globals);
    namespace[methodName] = (...args: unknown[]) => {
      try {
        const reply = callHost(kindIndex, stringify(args));
        return reply === 'true'
          ? RESOLVED_TRUE
          : reply === undefined
            ? waitForReply(new Error())
            : resolve(parseReply(reply));
      } catch (thrown) {
        return reject(thrown);
      }
    };
  }
  globals['step'] = async (_label: unknown, run: () => unknown) => await run();

  const formatValue = (value: unknown): string => {
    try {
      if (value instanceof Error) return value.toString();
      return typeof value === 'string' ? value : (stringify(value) ?? 'undefined');
    } catch {
      return '(unserializable value)';
    }
  };
  const log = (...values: unknown[]): void =>
    void callSync('console.log', values.map(formatValue).join(' ').slice(0, 500));
  globals['console'] = { log, info: log, warn: log, error: log, debug: log };

  const now = (): number => callSync('now') as number;
  Math.random = () => callSync('random') as number;
  Date.now = now;
  globals['performance'] = { now };
  const journaledDate = new Proxy(Date, {
    apply: (RealDate) => new RealDate(now()).toString(),
    construct: (RealDate, args, target) =>
      Reflect.construct(RealDate, args.length > 0 ? args : [now()], target) as object,
  });
  // oxlint-disable-next-line no-extend-native -- or `new Date(0).constructor` would give the real clock
  globals['Date'] = Date.prototype.constructor = journaledDate;

  function rejectDynamicCode(): never {
    throw new EvalError('scripts cannot evaluate strings as code');
  }
  rejectDynamicCode.prototype = Function.prototype;
  for (const sample of [function () {}, async function () {}, function* () {}, async function* () {}]) {
    Object.defineProperty(Object.getPrototypeOf(sample), 'constructor', { value: rejectDynamicCode });
  }
  globals['eval'] = globals['Function'] = rejectDynamicCode;

  const reportFailure = (thrown: unknown): void => {
    const error = thrown instanceof Error ? (thrown as Error & { data?: { code?: unknown } }) : undefined;
    const line = /script\.js:(\d+)/.exec(error?.stack ?? '')?.[1];
    const text = error?.name === 'Error' ? error.message : formatValue(thrown);
    callHost(FAIL, stringify([error?.data?.code, line ? `${text} (line ${line})` : text]));
  };

  const reportResult = (result: unknown): void => {
    try {
      callHost(RETURN, result === undefined ? '[null]' : stringify([result]));
    } catch (thrown) {
      reportFailure(thrown);
    }
  };

  // Each global is parsed on first use, so a script that ignores a large event does not pay to parse it.
  for (const name of ['params', 'trigger', 'self']) {
    let [isSet, value] = [false, undefined as unknown];
    const set = (newValue: unknown): unknown => ((isSet = true), (value = newValue));
    const get = (): unknown => (isSet ? value : set(parse(callHost(GLOBAL, name) ?? '')));
    Object.defineProperty(globals, name, { get, set, enumerable: true, configurable: true });
  }

  let script: () => Promise<unknown>;
  return {
    load: (compiled) => void (script = compiled),
    start: () => void script().then(reportResult, reportFailure),
    deliverReply: (reply) => pendingResolvers.shift()?.(reply),
  };
}
