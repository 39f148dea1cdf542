// The worker that holds the one event stream of a browser, and passes its events on to every tab.

import { call, url } from "./api.js";

const RETRY_MS = 1000;
const HEARTBEAT_MS = 5000;
const HEARTBEAT_TIMEOUT_MS = 8000;
const GATHER_MS = 30;

const channel = new BroadcastChannel("station");
const tell = (name, detail) => channel.postMessage([name, detail]);
const ask = (path, query) => call(url(path, query), { signal: AbortSignal.timeout(HEARTBEAT_TIMEOUT_MS) });
const rest = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
let attempt;

function listen(stream, opening) {
  stream.addEventListener("status", ({ data }) => {
    tell(opening ? "opened" : "status", { ...opening, status: JSON.parse(data) });
    opening = null;
  });
  stream.addEventListener("scan", ({ data }) => tell("scan", JSON.parse(data)));
  for (const name of ["diagnosis", "verdict"]) {
    let timer;
    const flush = () => (timer = void tell(name));
    stream.addEventListener(name, () => (timer ??= setTimeout(flush, GATHER_MS)));
  }
}

async function connect() {
  attempt?.abort();
  const { signal } = (attempt = new AbortController());
  let stream;
  signal.addEventListener("abort", () => stream?.close());
  try {
    const [session, audit] = await Promise.all([ask("session"), ask("audit", { limit: 1 })]);
    signal.throwIfAborted();
    stream = new EventSource(url("events"));
    listen(stream, { session, record: audit.items[0]?.chain ?? "" });
    const broken = new Promise((_, reject) => stream.addEventListener("error", reject));
    // A pulled cable closes nothing, so the stream alone would look healthy.
    while (!signal.aborted) await Promise.race([broken, rest(HEARTBEAT_MS).then(() => ask("session"))]);
  } catch (error) {
    stream?.close();
    if (signal.aborted) return;
    if (error.status === 401) return tell("unauthorised");
    tell("lost");
    await rest(RETRY_MS);
    if (!signal.aborted) connect();
  }
}

// Each new tab opens the stream afresh, since it may bring another sign-in. Without shared workers, this runs in the tab.
if (self.document) connect();
else self.addEventListener("connect", connect);
