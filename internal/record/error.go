package record

// Error is a failure that one record caused. Records may hold private data, so the message, which
// reaches the status, has only the place, and the record goes to the task's log.
type Error struct {
	Err    error
	Record []byte
	// Place is the record's file and line or row, where those are known.
	Place string
}

func (e *Error) Error() string {
	if e.Place == "" {
		return e.Err.Error()
	}
	return e.Place + ": " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }
