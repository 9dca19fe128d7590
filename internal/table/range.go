package table

// Range is what is known of a column in a part of a file, before any of it is read.
type Range struct {
	// Ends has two rows of the column's type, between which all its values lie, or is nil if they are unknown.
	// A Float column may hold NaN whatever its Ends are.
	Ends *Vector
	// NoNulls and OnlyNulls are set only where they are certain.
	NoNulls, OnlyNulls bool
}
