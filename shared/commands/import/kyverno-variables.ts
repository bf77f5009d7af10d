// Kyverno's `{{ variables }}` and `context`, as CEL. Of JMESPath, only paths and `||` convert.
import { type FieldPath, readPath } from "../../core/object/field-path.js";
import { field, quote } from "./cel.js";
import { AS_CEL, KEEP, refuse, WHO } from "./inexact.js";
import { startsWith } from "./key-path.js";
import { type Assignment, OWN_NAMESPACE } from "./rule.js";
import { OLD_OBJECT, OUTSIDE, REGISTRY } from "./user-cel.js";

export interface Value {
  /** Binds as tightly as a method call. */
  readonly cel: string;
  /** A name is text that can hold no wildcard. */
  readonly type: "name" | "text" | "any";
}

interface Place {
  readonly root: string;
  readonly path: FieldPath;
}

/** What each name stands for, given the path after it. */
export type Context = ReadonlyMap<string, (rest: FieldPath) => Place | Value>;

export const VARIABLE = /\{\{|\$\(/;
export const NAMESPACE_VARIABLE = /^\{\{\s*request\.(object\.metadata\.)?namespace\s*\}\}$/;
const STEP = /\.([A-Za-z_]\w*)|\."([^"\\]*)"|\[(\d{1,4})\]/gy;
const NAME_FIELDS =
  /^(kind|apiVersion|metadata\.(name|namespace|generateName)|(.*\.)?metadata\.labels\..*|spec\.(.*\.)?(serviceAccountName|nodeName|priorityClassName|storageClassName|ingressClassName|restartPolicy|image))$/;
const TOO_RICH = `of JMESPath, only paths and || convert; ${AS_CEL}`;

const OWN = { root: "namespaceObject", path: ["metadata", "name"] };

function request([part, ...rest]: FieldPath): Place {
  const isOwnNamespace =
    part === "namespace" || (part === "object" && rest.join(".") === "metadata.namespace");
  if (isOwnNamespace) return OWN;
  if (part === "object") return { root: "object", path: rest };
  if (part === "name") return { root: "object", path: ["metadata", "name"] };
  if (part === "oldObject") refuse(OLD_OBJECT);
  if (part === "userInfo" || part === "roles" || part === "clusterRoles") refuse(WHO);
  return refuse(`podmark sees no requests, so it has no request.${part}; ${KEEP}`);
}

export const ADMISSION: Context = new Map([
  ["request", request],
  ["serviceAccountName", () => refuse(WHO)],
  ["serviceAccountNamespace", () => refuse(WHO)],
]);

function typeOf({ path }: Place): Value["type"] {
  const text = path.join(".");
  if (NAME_FIELDS.test(text)) return "name";
  return /^(data|(.*\.)?metadata\.annotations)\./.test(text) ? "text" : "any";
}

type Resolve = (path: FieldPath) => Place | Value;

function resolver(context: Context): Resolve {
  return ([name, ...rest]) =>
    context.get(String(name))?.(rest) ?? refuse(`podmark has nothing like the variable ${name}; ${AS_CEL}`);
}

function operand(text: string, resolve: Resolve): Place | Value {
  const raw = /^'([^'\\]*)'$|^`"([^"`\\]*)"`$/.exec(text);
  if (raw) return { cel: quote(raw[1] ?? raw[2] ?? ""), type: /[*?]/.test(text) ? "text" : "name" };
  if (/^`(true|false)`$/.test(text)) return { cel: text.slice(1, -1), type: "any" };
  const steps = [...`.${text}`.matchAll(STEP)];
  if (steps.length > 0 && steps.map(([all]) => all).join("") === `.${text}`)
    return resolve(steps.map(([, name, quoted, index]) => name ?? quoted ?? Number(index)));
  if (text.includes("request.userInfo")) refuse(WHO);
  return refuse(/\b(random|time_now\w*)\(/.test(text) ? `its value differs each time; ${KEEP}` : TOO_RICH);
}

function settle(found: Place | Value): Value {
  return "cel" in found ? found : { cel: field(found.root, found.path), type: typeOf(found) };
}

function wider(a: Value, b: Value): Value["type"] {
  return (["any", "text"] as const).find((type) => type === a.type || type === b.type) ?? "name";
}

