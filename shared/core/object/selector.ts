import { isRecord, own, type StringMap } from "./object.js";

export interface Requirement {
  readonly key: string;
  readonly operator: "In" | "NotIn" | "Exists" | "DoesNotExist";
  readonly values?: readonly string[];
}

export interface LabelSelector {
  readonly matchLabels?: StringMap;
  readonly matchExpressions?: readonly Requirement[];
}

/** A selector as a flat list. The empty list selects everything. */
export function requirementsOf({ matchLabels = {}, matchExpressions = [] }: LabelSelector): Requirement[] {
  return [
    ...Object.entries(matchLabels).map(
      ([key, value]): Requirement => ({ key, operator: "In", values: [value] }),
    ),
    ...matchExpressions,
  ];
}

/** Whether a requirement holds for the value of its label. */
export function holds({ operator, values = [] }: Requirement, value: string | undefined): boolean {
  if (value === undefined) return operator === "NotIn" || operator === "DoesNotExist";
  if (operator === "In") return values.includes(value);
  if (operator === "NotIn") return !values.includes(value);
  return operator === "Exists";
}

export function selects(requirements: readonly Requirement[], labels: StringMap | undefined): boolean {
  for (const requirement of requirements) if (!holds(requirement, own(labels, requirement.key))) return false;
  return true;
}

/** In kubectl's notation. */
export function formatSelector(requirements: readonly Requirement[]): string {
  return requirements
    .map(({ key, operator, values = [] }) => {
      if (operator === "Exists") return key;
      if (operator === "DoesNotExist") return `!${key}`;
      if (values.length === 1) return `${key}${operator === "In" ? "=" : "!="}${values[0]}`;
      return `${key} ${operator.toLowerCase()} (${values.join(",")})`;
    })
    .join(",");
}

function isStringMap(value: unknown): value is StringMap {
  return isRecord(value) && Object.values(value).every((entry) => typeof entry === "string");
}

function isRequirement(value: unknown): value is Requirement {
  return (
    isRecord(value) &&
    typeof value.key === "string" &&
    typeof value.operator === "string" &&
    (value.values === undefined || Array.isArray(value.values))
  );
}

/** The `spec.selector` of any controller: a LabelSelector, or a plain map as in a ReplicationController. */
export function controllerSelector(spec: unknown): Requirement[] | undefined {
  const selector = isRecord(spec) ? spec.selector : undefined;
  if (isStringMap(selector)) return requirementsOf({ matchLabels: selector });
  if (!isRecord(selector)) return undefined;
  const { matchLabels, matchExpressions } = selector;
  return requirementsOf({
    matchLabels: isStringMap(matchLabels) ? matchLabels : {},
    matchExpressions: Array.isArray(matchExpressions) ? matchExpressions.filter(isRequirement) : [],
  });
}

/** The label keys that a controller's selector tests. */
export function selectedKeys(spec: unknown): string[] {
  return (controllerSelector(spec) ?? []).map(({ key }) => key);
}
