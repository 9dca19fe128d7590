#!/usr/bin/env bash
# Generates the deep-copy code, the CRDs and the operator's RBAC rules, for config/ and for the chart.
set -euo pipefail
cd "$(dirname "$0")/.."

generator=$(go -C hack/tools tool -n controller-gen)
generated=$(mktemp -d)
trap 'rm -r "$generated"' EXIT

"$generator" object paths=./api/v1alpha1
# Without generateEmbeddedObjectMeta, the labels of a pod template would be refused.
"$generator" crd:generateEmbeddedObjectMeta=true paths=./api/v1alpha1 output:crd:dir="$generated"
for crd in "$generated"/*; do
  trimmed=$(go -C hack/tools run ./trimcrd <"$crd")
  echo "$trimmed" >"config/crd/bases/${crd##*/}"
done
"$generator" rbac:roleName=dagjob-operator paths=./controllers output:rbac:dir=config/rbac

cp config/crd/bases/dagjob.dev_dagjobs.yaml charts/dagjob/files/crd.yaml
cp config/crd/bases/dagjob.dev_crondagjobs.yaml charts/dagjob/files/cron-crd.yaml
cp config/rbac/role.yaml charts/dagjob/files/role.yaml
