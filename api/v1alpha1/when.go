package v1alpha1

// When is the condition under which a step runs.
//
// +kubebuilder:validation:XValidation:rule="has(self.from) || has(self.where)",message="when needs from, where or both"
type When struct {
	// from names a step. The condition is met if some record of that step passes where.
	// +kubebuilder:validation:MaxLength=63
	From string `json:"from,omitempty"`
	// where is a condition as in select. Without from it sees only params, as $(NAME).
	// +kubebuilder:validation:MaxLength=65536
	Where string `json:"where,omitempty"`
}
