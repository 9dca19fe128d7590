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

// How clients find the operator.
const (
	// OperatorNamespace is where it is installed unless the administrator chose otherwise.
	OperatorNamespace = "dagjob-system"
	// LabelLeader is "true" on the operator's pod that drives DAGJobs and serves the UI.
	LabelLeader = "dagjob.dev/leader"
	// LeaseName names the Lease that the leader renews. Its holder is the pod's name, then "_" and a random suffix.
	LeaseName = "dagjob"
	// UIPortName names the port of the UI on the leader's pod and on the Service.
	UIPortName = "ui"
	// AnnotationUIBasePath holds, on the operator's pods, the path under which the UI is served.
	AnnotationUIBasePath = "dagjob.dev/ui-base-path"
	// ViewerServiceAccount stands in for users whose kubeconfig has no bearer token.
	ViewerServiceAccount = "dagjob-viewer"
)
