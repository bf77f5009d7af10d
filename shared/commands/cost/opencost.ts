// Fetches allocations. The URL may hold a password or a token, so no message repeats more than its host and path.

import { unescape as decode } from "node:querystring";
import { messageOf, UserError } from "../../core/errors.js";
import { isRecord } from "../../core/object/object.js";
import { parseJson } from "../../core/text.js";
import { readText } from "../../kube/body.js";
import { type Env, proxyFromEnv } from "../../kube/proxy.js";
import { createTransport } from "../../kube/transport.js";
import { type Allocations, allocationQuery, readAllocations } from "./allocations.js";
import { daysOf, type Span } from "./window.js";

/** At about 2 kB a Pod, over 100,000 Pods in a day; and half of the longest string that Node can hold. */
const MAX_REPLY_BYTES = 256 * 2 ** 20;

/** In the URL, it stands for a cluster's name in the Fleet file. */
export const CLUSTER_PLACEHOLDER = "{cluster}";

export interface OpenCostRequest {
  readonly url: URL;
  readonly labels: readonly string[];
  readonly span: Span;
  readonly env: Env;
  readonly signal: AbortSignal;
  readonly maxBytes?: number;
}

/** The allocation endpoint, from OpenCost's address with or without that path. */
export function allocationUrl(address: string): URL {
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address)) {
    throw new UserError("--opencost is not an http:// or https:// URL; write it like http://localhost:9003");
  }
  const url = new URL(address);
  // An unescaped / ? or # ends the host early, and the password would be taken for a host and a path.
  if (`${url.pathname}${url.search}${url.hash}`.includes("@")) {
    throw new UserError("--opencost has an @ after its host; percent-encode the password, and any other @");
  }
  url.pathname = url.pathname.replace(/(\/allocation(\/compute)?)?\/*$/, (_, path = "/allocation") => path);
  return url;
}

function basicLogin({ username, password }: URL): string {
  return username || password ? Buffer.from(decode(`${username}:${password}`)).toString("base64") : "";
}

/** A server's error may quote the request. */
function withoutSecrets(text: string, url: URL): string {
  const given = [basicLogin(url), decode(url.password || url.username), ...url.searchParams.values()];
  return given
    .filter(Boolean)
    .flatMap((secret) => [secret, encodeURIComponent(secret)])
    .reduce((rest, secret) => rest.replaceAll(secret, "***"), text);
}

async function get(request: OpenCostRequest): Promise<{ status: number; text: string | undefined }> {
  const { url, labels, span, env, signal, maxBytes = MAX_REPLY_BYTES } = request;
  const query = new URLSearchParams({
    ...Object.fromEntries(url.searchParams),
    ...allocationQuery(labels, span),
  });
  const login = basicLogin(url);
  const headers = {
    accept: "application/json",
    "user-agent": "podmark",
    ...(login && { authorization: `Basic ${login}` }),
  };
  const closer = new AbortController();
  const transport = createTransport({ server: url.origin, proxy: proxyFromEnv(url, env) }, closer.signal);
  try {
    const response = await transport.send({
      method: "GET",
      repeatable: true,
      target: `${url.pathname}?${query}`,
      headers,
      signal,
    });
    return { status: response.statusCode ?? 0, text: await readText(response, maxBytes) };
  } finally {
    closer.abort();
  }
}

function adviceFor(status: number): string {
  if (status === 400) return "Check --window";
  if (status === 401 || status === 403) return "Check the user and password in the URL";
  if (status >= 500) return "Check its log and its Prometheus";
  return "Give the address of its API, usually port 9003; redirects are not followed";
}

async function fetchDay(request: OpenCostRequest): Promise<{ text: string; allocations: Allocations }> {
  const { url, labels, signal } = request;
  const failure = (what: string): UserError =>
    new UserError(`OpenCost at ${url.origin}${url.pathname} ${what}`);
  const { status, text } = await get(request).catch((error: NodeJS.ErrnoException) => {
    throw failure(
      signal.aborted
        ? "did not answer in time. Try a shorter --window, or raise --timeout"
        : `did not answer: ${messageOf(error) || error.code}. Check the URL, and any port-forward`,
    );
  });
  if (text === undefined)
    throw failure("sent a reply that is too large to read. Try a --window shorter than a day");

  const reply = parseJson(text);
  const body = isRecord(reply) ? reply : {};
  // An error can also come inside a 200.
  const code = status === 200 && typeof body.code === "number" ? body.code : status;
  if (code !== 200) {
    const said = typeof body.message === "string" ? body.message : /^\s*[<{]/.test(text) ? "" : text;
    const cause = withoutSecrets(said, url).replace(/\s+/g, " ").trim().slice(0, 200);
    throw failure(`answered ${code}${cause && `: ${cause}`}. ${adviceFor(code)}`);
  }
  const allocations = readAllocations(reply, labels);
  if (!("problem" in allocations)) return { text, allocations };
  throw failure(`sent something other than allocations (${allocations.problem}). ${adviceFor(code)}`);
}

const REPEATED =
  "OpenCost gave the same reply for different days, which is counted once; check for a cache that ignores the query";

/**
 * Asks for one day at a time. For a longer window OpenCost gives each Pod its last labels for all of it, and hides
 * the days that it has no data for. It computes day by day in any case, so this is no more work for it.
 */
export async function* fetchDays(request: OpenCostRequest): AsyncGenerator<Allocations> {
  let last: string | undefined;
  for (const span of daysOf(request.span)) {
    const { text, allocations } = await fetchDay({ ...request, span });
    // Each allocation names its window, so no two days' are the same.
    const repeated = text === last && allocations.count > 0;
    last = text;
    yield repeated ? { ...allocations, costs: [], unpriced: 0, warning: REPEATED } : allocations;
  }
}