/** In JMESPath, `a || b` passes over what is missing, empty or false, but not over 0. */
function orElse(otherwise: Value, found: Place | Value): Value {
  const value = settle(found);
  const optional = "cel" in found ? `optional.of(${found.cel})` : field(found.root, found.path, "?");
  const zero = value.type === "any" ? "v == 0 ? optional.of(v) : " : "";
  const isPlain = value.type !== "any" && otherwise.cel === "''";
  const filled = isPlain ? optional : `${optional}.optFlatMap(v, ${zero}optional.ofNonZeroValue(v))`;
  const isLiteral = /^('|true$|false$)/.test(otherwise.cel);
  // `orValue` may evaluate its argument even when there is a value, and a missing field would then fail.
  const cel = isLiteral
    ? `${filled}.orValue(${otherwise.cel})`
    : `(${filled}.hasValue() ? ${value.cel} : ${otherwise.cel})`;
  return { cel, type: wider(value, otherwise) };
}

function query(text: string, resolve: Resolve): Place | Value {
  const parts = text.match(/(?:'[^']*'|"[^"]*"|`[^`]*`|[^|'"`])+/g) ?? [];
  if (parts.join("||") !== text || parts.length > 8) return operand(text.trim(), resolve);
  return parts
    .map((part) => operand(part.trim(), resolve))
    .reduceRight((otherwise, found) => orElse(settle(otherwise), found));
}

/** Text with variables in it. */
export function interpolate(text: string, context: Context): Value {
  if (text.includes("$(")) refuse("$(...) refers to the policy itself; write out the value");
  if (text.includes("\\{{")) refuse(`escaped braces do not convert; ${AS_CEL}`);
  const parts = text.split(/\{\{((?:(?!\{\{)[\s\S])*?)\}\}/).flatMap((part, index): Value[] => {
    if (index % 2 === 1) return [settle(query(part, resolver(context)))];
    if (part.includes("{{")) refuse(`nested or unclosed braces do not convert; ${AS_CEL}`);
    return part === "" ? [] : [{ cel: quote(part), type: "text" }];
  });
  if (parts.length <= 1) return parts[0] ?? { cel: "''", type: "name" };
  const texts = parts.map(({ cel, type }) => (type === "any" ? `string(${cel})` : cel));
  return { cel: `(${texts.join(" + ")})`, type: "text" };
}

export function valueIn(text: string, context: Context): Assignment["value"] {
  if (!VARIABLE.test(text)) return text;
  const { cel } = interpolate(text, context);
  return NAMESPACE_VARIABLE.test(text) ? OWN_NAMESPACE : { expression: cel };
}

function textAt(entry: unknown, ...path: string[]): string | undefined {
  const value = readPath(entry, path);
  if (value === undefined || typeof value === "string") return value;
  return refuse(`only text converts as its ${path.at(-1)}; ${AS_CEL}`);
}

function objectAt(call: unknown): string {
  const url = textAt(call, "urlPath") ?? "";
  if ((textAt(call, "method") ?? "GET") !== "GET") refuse(OUTSIDE);
  const namespace = /^\/api\/v1\/namespaces\/([^/]+)$/.exec(url)?.[1];
  if (NAMESPACE_VARIABLE.test(namespace ?? "")) return "namespaceObject";
  if (!/^\/apis?\/[^?]*\}\}$|^\/api\/v1\/(namespaces\/[^/]+\/)?\w+\/[^/?]+$/.test(url)) refuse(OUTSIDE);
  return refuse(
    "of API calls, only one for the object's own Namespace converts; use resource.Get in a MutatingPolicy",
  );
}

function sourceOf(entry: unknown, context: Context): Place | Value {
  const [variable, call, configMap] = ["variable", "apiCall", "configMap"].map((name) =>
    readPath(entry, [name]),
  );
  if (readPath(entry, ["imageRegistry"])) refuse(REGISTRY);
  if (configMap) {
    const place = [textAt(configMap, "namespace") || "default", textAt(configMap, "name") ?? ""];
    const args = place.map((part) => interpolate(part, context).cel);
    return { root: `get('ConfigMap', ${args.join(", ")})`, path: [] };
  }
  const source = variable ?? call ?? refuse(OUTSIDE);
  const [path, value, fallback] = ["jmesPath", "value", "default"].map((name) => textAt(source, name));
  const root = call ? objectAt(call) : undefined;
  if (VARIABLE.test(`${path} ${fallback}`) || (path && value !== undefined)) refuse(TOO_RICH);
  if (call && fallback !== undefined)
    refuse(`podmark waits when a read fails, and takes no default; remove it`);
  if (root) return path ? query(path, (rest) => ({ root, path: rest })) : { root, path: [] };
  const found = path ? query(path, resolver(context)) : interpolate(value ?? refuse(TOO_RICH), context);
  if (fallback === undefined) return found;
  if ("cel" in found) refuse(`a default converts only beside a plain path; end the jmesPath with || 'value'`);
  return {
    cel: `${field(found.root, found.path, "?")}.orValue(${quote(fallback)})`,
    type: /[*?]/.test(fallback) ? wider(settle(found), { cel: "", type: "text" }) : typeOf(found),
  };
}

/** Adds one entry of a rule's `context`. */
export function withEntry(context: Context, entry: unknown): Context {
  const source = sourceOf(entry, context);
  // Variables that each use the one before it twice would double in size.
  if (JSON.stringify(source).length > 4096) refuse(`is too long as an expression; ${AS_CEL}`);
  const isConfigMap = readPath(entry, ["configMap"]) !== undefined;
  return new Map(context).set(String(readPath(entry, ["name"])), (rest) => {
    if ("cel" in source) return rest.length === 0 ? source : refuse(TOO_RICH);
    if (isConfigMap && !startsWith(rest, ["data"]) && !startsWith(rest, ["metadata"])) refuse(TOO_RICH);
    return { root: source.root, path: [...source.path, ...rest] };
  });
}
