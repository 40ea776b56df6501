/** Resolves to the refusal of a call, and fails if it is not refused. */
export async function getRefusal(call) {
  const outcome = await call.then(
    (reply) => ({ reply }),
    (error) => ({ error }),
  );
  if (!outcome.error?.toJSON) throw outcome.error ?? new Error(`not refused: ${JSON.stringify(outcome.reply)}`);
  return outcome.error.toJSON();
}

export const getRefusalCode = async (call) => (await getRefusal(call)).code;

export const getRefusalMessage = async (call) => (await getRefusal(call)).message;
