const NAME = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?";
const DNS_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
const DNS_SUBDOMAIN = `${DNS_LABEL}(\\.${DNS_LABEL})*`;

export const MAX_LABEL_LENGTH = 63;
const MAX_PREFIX_LENGTH = 253;

export const LABEL_VALUE_PATTERN = new RegExp(`^(${NAME})?$`);
export const KIND_PATTERN = new RegExp(`^[A-Za-z][-A-Za-z0-9]*(\\.${DNS_SUBDOMAIN})?$`);
export const NAMESPACE_PATTERN = new RegExp(`^${DNS_LABEL}$`);
export const OBJECT_NAME_PATTERN = new RegExp(`^${DNS_SUBDOMAIN}$`);
/** A label value that is not empty. */
export const CLUSTER_NAME_PATTERN = new RegExp(`^${NAME}$`);
const KEY_PATTERN = new RegExp(`^(${DNS_SUBDOMAIN}/)?${NAME}$`);

export const LABEL_VALUE_RULE =
  "at most 63 letters, digits, '-', '_' or '.', with a letter or digit at each end";
export const KEY_RULE = `an optional DNS prefix and '/', then ${LABEL_VALUE_RULE}`;

export function isLabelValue(value: string): boolean {
  return LABEL_VALUE_PATTERN.test(value);
}

export function isLabelKey(key: string): boolean {
  return key.indexOf("/") <= MAX_PREFIX_LENGTH && KEY_PATTERN.test(key);
}

/** Unlike a label's, an annotation's prefix may hold capitals. */
export function isAnnotationKey(key: string): boolean {
  return isLabelKey(key.toLowerCase());
}

export function isKeyIn(map: "labels" | "annotations", key: string): boolean {
  return map === "labels" ? isLabelKey(key) : isAnnotationKey(key);
}

/** Splits kubectl's `KEY=VALUE`, or `KEY-`, whose value is null. Neither part is checked. */
export function splitEdit(text: string): [key: string, value: string | null] | undefined {
  const [, key, value = null] = /^([^=]*)(?:=(.*)|-)$/s.exec(text) ?? [];
  return key === undefined ? undefined : [key, value];
}
