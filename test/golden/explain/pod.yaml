apiVersion: podmark.dev/v1
kind: Explanation
object:
  kind: Pod
  namespace: retail
  name: web-0
state: Reported
owners:
  - kind: StatefulSet.apps
    name: web
keys:
  - map: labels
    key: team
    action: None
    old: payments
    new: payments
    wanted: payments
    policy: teams
    source: StatefulSet/web label team
    reason: InSync
    losers:
      - retail/defaults
    heldBy: []
  - map: labels
    key: tier
    action: None
    old: gold
    new: gold
    wanted: silver
    policy: retail/defaults
    source: fixed
    reason: Conflict
    detail: "someone else set another value, which stays; remove theirs, or use
      onConflict: Override"
    losers: []
    heldBy:
      - kubectl-label
problems: []
policies:
  - policy: backups
    result: NoMatch
    part: selector
    label: app
    detail: needs app=db, and the Pod has app=web
  - policy: teams
    result: Match
  - policy: retail/defaults
    result: Match
