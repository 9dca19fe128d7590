package v1alpha1

import (
	"encoding/json"
	"strconv"
)

// IntOrString is a 64-bit integer or a string. Apimachinery's type of that name holds only 32 bits.
//
// +kubebuilder:validation:XIntOrString
// +kubebuilder:validation:Type=""
type IntOrString struct {
	IsString bool   `json:"-"`
	Int      int64  `json:"-"`
	Str      string `json:"-"`
}

// FromInt wraps an integer.
func FromInt(n int64) IntOrString { return IntOrString{Int: n} }

// FromString wraps a string.
func FromString(s string) IntOrString { return IntOrString{IsString: true, Str: s} }

// String gives the string, or the integer in decimal.
func (v IntOrString) String() string {
	if v.IsString {
		return v.Str
	}
	return strconv.FormatInt(v.Int, 10)
}

// MarshalJSON writes a JSON number or string.
func (v IntOrString) MarshalJSON() ([]byte, error) {
	if v.IsString {
		return json.Marshal(v.Str)
	}
	return json.Marshal(v.Int)
}

// UnmarshalJSON reads a JSON integer or string.
func (v *IntOrString) UnmarshalJSON(data []byte) error {
	*v = IntOrString{IsString: len(data) > 0 && data[0] == '"'}
	if v.IsString {
		return json.Unmarshal(data, &v.Str)
	}
	return json.Unmarshal(data, &v.Int)
}
