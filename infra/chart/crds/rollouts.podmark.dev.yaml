# Generated from the zod schemas by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rollouts.podmark.dev
spec:
  group: podmark.dev
  scope: Cluster
  names:
    kind: Rollout
    plural: rollouts
    singular: rollout
    categories:
      - podmark
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Revision
          type: string
          jsonPath: .spec.revision
        - name: Phase
          type: string
          jsonPath: .spec.phase
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          required:
            - spec
          description: What podmark fleet apply delivered to this cluster, and what it replaced. Do not edit.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
              properties:
                name:
                  type: string
                  enum:
                    - podmark
            spec:
              type: object
              required:
                - format
                - id
                - startedAt
                - phase
                - delivered
                - previous
                - replaced
              description: The record.
              properties:
                format:
                  type: integer
                  minimum: -2147483648
                  maximum: 2147483647
                  description: The version of this record's layout.
                id:
                  type: string
                  pattern: ^[0-9a-f]{12}$
                  description: The same in every cluster that the rollout changed.
                startedAt:
                  type: string
                  format: date-time
                  pattern: ^(?:(?:\d\d[2468][048]|\d\d[13579][26]|\d\d0[48]|[02468][048]00|[13579][26]00)-02-29|\d{4}-(?:(?:0[13578]|1[02])-(?:0[1-9]|[12]\d|3[01])|(?:0[469]|11)-(?:0[1-9]|[12]\d|30)|(?:02)-(?:0[1-9]|1\d|2[0-8])))T(?:(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d+)?(?:Z))$
                  description: When the last fleet apply that wrote this began.
                stoppedAt:
                  description: When a later fleet apply began that failed with nothing changed.
                  type: string
                  format: date-time
                  pattern: ^(?:(?:\d\d[2468][048]|\d\d[13579][26]|\d\d0[48]|[02468][048]00|[13579][26]00)-02-29|\d{4}-(?:(?:0[13578]|1[02])-(?:0[1-9]|[12]\d|3[01])|(?:0[469]|11)-(?:0[1-9]|[12]\d|30)|(?:02)-(?:0[1-9]|1\d|2[0-8])))T(?:(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d+)?(?:Z))$
                phase:
                  type: string
                  enum:
                    - Applying
                    - Complete
                    - RollingBack
                    - RolledBack
                  description: How far it has come.
                revision:
                  description: Identifies the content of the files.
                  type: string
                  pattern: ^[0-9a-f]{12}$
                delivered:
                  type: object
                  description: Each object that fleet apply put here, with its revision.
                  additionalProperties:
                    type: string
                    pattern: ^[0-9a-f]{12}$
                    nullable: true
                previous:
                  type: object
                  required:
                    - delivered
                  description: What a rollback returns to.
                  properties:
                    revision:
                      description: Identifies the content of the files.
                      type: string
                      pattern: ^[0-9a-f]{12}$
                    delivered:
                      type: object
                      description: Each object that fleet apply put here, with its revision.
                      additionalProperties:
                        type: string
                        pattern: ^[0-9a-f]{12}$
                        nullable: true
                replaced:
                  type: object
                  description: Each object that the rollout changed.
                  additionalProperties:
                    type: object
                    required:
                      - written
                    properties:
                      before:
                        description: "What was there, as gzipped JSON in base64. Absent: nothing was."
                        type: string
                      written:
                        type: array
                        description: A hash of each state that this rollout gave it, or was about to.
                        items:
                          type: string
                          pattern: ^[0-9a-f]{12}$
                    nullable: true
