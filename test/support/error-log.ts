/** A daemon's log that appends each error to `errors`, and drops the other levels. */
export const createErrorLog = (errors) => ({
  info() {},
  warn() {},
  error: (fields, message) => errors.push({ message, ...fields }),
});
