package keyed

// Cursor steps through a Sorter's entries in order. Several may be at different places at once, and
// each takes up to the Sorter's memory if that has spilled. They ignore Options.Limit.
type Cursor struct {
	// Key and Value are the current entry's. They are valid until the next step.
	Key, Value []byte
	// Valid is false before the first entry and after the last.
	Valid bool

	buffer *buffer
	next   int
	merger *merger
}

// Cursor starts before the first entry. It must be closed.
func (s *Sorter) Cursor() (*Cursor, error) {
	if err := s.sort(); err != nil {
		return nil, err
	}
	if s.file != nil {
		return &Cursor{merger: s.file.newMerger(s.file.runs)}, nil
	}
	return &Cursor{buffer: &s.buffer}, nil
}

// Step moves to the next entry.
func (c *Cursor) Step() error {
	if c.merger != nil {
		least, err := c.merger.next()
		if c.Valid = least != nil; c.Valid {
			c.Key, c.Value = least.key, least.value
		}
		return err
	}
	items := c.buffer.items
	if c.Valid = c.next < len(items); c.Valid {
		if c.next%warmItems == 0 {
			c.buffer.warm(items[c.next:min(c.next+warmItems, len(items))])
		}
		c.Key, c.Value = c.buffer.entry(items[c.next].at)
		c.next++
	}
	return nil
}

// Close frees the memory.
func (c *Cursor) Close() {
	if c.merger != nil {
		c.merger.close()
	}
}
