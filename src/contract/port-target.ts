// The CLI needs these at startup, so they are separate from the schemas.

export const MAX_PORT = 65_535;

/** The form in which `heed allow` takes and lists a port. */
export const formatPortTarget = (port: number): string => `localhost:${port}`;
