const LABEL_PATTERN = new RegExp(process.env.BENCH_FILTER ?? '');

/** The whole comparison takes over 20 minutes, so BENCH_FILTER selects measurements by a pattern for their labels. */
export const isSelected = (label) => LABEL_PATTERN.test(label);
