package v1alpha1

// The labels of a DAGJob's pods. They are for finding pods; only the owner reference proves whose a pod is.
const (
	LabelName     = "dagjob.dev/name"
	LabelUID      = "dagjob.dev/uid"
	LabelPool     = "dagjob.dev/pool"
	LabelExecutor = "dagjob.dev/executor"
)

// ExecutorContainer names the container that runs a pool's tasks.
const ExecutorContainer = "executor"

// How clients find the operator. The names are the same in every installation.
const (
	// OperatorNamespace is where it is installed unless the administrator chose otherwise.
	OperatorNamespace = "dagjob-system"
	// OperatorService leads to the operator's pod that has LabelLeader.
	OperatorService = "dagjob"
	// LabelLeader is "true" on the operator's pod that drives DAGJobs and serves the UI.
	LabelLeader = "dagjob.dev/leader"
	// UIProxyName is what the API server's service proxy takes to reach the UI over TLS.
	UIProxyName = "https:" + OperatorService + ":ui-tls"
	// ViewerServiceAccount stands in for users whose kubeconfig has no bearer token.
	ViewerServiceAccount = "dagjob-ui"
)
