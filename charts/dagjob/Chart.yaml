apiVersion: v2
name: dagjob
description: An operator that runs graphs of commands and data steps on warm executor pods.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
keywords: [batch, dag, etl, workflow]
