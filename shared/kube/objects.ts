import { apiVersionOf, type Resource, SECRET } from "../core/object/kind.js";
import { FIELD_MANAGER, isRecord, type KubeObject } from "../core/object/object.js";
import type { ApiRequest, Collection, Connection, Page } from "./api.js";
import { ApiError, onFailure, unexpectedReply } from "./errors.js";

const PAGE_SIZE = 500;

export interface PathParts {
  readonly namespace?: string;
  readonly name?: string;
  readonly subresource?: string;
}

export interface ObjectAddress extends PathParts {
  readonly resource: Resource;
  readonly name: string;
}

function rejected(message: string): ApiError {
  return new ApiError(message, { status: 400, reason: "BadRequest" });
}

/** The server unescapes a path before it routes, so escaping alone would not contain a slash. */
function segment(role: string, value: string): string {
  if (/^\.{0,2}$|[/%\p{Cs}]/u.test(value)) {
    throw rejected(
      `${JSON.stringify(value)} is not a valid ${role}: it may not be empty, "." or "..", or hold "/" or "%"`,
    );
  }
  return `/${encodeURIComponent(value)}`;
}

/** A cluster-scoped kind ignores `namespace`. */
export function resourcePath(resource: Resource, { namespace, name, subresource }: PathParts = {}): string {
  let path = resource.group === "" ? "/api" : `/apis${segment("API group", resource.group)}`;
  path += segment("API version", resource.version);
  if (resource.namespaced && namespace !== undefined) path += `/namespaces${segment("namespace", namespace)}`;
  path += segment("resource", resource.plural);
  if (name === undefined && subresource === undefined) return path;
  path += segment(`${resource.kind} name`, name ?? "");
  if (resource.namespaced && namespace === undefined) {
    throw rejected(`${resource.kind} ${JSON.stringify(name)} needs a namespace`);
  }
  return subresource === undefined ? path : path + segment("subresource", subresource);
}

/** `resourcePath` for a request that reads. Even a Secret's metadata can hold its data, as last applied. */
export function readablePath(resource: Resource, parts: PathParts): string {
  if (resource.group === SECRET.group && resource.plural === SECRET.plural) {
    throw new ApiError("podmark never reads Secrets", { status: 403, reason: "Forbidden" });
  }
  return resourcePath(resource, parts);
}

/** Plain JSON is the fallback, since an aggregated API may not serve partial objects. */
export function accept(metadataOnly: boolean | undefined, shape: "" | "List" = ""): Record<string, string> {
  const partial = `application/json;as=PartialObjectMetadata${shape};g=meta.k8s.io;v=v1`;
  return metadataOnly ? { accept: `${partial},application/json` } : {};
}

function typeOf(resource: Resource): Pick<KubeObject, "apiVersion" | "kind"> {
  return { apiVersion: apiVersionOf(resource), kind: resource.kind };
}

/** Checks a decoded object, and gives it the type that list items and partial objects lack. */
export function toObject(
  connection: Connection,
  resource: Resource,
  path: string,
  value: unknown,
): KubeObject {
  if (!isRecord(value) || !isRecord(value.metadata) || typeof value.metadata.name !== "string") {
    throw unexpectedReply(connection.server, path, `a ${resource.kind}`);
  }
  // The value is changed in place, because nothing else holds it and a watch brings thousands a second.
  return Object.assign(value, typeOf(resource)) as KubeObject;
}

/** Undefined when the server says that this object does not exist. A kind it does not serve throws NotFound. */
export async function getObject(
  connection: Connection,
  { resource, namespace, metadataOnly }: Collection,
  name: string,
  signal?: AbortSignal,
): Promise<KubeObject | undefined> {
  const path = readablePath(resource, { namespace, name });
  const headers = accept(metadataOnly);
  try {
    return await requestObject(connection, resource, { method: "GET", path, headers, signal });
  } catch (error) {
    if (error instanceof ApiError && error.failure === "NotFound" && error.objectName) return undefined;
    throw error;
  }
}

export interface PageOptions {
  readonly limit: number;
  readonly continueToken?: string;
  /** The call fails as soon as the decompressed reply passes this size. See `isTooLarge`. */
  readonly maxBytes?: number;
  readonly signal?: AbortSignal;
}

export async function listPage(
  connection: Connection,
  { resource, namespace, fieldSelector, labelSelector, metadataOnly }: Collection,
  { limit, continueToken, maxBytes, signal }: PageOptions,
): Promise<Page> {
  const path = readablePath(resource, { namespace });
  const query = { limit, continue: continueToken, fieldSelector, labelSelector };
  const headers = accept(metadataOnly, "List");
  const { body } = await connection.request({ method: "GET", path, query, headers, maxBytes, signal });
  const list = isRecord(body) && String(body.kind).endsWith("List") ? body : {};
  // An empty list of partial objects has `items: null`.
  const items = list.items === null ? [] : list.items;
  if (!Array.isArray(items) || !isRecord(list.metadata))
    throw unexpectedReply(connection.server, path, "a list");
  const { resourceVersion, continue: next } = list.metadata;
  return {
    items: items.map((item: unknown) => toObject(connection, resource, path, item)),
    resourceVersion: typeof resourceVersion === "string" ? resourceVersion : "",
    ...(typeof next === "string" && next !== "" && { continueToken: next }),
  };
}

