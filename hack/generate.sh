#!/usr/bin/env bash
# Generates the deep-copy code, the CRD and the operator's RBAC rules, for config/ and for the chart.
set -euo pipefail
cd "$(dirname "$0")/.."

generator=$(go -C hack/tools tool -n controller-gen)
crd=config/crd/bases/dagjob.dev_dagjobs.yaml

"$generator" object paths=./api/v1alpha1
# Without generateEmbeddedObjectMeta, the labels of a pod template would be refused.
trimmed=$("$generator" crd:generateEmbeddedObjectMeta=true paths=./api/v1alpha1 output:stdout | go -C hack/tools run ./trimcrd)
echo "$trimmed" >$crd
"$generator" rbac:roleName=dagjob-operator paths=./controllers output:rbac:dir=config/rbac

cp $crd charts/dagjob/files/crd.yaml
cp config/rbac/role.yaml charts/dagjob/files/role.yaml
