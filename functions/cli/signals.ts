/** Aborts on SIGTERM or SIGINT. A second signal ends the process at once. */
export function stopSignal(): AbortSignal {
  const stopper = new AbortController();
  const signals = ["SIGTERM", "SIGINT"] as const;
  const stop = (): void => {
    for (const signal of signals) process.off(signal, stop);
    stopper.abort();
  };
  for (const signal of signals) process.on(signal, stop);
  return stopper.signal;
}
