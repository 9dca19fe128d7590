package v1alpha1

// The bounds on spec.code.
const (
	// MaxCodeBytes covers the names and the text of all files.
	MaxCodeBytes = 512 << 10
	MaxCodeFiles = 1000
)

// Uses narrows what a command gets, and so the changes that make a retry run it again.
type Uses struct {
	// params names the only params that the command gets as variables. Default: all. Write [] for none.
	// +kubebuilder:validation:MaxItems=1000
	// +optional
	Params []string `json:"params,omitzero"`
	// code names the only files and folders of spec.code that the command gets. Default: all. Write [] for none.
	// +kubebuilder:validation:MaxItems=1000
	// +optional
	Code []string `json:"code,omitzero"`
}