/** The pages of one consistent snapshot. Throws Expired if the server drops it before the last. */
export async function* listPages(
  connection: Connection,
  collection: Collection,
  signal?: AbortSignal,
  limit = PAGE_SIZE,
): AsyncGenerator<Page> {
  let continueToken: string | undefined;
  do {
    const page = await listPage(connection, collection, { limit, continueToken, signal });
    continueToken = page.continueToken;
    yield page;
  } while (continueToken !== undefined);
}

export async function listAll(
  connection: Connection,
  collection: Collection,
  signal?: AbortSignal,
): Promise<KubeObject[]> {
  const pages: (readonly KubeObject[])[] = [];
  for await (const page of listPages(connection, collection, signal)) pages.push(page.items);
  return pages.flat();
}

interface WriteOptions {
  readonly dryRun?: boolean;
  readonly signal?: AbortSignal;
}

function writeQuery(dryRun?: boolean, fieldManager = FIELD_MANAGER): ApiRequest["query"] {
  return { fieldManager, dryRun: dryRun ? "All" : undefined };
}

async function requestObject(
  connection: Connection,
  resource: Resource,
  request: ApiRequest,
): Promise<KubeObject> {
  return toObject(connection, resource, request.path, (await connection.request(request)).body);
}

/** Writes a whole object, and returns it as stored. Its `apiVersion` and `kind` come from `resource`. */
type Write = (
  connection: Connection,
  resource: Resource,
  object: Pick<KubeObject, "metadata"> & Readonly<Record<string, unknown>>,
  options?: WriteOptions,
) => Promise<KubeObject>;

function writeWith(method: "POST" | "PUT"): Write {
  return async (connection, resource, object, { dryRun, signal } = {}) => {
    const { namespace, name = "" } = object.metadata;
    const path = resourcePath(resource, method === "PUT" ? { namespace, name } : { namespace });
    const body = { ...object, ...typeOf(resource) };
    return requestObject(connection, resource, { method, path, query: writeQuery(dryRun), body, signal });
  };
}

/** Throws Conflict if the name is taken. */
export const createObject: Write = writeWith("POST");

/** Replaces the object. Throws Conflict if it has changed since `metadata.resourceVersion`. */
export const updateObject: Write = writeWith("PUT");

interface PatchOptions extends WriteOptions {
  /** Return the whole object, rather than its metadata. */
  readonly whole?: boolean;
  readonly fieldManager?: string;
}

export async function mergePatch(
  connection: Connection,
  address: ObjectAddress,
  body: unknown,
  { dryRun, signal, whole, fieldManager }: PatchOptions = {},
): Promise<KubeObject> {
  return requestObject(connection, address.resource, {
    method: "PATCH",
    path: readablePath(address.resource, address),
    query: writeQuery(dryRun, fieldManager),
    headers: { "content-type": "application/merge-patch+json", ...accept(!whole) },
    body,
    // The server applies a patch that names a resourceVersion at most once, and answers a repeat with Conflict.
    repeatable: isRecord(body) && isRecord(body.metadata) && Boolean(body.metadata.resourceVersion),
    signal,
  });
}

/** A forced server-side apply, for objects that only podmark writes. Repeating it changes nothing. */
export async function applyObject(
  connection: Connection,
  resource: Resource,
  object: KubeObject,
  { fieldManager = FIELD_MANAGER, signal }: Pick<PatchOptions, "fieldManager" | "signal"> = {},
): Promise<KubeObject> {
  const { namespace, name = "" } = object.metadata;
  return requestObject(connection, resource, {
    method: "PATCH",
    path: resourcePath(resource, { namespace, name }),
    query: { fieldManager, force: true },
    headers: { "content-type": "application/apply-patch+yaml" },
    body: object,
    repeatable: true,
    signal,
  });
}

/** False if the object, or its whole kind, was already gone. */
export async function deleteObject(
  connection: Connection,
  { resource, namespace, name }: ObjectAddress,
  preconditions?: Pick<KubeObject["metadata"], "uid" | "resourceVersion">,
  { dryRun }: Pick<WriteOptions, "dryRun"> = {},
): Promise<boolean> {
  // Without a name, the path would delete the whole collection.
  const path = resourcePath(resource, { namespace, name: name ?? "" });
  // With a body, the server takes its options from there and not from the query.
  const body = preconditions || dryRun ? { preconditions, dryRun: dryRun ? ["All"] : undefined } : undefined;
  return connection.request({ method: "DELETE", path, body }).then(() => true, onFailure("NotFound", false));
}
