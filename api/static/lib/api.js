// Calls to the REST API.

/** `status` is 0 when the service did not answer. */
export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** Empty values are left out of the query, and a list repeats its name. */
export function url(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  const search = String(new URLSearchParams(pairs.filter(([, value]) => value != null && value !== "")));
  return `/v1/${path}${search && "?"}${search}`;
}

export async function call(address, options) {
  let response, reply;
  try {
    response = await fetch(address, options);
    reply = await response.json();
  } catch {
    const cause = response?.status >= 500 ? "the service met a fault: see its log" : "the service does not answer";
    throw new ApiError(cause, response?.status >= 500 ? response.status : 0);
  }
  if (response.status === 401) dispatchEvent(new Event("unauthorised"));
  if (!response.ok) throw new ApiError(reply.detail, response.status);
  return reply;
}

export const get = (path, query) => call(url(path, query));
export const remove = (path) => call(url(path), { method: "DELETE" });
export const upload = (path, file, query) => call(url(path, query), { method: "POST", body: file });

export function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return call(url(path), { method: "POST", headers, body: JSON.stringify(body) });
}
