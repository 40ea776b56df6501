const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Until the result is disposed, these signals call `listener` instead of ending the process. */
export function interceptStopSignals(listener: (signal: NodeJS.Signals) => void): Disposable {
  for (const signal of STOP_SIGNALS) process.on(signal, listener);
  return { [Symbol.dispose]: () => STOP_SIGNALS.forEach((signal) => process.off(signal, listener)) };
}
