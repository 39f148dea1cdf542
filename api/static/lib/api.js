// Calls to the REST API.

import { busyUntil } from "./activity.js";

const LANES = ["lane 1", "lane 2", "lane 3", "lane 4"];
const [START_RETRIES, RETRY_MS, START_TIMEOUT_MS] = [4, 400, 15_000];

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
  if (!response.ok) throw new ApiError(reply.message, response.status);
  return reply;
}

/**
 * A browser allows six connections to a host, over all its tabs. The event stream has one and slow requests share
 * these four, so Stop always finds one free.
 */
function inLane(request) {
  // Browsers have locks only on this PC's own address, and under TLS.
  if (!navigator.locks) return request();
  return new Promise((resolve, reject) => {
    let taken;
    for (const lane of LANES) navigator.locks.request(lane, () => (taken ? null : (taken = request().then(resolve, reject))));
  });
}

export const get = (path, query) => busyUntil(inLane(() => call(url(path, query))));
export const remove = (path) => busyUntil(call(url(path), { method: "DELETE" }));
export const upload = (path, file, query) => busyUntil(inLane(() => call(url(path, query), { method: "POST", body: file })));

export function post(path, body = {}, { headers, ...options } = {}) {
  return busyUntil(call(url(path), { method: "POST", headers: { "Content-Type": "application/json", ...headers }, body: JSON.stringify(body), ...options }));
}

/** Post a request that starts a scan. If the reply is lost it asks again, under a key that lets the scan start only once. */
export async function start(path, body) {
  const headers = { "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-") };
  // Not for long: the slide may have been changed by the time that a late request arrives.
  const signal = AbortSignal.timeout(START_TIMEOUT_MS);
  for (let retries = START_RETRIES; ; retries--) {
    try {
      return await post(path, body, { headers, signal });
    } catch (error) {
      if (error.status !== 0 || !retries) throw error;
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}
