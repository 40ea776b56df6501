import { Agent } from 'undici';

export const createDispatcher = () => new Agent({ headersTimeout: 0 });

/**
 * Returns a function that posts JSON to a path under `baseUrl`, for Heed and its peers. The client avoids streams
 * because it shares CPU cores with the measured system.
 */
export function createJsonClient(baseUrl, dispatcher, extraHeaders) {
  const { origin, pathname } = new URL(baseUrl);
  const headers = { ...extraHeaders, 'content-type': 'application/json' };
  return (name, body) =>
    new Promise((resolve, reject) => {
      const chunks = [];
      let status;
      dispatcher.dispatch(
        { origin, path: pathname + name, method: 'POST', headers, body: JSON.stringify(body) },
        {
          onRequestStart() {},
          onResponseStart: (_controller, code) => (status = code),
          onResponseData: (_controller, chunk) => chunks.push(chunk),
          onResponseError: (_controller, error) => reject(error),
          onResponseEnd() {
            const text = Buffer.concat(chunks).toString();
            if (status < 300) resolve(JSON.parse(text));
            else reject(new Error(`${name}: ${text}`));
          },
        },
      );
    });
}
