import type { V1Status, V1StatusDetails } from "@kubernetes/client-node";
import { messageOf, UserError } from "../core/errors.js";
import { isRecord } from "../core/object/object.js";
import type { Unchecked } from "./body.js";

/** Failures, sorted by what the caller does next. */
export type Failure =
  | "NotFound"
  /** Read again, plan again. */
  | "Conflict"
  /** A resource version or continue token is too old: list again. */
  | "Expired"
  /** This identity lacks the right, whatever the content. */
  | "Forbidden"
  /** This content was refused, by validation or admission. */
  | "Rejected"
  /** The credentials were refused, also after renewal. */
  | "Unauthorized"
  /** Try again later. */
  | "Transient";

/** `failure` defaults to what `status` implies. */
type ApiErrorFields = Pick<ApiError, "status"> & Partial<Omit<ApiError, keyof Error>>;

/** Holds no request, socket or cause, so logging it cannot leak a credential. */
export class ApiError extends Error {
  override readonly name: string = "ApiError";
  /** 0 when there was no HTTP answer: refused, reset, timed out, or TLS failed. */
  readonly status: number;
  readonly failure: Failure;
  /** The server's `Status.reason`; empty when it gave none. */
  readonly reason: string;
  readonly retryAfterSeconds?: number;
  /** After an expired continue token: one that goes on from the same place, at a newer version. */
  readonly continueToken?: string;
  /** The object that the server named. A 404 without one is about the path, such as a kind it does not serve. */
  readonly objectName?: string;
  /** Node's code for why there was no answer, such as `ENOTFOUND`. */
  readonly code?: string;

  constructor(message: string, fields: ApiErrorFields) {
    super(message);
    this.status = fields.status;
    this.failure = fields.failure ?? failureOfStatus(fields.status);
    this.reason = fields.reason ?? "";
    this.retryAfterSeconds = fields.retryAfterSeconds;
    this.continueToken = fields.continueToken;
    this.objectName = fields.objectName;
    this.code = fields.code;
  }
}

export function failureOf(error: unknown): Failure | undefined {
  return error instanceof ApiError ? error.failure : undefined;
}

/** Whether trying again soon could help. An error of unknown kind counts as transient. */
export function isTransient(error: unknown): boolean {
  const failure = failureOf(error);
  if (failure === undefined) return !(error instanceof UserError);
  return failure !== "Forbidden" && failure !== "Rejected" && failure !== "NotFound";
}

/** For `catch`: gives `value` after this one failure, and throws any other. */
export function onFailure<T = undefined>(failure: Failure, value?: T): (error: unknown) => T {
  return (error) => {
    if (failureOf(error) !== failure) throw error;
    return value as T;
  };
}

const FAILURES: Readonly<Record<number, Failure>> = {
  401: "Unauthorized",
  403: "Forbidden",
  404: "NotFound",
  408: "Transient",
  409: "Conflict",
  410: "Expired",
  429: "Transient",
};

function failureOfStatus(status: number): Failure {
  return FAILURES[status] ?? (status >= 400 && status < 500 ? "Rejected" : "Transient");
}

// Authorization and admission share the code 403 and the reason Forbidden: only the message differs.
const FROM_AUTHORIZER = /forbidden: User ".*" cannot |is attempting to grant RBAC permissions/;
const FROM_ADMISSION =
  /admission webhook ".*" denied the request|ValidatingAdmissionPolicy '.*' denied request/;

function classify(status: number, message: string | undefined, write: boolean): Failure {
  if (!write || message === undefined) return failureOfStatus(status);
  // Admission chooses its own code, and a 401 or 404 from it says nothing about credentials or existence.
  if ([401, 403, 404].includes(status) && FROM_ADMISSION.test(message)) return "Rejected";
  return status === 403 && !FROM_AUTHORIZER.test(message) ? "Rejected" : failureOfStatus(status);
}

interface FailedReply {
  readonly server: string;
  readonly method: string;
  readonly path: string;
  readonly status: number;
  /** A `Status` object, or whatever else came. */
  readonly body: unknown;
  readonly retryAfterSeconds?: number;
}

function text(holder: unknown, key: keyof (V1Status & V1StatusDetails) | "continue"): string | undefined {
  const value = isRecord(holder) ? holder[key] : undefined;
  return typeof value === "string" && value !== "" ? value : undefined;
}

/** The error for a reply that is not a success, or for a watch's ERROR event. */
export function statusError({
  server,
  method,
  path,
  status,
  body,
  retryAfterSeconds,
}: FailedReply): ApiError {
  const known: Unchecked<V1Status> = isRecord(body) && body.kind === "Status" ? body : {};
  const said = text(known, "message");
  const failure = classify(status, said, method !== "GET");
  const wait = isRecord(known.details) ? known.details.retryAfterSeconds : undefined;
  const plain = typeof body === "string" && !body.includes("<") ? body.trim().slice(0, 200) : "";
  const advice =
    failure === "Unauthorized" ? ". Log in again, or check that the credentials are for this cluster" : "";
  const cause = said ?? (plain || "the reply is not from a Kubernetes API server");
  return new ApiError(`${server} answered ${status} to ${method} ${path}: ${cause}${advice}`, {
    status,
    failure,
    reason: text(known, "reason"),
    retryAfterSeconds: retryAfterSeconds ?? (typeof wait === "number" ? wait : undefined),
    continueToken: text(known.metadata, "continue"),
    objectName: text(known.details, "name"),
  });
}

/** A success whose body is not what was asked for, such as a captive portal's page. */
export function unexpectedReply(server: string, path: string, expected: string): ApiError {
  return new ApiError(
    `${server} answered ${path} with something other than ${expected}. ` +
      "Check the server's address, and any proxy or login page in between",
    { status: 200 },
  );
}

const TOO_LARGE = "ReplyTooLarge";

export function tooLarge(server: string, path: string, maxBytes: number | undefined): ApiError {
  const message = `${server} answered ${path} with more than ${maxBytes} bytes. Ask for fewer objects`;
  return new ApiError(message, { status: 200, failure: "Rejected", reason: TOO_LARGE });
}

/** The reply passed the request's `maxBytes`. */
export function isTooLarge(error: unknown): boolean {
  return error instanceof ApiError && error.reason === TOO_LARGE;
}

const ADVICE: readonly (readonly [RegExp, string])[] = [
  [/ALTNAME/, "Check the server's address, or set tls-server-name to a name in its certificate"],
  [/CERT_HAS_EXPIRED|CERT_NOT_YET_VALID/, "Check the server's certificate and this machine's clock"],
  [/ALERT|OSSL/, "Check the client certificate and its key"],
  [
    /CERT|SIGNATURE|ISSUER/,
    "Check that certificate-authority is this cluster's, or with none, that the system or SSL_CERT_FILE has its authority",
  ],
  [/EPROTO|SSL/, "Check that the server speaks TLS on that port"],
  [/ENOTFOUND|EAI_AGAIN/, "Check the host name and DNS"],
  [/ECONNREFUSED|UNREACH|ETIMEDOUT/, "Check that it is running and reachable from here"],
];

export function codeOf(error: unknown): string {
  return text(error, "code") ?? "";
}

/** The error for a request that got no complete HTTP answer. */
export function noAnswer(server: string, cause: unknown): ApiError {
  const code = codeOf(cause);
  const said = messageOf(cause).trim();
  const why = said.includes(code) ? said : `${said} (${code})`.trim();
  const advice = ADVICE.find(([pattern]) => pattern.test(code))?.[1];
  return new ApiError(`No answer from ${server}: ${why}${advice ? `. ${advice}` : ""}`, { status: 0, code });
}
