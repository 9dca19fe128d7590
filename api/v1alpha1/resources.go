package v1alpha1

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Resources is a container's resources, with amounts that may come from params.
type Resources struct {
	// limits is the most that the container may use of each resource.
	Limits map[corev1.ResourceName]Amount `json:"limits,omitempty"`
	// requests is what the container is sure to get. Default: the limits.
	Requests map[corev1.ResourceName]Amount `json:"requests,omitempty"`
	// claims names those of the template's resourceClaims that the container uses.
	// +listType=map
	// +listMapKey=name
	Claims []corev1.ResourceClaim `json:"claims,omitempty"`
}

// Amount is a quantity such as 500m or 4Gi, or text with $(NAME) that gives one.
//
// +kubebuilder:validation:XIntOrString
// +kubebuilder:validation:Type=""
// +kubebuilder:validation:Pattern=`^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$|\$\(`
type Amount string

// UnmarshalJSON reads a JSON number or string.
func (a *Amount) UnmarshalJSON(data []byte) error {
	if len(data) > 0 && data[0] == '"' {
		return json.Unmarshal(data, (*string)(a))
	}
	return json.Unmarshal(data, (*json.Number)(a))
}

// Requirements converts resources whose params have been substituted. It leaves out an amount that is no quantity.
func (r *Resources) Requirements() corev1.ResourceRequirements {
	list := func(amounts map[corev1.ResourceName]Amount) corev1.ResourceList {
		quantities := corev1.ResourceList{}
		for name, amount := range amounts {
			if quantity, err := resource.ParseQuantity(string(amount)); err == nil {
				quantities[name] = quantity
			}
		}
		return quantities
	}
	return corev1.ResourceRequirements{Limits: list(r.Limits), Requests: list(r.Requests), Claims: r.Claims}
}
