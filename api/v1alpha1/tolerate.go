package v1alpha1

// Tolerate lets a step set aside the inputs on which it fails, and go on as if they had not been there.
type Tolerate struct {
	// inputs is the most that the whole step may set aside: 0 to 1,000,000, or $(NAME). For a run an input is
	// a record if the command is persistent, and else a partition. For a read or a select it is a record, or
	// an unreadable file.
	// +required
	Inputs *IntOrString `json:"inputs"`
}

// Rejects gives a JSON object with input, reason and message for each input that a step set aside.
type Rejects struct {
	// step names a step that has tolerate.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Step string `json:"step"`
}
