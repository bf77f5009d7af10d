{{- $users := list }}
{{- $groups := list }}
{{- range include "podmark.reconcilers" . | fromJsonArray }}
{{- if eq .kind "Group" }}
{{- $groups = append $groups .name }}
{{- else if eq .kind "User" }}
{{- $users = append $users .name }}
{{- else }}
{{- $users = append $users (printf "system:serviceaccount:%s:%s" .namespace .name) }}
{{- end }}
{{- end -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: podmark-metadata-only
  labels:
    {{- include "podmark.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    # The field is atomic, so a server-side apply that left out its defaults would count as a change.
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      {{- range $group, $plurals := include "podmark.targets" . | fromJson }}
      - apiGroups: [{{ quote $group }}]
        apiVersions: ["*"]
        resources: {{ toJson $plurals }}
        operations: [UPDATE]
        scope: "*"
      {{- end }}
  # An error here would refuse everyone's updates, so both fields are optional.
  matchConditions:
    - name: is-a-reconciler
      expression: >-
        request.userInfo.?username.orValue("") in {{ toJson $users }} ||
        request.userInfo.?groups.orValue([]).exists(group, group in {{ toJson $groups }})
  # Objects are compared as maps, so that fields of any kind, and fields yet to be invented, are covered.
  variables:
    - name: new
      expression: dyn(object)
    - name: old
      expression: dyn(oldObject)
    - name: fields
      expression: >-
        (variables.new.filter(key, key != "metadata" &&
        !(key in variables.old && variables.old[key] == variables.new[key])) +
        variables.old.filter(key, !(key in variables.new))).map(key, string(key))
    # The API server writes managedFields, and raises a Deployment's generation when an annotation changes.
    - name: metadataFields
      expression: >-
        (variables.new.metadata.filter(key,
        !(key in variables.old.metadata && variables.old.metadata[key] == variables.new.metadata[key])) +
        variables.old.metadata.filter(key, !(key in variables.new.metadata)))
        .filter(key, !(key in ["labels", "annotations", "managedFields", "generation"]))
        .map(key, "metadata." + string(key))
  validations:
    {{- range list "fields" "metadataFields" }}
    - expression: size(variables.{{ . }}) == 0
      reason: Forbidden
      message: podmark may change only labels and annotations
      messageExpression: >-
        "podmark may change only labels and annotations, not " + variables.{{ . }}[0]
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: podmark-metadata-only
  labels:
    {{- include "podmark.labels" . | nindent 4 }}
spec:
  policyName: podmark-metadata-only
  validationActions: [Deny]
